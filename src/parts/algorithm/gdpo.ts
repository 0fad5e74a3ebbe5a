import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'gdpo',
  summary: 'Normalises each reward within the group on its own, adds them up by weight, then whitens the batch.',
  source: 'Group Reward-Decoupled Normalization Policy Optimization (Liu et al. 2026)',
  parts: () => ({
    advantage: { type: 'group', per_reward: true },
    modifiers: [{ type: 'whiten' }],
  }),
});
