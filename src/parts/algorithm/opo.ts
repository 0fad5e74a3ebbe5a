import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'opo',
  summary: "Measures each rollout against its group's mean weighted by length, with one update of each batch.",
  source: 'On-Policy RL with Optimal Reward Baseline (Hao et al. 2025)',
  parts: () => ({ advantage: { type: 'group', baseline: 'length-weighted', scale: 'none' } }),
});
