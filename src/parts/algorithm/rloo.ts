import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'rloo',
  summary: "Measures each rollout against the mean of its group's others, and takes a whole completion as one action.",
  source: 'Back to Basics (Ahmadian et al. 2024)',
  defaults: { kl_in: 'reward', aggregate: 'sequence-sum' },
  parts: () => ({ advantage: { type: 'group', baseline: 'leave-one-out', scale: 'none' } }),
});
