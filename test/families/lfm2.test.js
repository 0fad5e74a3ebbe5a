import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { countParameters, parseConfig } from '../../dist/families/catalog.js';
import { randomFolder } from '../support/families.js';
import { ADAMW, sampleBatch, tensorsOf } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import cases from './cases/lfm2.js';
import { withModel } from './checks.js';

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

test("weight decay shrinks a convolution's filter and spares its bias, as in transformers", () =>
  withModel(randomFolder(cases['lfm2-biased'].config), new CpuDevice('float32'), async (model) => {
    const before = await tensorsOf(model, 'value');
    await model.update(sampleBatch().slice(0, 1), () => 0, { temperature: 1, optimizer: { ...ADAMW, lr: 1 } });
    const after = await tensorsOf(model, 'value');
    for (const [kind, share] of [
      ['weight', 1 - ADAMW.weightDecay],
      ['bias', 1],
    ]) {
      const name = `model.layers.0.conv.conv.${kind}`;
      assertClose(
        after.get(name),
        before.get(name).map((value) => share * value),
        1e-6,
        name,
      );
    }
  }));

test('the class may be spelt as in the first checkpoints', () => {
  assert.equal(parseConfig({ ...LFM2_1_2B, architectures: ['LFM2ForCausalLM'] }, '', 'config.json').family, 'lfm2');
});
