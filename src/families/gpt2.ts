// GPT-2: LayerNorm, learned positions, a GELU MLP, and projections that are stored as [inputs][outputs].
import { Attention } from '../nn/attention.js';
import { Blueprint } from '../nn/blueprint.js';
import { Embedding } from '../nn/embedding.js';
import type { Layer } from '../nn/layer.js';
import { Linear, NormedLinear } from '../nn/linear.js';
import { Mlp } from '../nn/mlp.js';
import { Norm } from '../nn/norm.js';
import { Outlet } from '../nn/outlet.js';
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import { classesOf, withoutWindows } from './family.js';
import type { Dimensions, Family } from './family.js';
import type { Fields } from './fields.js';

function read(fields: Fields): Dimensions {
  // transformers lets the other families' name for a size override GPT-2's own.
  const either = (usual: string, own: string): string => (usual in fields.json ? usual : own);
  fields.require('activation_function', 'gelu_new', 'gelu_pytorch_tanh');
  fields.require('scale_attn_weights', true);
  for (const key of ['scale_attn_by_inverse_layer_idx', 'add_cross_attention']) fields.require(key, false);
  const width = fields.whole(either('hidden_size', 'n_embd'), 768);
  const heads = fields.whole(either('num_attention_heads', 'n_head'), 12);
  if (width % (2 * heads) !== 0) fields.refuse('n_embd', '"n_embd" must be an even multiple of "n_head".');
  return withoutWindows(fields, {
    layers: fields.layers(either('num_hidden_layers', 'n_layer'), 12),
    width,
    heads,
    kvHeads: heads,
    headSize: width / heads,
    mlpWidth: fields.whole('n_inner', 4 * width),
    vocabulary: fields.whole('vocab_size', 50_257),
    contextLength: fields.whole(either('max_position_embeddings', 'n_positions'), 1024),
    normEpsilon: fields.positive('layer_norm_epsilon', 1e-5),
    tiedHead: fields.flag('tie_word_embeddings', true),
    biases: { qkv: true, attentionOut: true, mlp: true },
  });
}

function blueprint(config: TransformerConfig): Blueprint {
  const { width, heads, kvHeads, headSize, mlpWidth } = config;
  const norm = (module: string): Norm => new Norm(module, width, { epsilon: config.normEpsilon, centred: true });
  const linear = (parent: string, inputs: number, outputs: Record<string, number>): Linear =>
    new Linear(parent, { inputs, outputs, biased: true, transposed: true });

  const layerOf = (layer: string): Layer => [
    new Attention(
      { heads, kvHeads, headSize },
      new NormedLinear(norm(`${layer}.ln_1`), linear(`${layer}.attn`, width, { c_attn: 3 * width })),
      new Outlet(linear(`${layer}.attn`, width, { c_proj: width })),
    ),
    new Mlp(
      'gelu',
      new NormedLinear(norm(`${layer}.ln_2`), linear(`${layer}.mlp`, width, { c_fc: mlpWidth })),
      new Outlet(linear(`${layer}.mlp`, mlpWidth, { c_proj: width })),
    ),
  ];
  return new Blueprint(
    new Embedding('transformer.wte', config, { module: 'transformer.wpe', count: config.contextLength }),
    range(config.layers).map((at) => layerOf(`transformer.h.${at}`)),
    norm('transformer.ln_f'),
    'lm_head',
  );
}

export const gpt2: Family = {
  name: 'gpt2',
  example: 'openai-community/gpt2',
  classes: { ...classesOf('GPT2'), languageModel: 'GPT2LMHeadModel' },
  tokenClassifierHead: 'classifier',
  gguf: {
    architecture: 'gpt2',
    has: ['biases', 'tying'],
    epsilonKey: 'attention.layer_norm_epsilon',
    modules: {
      'transformer.wte': 'token_embd',
      'transformer.wpe': 'position_embd',
      'transformer.h.#.ln_1': 'blk.#.attn_norm',
      'transformer.h.#.attn.c_attn': 'blk.#.attn_qkv',
      'transformer.h.#.attn.c_proj': 'blk.#.attn_output',
      'transformer.h.#.ln_2': 'blk.#.ffn_norm',
      'transformer.h.#.mlp.c_fc': 'blk.#.ffn_up',
      'transformer.h.#.mlp.c_proj': 'blk.#.ffn_down',
      'transformer.ln_f': 'output_norm',
      lm_head: 'output',
    },
  },
  read,
  blueprint,
};
