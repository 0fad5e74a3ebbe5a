// A tiny random model of each family, and adapters for them, as folders.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blueprintOf, parseConfig } from '../../dist/families/catalog.js';
import { sizeOf, tensorsIn } from '../../dist/nn/parameters.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { loraBlueprintOf, resolveLora } from '../../dist/nn/lora.js';
import { safetensorsHeader } from '../../dist/checkpoint/safetensors.js';
import { Random } from '../../dist/util/random.js';
import { frozen } from './frozen.js';
import { scratch } from './scratch.js';

const IDS = { vocab_size: 257, bos_token_id: null, eos_token_id: 256 };
export const TINY_CONFIG = frozen({
  ...IDS,
  num_hidden_layers: 2,
  hidden_size: 48,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  intermediate_size: 72,
  max_position_embeddings: 128,
  rope_theta: 1000,
  rms_norm_eps: 1e-5,
});

export const FAMILIES = frozen({
  llama3: {
    ...TINY_CONFIG,
    architectures: ['LlamaForCausalLM'],
    model_type: 'llama',
    // Of the six frequencies, one is kept, one is blended and four are slowed.
    rope_scaling: {
      rope_type: 'llama3',
      factor: 8,
      low_freq_factor: 1,
      high_freq_factor: 4,
      original_max_position_embeddings: 32,
    },
  },
  'llama-biased': {
    ...TINY_CONFIG,
    architectures: ['LlamaForCausalLM'],
    model_type: 'llama',
    attention_bias: true,
    mlp_bias: true,
  },
  qwen2: { ...TINY_CONFIG, architectures: ['Qwen2ForCausalLM'], model_type: 'qwen2', tie_word_embeddings: true },
  qwen3: { ...TINY_CONFIG, architectures: ['Qwen3ForCausalLM'], model_type: 'qwen3', head_dim: 20 },
  gpt2: {
    ...IDS,
    architectures: ['GPT2LMHeadModel'],
    model_type: 'gpt2',
    n_layer: 2,
    n_embd: 48,
    n_head: 4,
    n_positions: 128,
  },
});

const blueprintFor = (json) => blueprintOf(parseConfig(json, '', 'config.json'));

/** Multiples of 1/128 below 2, which every 16-bit format holds exactly. Gains lie around 1. */
function writeRandom(file, parameters) {
  const tensors = tensorsIn(parameters).map((tensor) => {
    const random = new Random('families', tensor.name);
    const centre = tensor.shape.length === 1 && tensor.name.endsWith('.weight') ? 1 : 0;
    const values = new Float32Array(sizeOf(tensor)).map(() => centre + random.integer(-32, 32) / 128);
    return { ...tensor, values };
  });
  const contents = tensors.map(({ values }) => Buffer.from(values.buffer));
  writeFileSync(file, Buffer.concat([safetensorsHeader(tensors, 'F32'), ...contents]));
}

export function randomFolder(json) {
  const folder = scratch({ ...BYTE_TOKENIZER_FILES, 'config.json': JSON.stringify(json, null, 2) });
  writeRandom(join(folder, 'model.safetensors'), blueprintFor(json).parameters);
  return folder;
}

/** `changes` go into config.json. */
export const familyFolder = (family, changes = {}) => randomFolder({ ...FAMILIES[family], ...changes });

/** An adapter that changes its model, as a trained one does. `changes` go into adapter_config.json. */
export function randomAdapter(config, base, changes = {}) {
  const json = {
    peft_type: 'LORA',
    task_type: 'CAUSAL_LM',
    base_model_name_or_path: base,
    r: 3,
    lora_alpha: 1.5,
    target_modules: 'all-linear',
    fan_in_fan_out: config.model_type === 'gpt2',
    ...changes,
  };
  const blueprint = blueprintFor(config);
  const targets = Array.isArray(json.target_modules) ? json.target_modules : undefined;
  const folder = scratch({ 'adapter_config.json': JSON.stringify(json, null, 2) });
  const { parameters } = loraBlueprintOf(blueprint, resolveLora({ rank: 3, targets }, blueprint));
  writeRandom(join(folder, 'adapter_model.safetensors'), parameters);
  return folder;
}

export const adapterFolder = (family, changes = {}, base = familyFolder(family)) =>
  randomAdapter(FAMILIES[family], base, changes);
