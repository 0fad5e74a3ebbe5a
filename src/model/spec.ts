import type { Static } from '@sinclair/typebox';
import { Choice, Options, Path, Type } from '../util/schema.js';

export type ChatSetting = boolean | Record<string, unknown>;

const count = (description: string) => Type.Integer({ minimum: 1, maximum: 1 << 20, description });

export const shapeSchema = Options(
  {
    layers: count('Transformer layers.'),
    width: count('The hidden size.'),
    heads: count('Attention heads.'),
    kv_heads: Type.Optional(count('Key-value heads; by default, as many as `heads`.')),
    mlp: count('The width of the gated MLP.'),
    context: Type.Integer({
      minimum: 2,
      maximum: 1 << 20,
      default: 2048,
      description: 'The longest sequence, in tokens.',
    }),
    rope_base: Type.Number({
      exclusiveMinimum: 0,
      default: 10_000,
      description: 'The base of the rotary frequencies.',
    }),
    tied: Type.Boolean({ default: false, description: 'Whether the head shares the embedding.' }),
    init_std: Type.Number({
      exclusiveMinimum: 0,
      default: 0.02,
      description: 'The standard deviation of the first weights.',
    }),
  },
  { description: 'A new Llama model with random weights and one token per byte, instead of `source`.' },
);

export const modelSchema = Options(
  {
    source: Type.Optional(
      Path('model', {
        description:
          'A Hugging Face id, a folder, an earlier stage, or a run: `run`, `run@40`, `run@best` or `run@<stage>`.',
      }),
    ),
    revision: Type.Optional(
      Type.String({ minLength: 1, description: 'A branch, tag or commit on the hub; `main` by default.' }),
    ),
    chat: Type.Unsafe<ChatSetting>({
      type: ['boolean', 'object'],
      default: true,
      description:
        "Whether prompts go through the model's chat template, if it has one; or a map of variables for it, such as `{enable_thinking: false}`.",
    }),
    shape: Type.Optional(shapeSchema),
  },
  { description: 'The model that training starts from. A string stands for `source`.' },
);

export const loraSchema = Options(
  {
    rank: Type.Optional(
      Type.Integer({ minimum: 1, maximum: 4096, description: "16, or that of the model's adapter." }),
    ),
    alpha: Type.Optional(
      Type.Number({ exclusiveMinimum: 0, description: 'The adapter is scaled by alpha / rank; by default, 2.' }),
    ),
    targets: Type.Optional(
      Type.Array(Type.String(), {
        minItems: 1,
        description:
          'Modules such as `q_proj`, `embed_tokens` or `lm_head`. `all-linear` is every projection inside the layers, and the default is that without any experts.',
      }),
    ),
    quantize: Type.Optional(
      Choice(['nf4', 'none'], {
        description:
          "`nf4` holds the frozen projections at 4 bits, as QLoRA does. By default `none`, or as the model's adapter was trained.",
      }),
    ),
  },
  {
    description:
      'Trains a LoRA adapter over frozen weights. `lora: {}` takes the defaults, and makes `train.lr` ten times its usual default.',
  },
);

export type LoraSpec = Static<typeof loraSchema>;
export type Shape = Static<typeof shapeSchema>;
export type ModelSpec = Static<typeof modelSchema>;
