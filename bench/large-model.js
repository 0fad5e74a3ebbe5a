// The shape of Qwen2.5-1.5B, with random bfloat16 weights and SmolLM2's tokenizer.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blueprintOf } from '../dist/families/catalog.js';
import { sizeOf, tensorsIn } from '../dist/nn/parameters.js';
import { parseConfig } from '../dist/families/catalog.js';
import { safetensorsHeader } from '../dist/checkpoint/safetensors.js';
import { Random } from '../dist/util/random.js';
import { scratch } from './support.js';
import { openModel } from './workloads.js';

const CONFIG = {
  model_type: 'qwen2',
  num_hidden_layers: 28,
  hidden_size: 1536,
  num_attention_heads: 12,
  num_key_value_heads: 2,
  intermediate_size: 8960,
  vocab_size: 151_936,
  max_position_embeddings: 32_768,
  rope_theta: 1e6,
  tie_word_embeddings: true,
};

/** Returns its folder. */
export async function writeLargeModel() {
  const folder = join(scratch, 'qwen2.5-1.5b-shape');
  mkdirSync(folder);
  const files = { ...(await openModel()).files, 'config.json': JSON.stringify(CONFIG) };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

  const random = new Random('large');
  const bfloat16 = (values) => new Uint16Array(values.buffer).filter((_, at) => at % 2 === 1);
  const noise = bfloat16(new Float32Array(1_000_003).map(() => 0.02 * random.normal()));
  const ones = bfloat16(new Float32Array(CONFIG.hidden_size).fill(1));
  const tensors = tensorsIn(blueprintOf(parseConfig(CONFIG, '', 'config.json')).parameters);
  const file = join(folder, 'model.safetensors');
  writeFileSync(file, safetensorsHeader(tensors, 'BF16'));
  for (const tensor of tensors) {
    const values = tensor.name.endsWith('norm.weight') ? ones : noise;
    for (let left = sizeOf(tensor); left > 0; left -= values.length) appendFileSync(file, values.subarray(0, left));
  }
  return folder;
}
