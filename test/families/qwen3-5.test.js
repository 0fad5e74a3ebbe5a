import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseConfig } from '../../dist/families/catalog.js';
import { config } from './cases/qwen3-5.js';

test('a Qwen3.5 that cannot be run is refused by its key', () => {
  for (const [change, message] of [
    [{ linear_key_head_dim: 256 }, /"linear_key_head_dim" above 128/],
    [{ linear_num_value_heads: 3 }, /"linear_num_key_heads" must divide/],
    [{ linear_conv_kernel_dim: 1 }, /"linear_conv_kernel_dim" must be at least 2/],
    [{ layer_types: ['sliding_attention', 'full_attention'] }, /"layer_types".*for each of the 2 layers/],
    [{ full_attention_interval: 3 }, /at least one layer/],
    [{ attn_output_gate: false }, /"attn_output_gate": false/],
  ])
    assert.throws(() => parseConfig({ ...config, ...change }, '', 'config.json'), message);
});
