import assert from 'node:assert/strict';
import { test } from 'node:test';
import { countParameters, parseConfig } from '../../dist/families/catalog.js';

const LFM2_1_2B = {
  model_type: 'lfm2',
  vocab_size: 65536,
  hidden_size: 2048,
  num_hidden_layers: 16,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  block_ff_dim: 12288,
  full_attn_idxs: [2, 5, 8, 10, 12, 14],
};

const read = (changes) => parseConfig({ ...LFM2_1_2B, ...changes }, '', 'config.json');

test("LFM2-1.2B's config gives its parameters", () => {
  assert.equal(countParameters(read()), 1_170_340_608);
  assert.equal(read({ block_ff_dim: 1000, block_ffn_dim_multiplier: null }).mlpWidth, 666);
});

test('layers and convolutions that it would compute wrongly are refused by name', () => {
  for (const [changes, problem] of [
    [{ layer_types: ['conv', 'full_attention'] }, /"layer_types" must hold .* each of the 16 layers/],
    [{ layer_types: Array(16).fill('sliding_attention') }, /"layer_types" must hold/],
    [{ full_attn_idxs: 2 }, /"full_attn_idxs" must be a list/],
    [{ full_attn_idxs: [] }, /at least one layer must have attention/],
    [{ conv_L_cache: 1 }, /"conv_L_cache" must be at least 2/],
  ])
    assert.throws(() => read(changes), problem);
});
