// What the blocks would compute wrongly is refused at its line.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseConfig } from '../../dist/families/catalog.js';

const FULL = Array(32).fill('full_attention');
const GRANITE_4 = { layer_types: FULL, num_local_experts: 0, position_embedding_type: 'rope' };
const longRope = { type: 'longrope', long_factor: Array(48).fill(2) };

/** A family, keys that differ from its defaults, and the key that is to blame. */
const REFUSALS = [
  ['gemma3_text', { final_logit_softcapping: 30 }],
  ['gemma3_text', { attn_logit_softcapping: 50 }],
  ['gemma3_text', { use_bidirectional_attention: true }],
  ['gemma3_text', { hidden_activation: 'gelu' }],
  ['gemma3_text', { sliding_window: null }],
  ['gemma3_text', { rope_scaling: { type: 'linear', factor: 8 } }],
  [
    'gemma3_text',
    { rope_parameters: { full_attention: {}, sliding_attention: { rope_type: 'dynamic' } } },
    'rope_type',
  ],
  ['olmo3', { rope_parameters: { rope_type: 'yarn', factor: 8 } }],
  ['olmo2', { sliding_window: 8 }],
  ['granite', { logits_scaling: 0 }],
  ['granite', { hidden_act: 'gelu' }],
  ['granitemoehybrid', { ...GRANITE_4, layer_types: FULL.with(1, 'mamba') }, 'layer_types'],
  ['granitemoehybrid', { ...GRANITE_4, num_local_experts: 64 }, 'num_local_experts'],
  ['granitemoehybrid', { ...GRANITE_4, position_embedding_type: 'nope' }, 'position_embedding_type'],
  ['mistral', { rope_scaling: { type: 'dynamic', factor: 2 } }, 'type'],
  ['mistral', { rope_scaling: { type: 'linear' } }],
  ['mistral', { partial_rotary_factor: 0.5 }],
  ['phi3', { partial_rotary_factor: 0.1 }],
  ['phi3', { rope_scaling: { ...longRope, short_factor: [1] } }, 'short_factor'],
  ['phi3', { layer_types: FULL, sliding_window: 8 }],
  ['phi3', { lm_head_bias: true }],
  ['smollm3', { no_rope_layers: [1, 0] }],
];

test('a setting that a family cannot compute is refused at its line', () => {
  for (const [type, changes, key = Object.keys(changes)[0]] of REFUSALS) {
    const json = { model_type: type, ...changes };
    const text = JSON.stringify(json, null, 2);
    const line = text.split('\n').findIndex((content) => content.includes(`"${key}"`)) + 1;
    const message = RegExp(`^config\\.json:${line}: `);
    assert.throws(() => parseConfig(json, text, 'config.json'), { name: 'UserError', message }, text);
  }
});

test('another architecture is refused with the nearest that runs', () => {
  const NEAREST = [
    [{ model_type: 'gemma2' }, 'gemma3_text'],
    [{ model_type: 'gemma4', text_config: { model_type: 'gemma4_text', num_experts: null } }, 'gemma3_text'],
    [{ model_type: 'phi' }, 'phi3'],
    [{ model_type: 'Llama' }, 'llama'],
    [{ model_type: 'lama' }, 'llama'],
    [{ model_type: 'lfm2_moe', num_experts: 32 }, 'lfm2'],
    [{ model_type: 'llava', text_config: { model_type: 'mistral' } }, 'mistral'],
    [{ model_type: 'qwen2_moe', num_experts: 60 }, 'qwen3_moe'],
    [{ model_type: 'qwen2_5_vl' }, 'qwen2'],
    [{ model_type: 'mixtral', num_local_experts: 8 }, 'qwen3_moe'],
    [{ model_type: 'gpt_oss', num_local_experts: 32 }, 'qwen3_moe'],
    [{ model_type: 'mamba', conv_kernel: 4 }, 'qwen3_5_text'],
    [{ model_type: 'falcon' }, 'llama'],
  ];
  for (const [json, name] of NEAREST)
    assert.throws(
      () => parseConfig(json, '', 'config.json'),
      new RegExp(`nearest that rlr runs is "${name}", such as`),
    );
});
