// What the blocks would compute wrongly is refused at its line.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseConfig } from '../../dist/families/catalog.js';

const FULL = Array(32).fill('full_attention');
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
