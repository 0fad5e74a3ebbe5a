import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'dr-grpo',
  summary: "GRPO that divides neither by a group's standard deviation nor by its completions' lengths.",
  source: 'Understanding R1-Zero-Like Training (Liu et al. 2025)',
  defaults: { aggregate: 'fixed-length' },
  parts: () => ({ advantage: { type: 'group', scale: 'none' } }),
});
