// Models of Qwen's shapes with random bfloat16 weights, made on the spot.
import { appendFileSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { safetensorsHeader } from '../dist/checkpoint/safetensors.js';
import { blueprintOf, parseConfig } from '../dist/families/catalog.js';
import { BYTE_END_ID, BYTE_TOKENIZER_FILES } from '../dist/model/byte-tokenizer.js';
import { tensorsIn } from '../dist/nn/parameters.js';
import { range } from '../dist/util/collections.js';
import { Random } from '../dist/util/random.js';
import { scratch } from './support.js';

export const QWEN_SHAPES = {
  '0.5b': { layers: 24, hidden: 896, heads: 14, kvHeads: 2, mlp: 4864, vocabulary: 151_936 },
  '1.5b': { layers: 28, hidden: 1536, heads: 12, kvHeads: 2, mlp: 8960, vocabulary: 151_936 },
  tiny: { layers: 2, hidden: 128, heads: 2, kvHeads: 1, mlp: 200, vocabulary: 1200 },
};

/** Mean and deviation. Gains and biases matter, and neither attention nor the head is near uniform. */
const SPREADS = { gain: [1, 0.2], bias: [0, 0.3], wide: [0, 0.04], usual: [0, 0.02] };
/** A tensor is a stretch of an endless repetition of this many draws. A prime, so that no two rows are alike. */
const PERIOD = 1_000_003;

export function qwenTensors({ layers, hidden, heads, kvHeads, mlp, vocabulary }) {
  const kv = (hidden / heads) * kvHeads;
  const layer = [
    ['input_layernorm.weight', 'gain', hidden],
    ['post_attention_layernorm.weight', 'gain', hidden],
    ...Object.entries({ q: hidden, k: kv, v: kv }).flatMap(([name, rows]) => [
      [`self_attn.${name}_proj.weight`, 'wide', rows, hidden],
      [`self_attn.${name}_proj.bias`, 'bias', rows],
    ]),
    ['self_attn.o_proj.weight', 'usual', hidden, hidden],
    ['mlp.gate_proj.weight', 'usual', mlp, hidden],
    ['mlp.up_proj.weight', 'usual', mlp, hidden],
    ['mlp.down_proj.weight', 'usual', hidden, mlp],
  ];
  return [
    ['embed_tokens.weight', 'wide', vocabulary, hidden],
    ...range(layers).flatMap((index) => layer.map(([name, ...rest]) => [`layers.${index}.${name}`, ...rest])),
    ['norm.weight', 'gain', hidden],
  ].map(([name, spread, ...shape]) => ({ name: `model.${name}`, spread, shape }));
}

/** The byte tokenizer, and then " a", " b", ... " aa" and so on until every row of the head has a token. */
function wordTokenizer(vocabulary) {
  const tokenizer = JSON.parse(BYTE_TOKENIZER_FILES['tokenizer.json']);
  const { vocab, merges } = tokenizer.model;
  vocab[tokenizer.added_tokens[0].content] = BYTE_END_ID;
  const words = ['Ġ'];
  for (let made = 0; BYTE_END_ID + 1 + made < vocabulary; made++) {
    const merge = [words[Math.floor(made / 26)], String.fromCharCode(97 + (made % 26))];
    merges.push(merge);
    words.push(merge.join(''));
    vocab[words.at(-1)] = BYTE_END_ID + 1 + made;
  }
  tokenizer.pre_tokenizer.use_regex = true;
  return { ...BYTE_TOKENIZER_FILES, 'tokenizer.json': JSON.stringify(tokenizer) };
}

function writeWeights(file, tensors) {
  const random = new Random('large');
  const normal = new Float32Array(PERIOD).map(() => random.normal());
  const draws = {};
  for (const [name, [mean, deviation]] of Object.entries(SPREADS)) {
    const bits = new Uint32Array(normal.map((value) => mean + deviation * value).buffer);
    draws[name] = new Uint16Array(bits.map((value) => value >>> 16));
  }
  writeFileSync(file, safetensorsHeader(tensors, 'BF16'));
  for (const { shape, spread } of tensors) {
    let left = shape.reduce((a, b) => a * b);
    for (let start = random.integer(0, PERIOD - 1); left > 0; left -= PERIOD - start, start = 0)
      appendFileSync(file, draws[spread].subarray(start, start + left));
  }
}

function writeFolder(config, tensors, files) {
  const folder = mkdtempSync(join(scratch, 'qwen-'));
  for (const [name, text] of Object.entries({ ...files, 'config.json': JSON.stringify(config) }))
    writeFileSync(join(folder, name), text);
  writeWeights(join(folder, 'model.safetensors'), tensors);
  return folder;
}

/** Of any config.json. Returns its folder. */
export function writeRandomModel(config) {
  const tensors = tensorsIn(blueprintOf(parseConfig(config, '', 'config.json')).parameters);
  const spread = tensors.map((tensor) => ({ ...tensor, spread: tensor.shape.length === 1 ? 'gain' : 'usual' }));
  return writeFolder(config, spread, wordTokenizer(config.vocab_size));
}

/** Returns its folder. rlr samples and scores only the ids that the tokenizer in `files` has. */
export function writeQwenShape(shape, files = wordTokenizer(shape.vocabulary)) {
  const config = {
    architectures: ['Qwen2ForCausalLM'],
    model_type: 'qwen2',
    num_hidden_layers: shape.layers,
    hidden_size: shape.hidden,
    num_attention_heads: shape.heads,
    num_key_value_heads: shape.kvHeads,
    intermediate_size: shape.mlp,
    vocab_size: shape.vocabulary,
    max_position_embeddings: 32_768,
    rope_theta: 1e6,
    rms_norm_eps: 1e-6,
    tie_word_embeddings: true,
  };
  return writeFolder(config, qwenTensors(shape), files);
}
