import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'remax',
  summary: "Each token's reward to go, less the reward of a greedy completion to the same prompt.",
  source: 'ReMax (Li et al. 2023)',
  defaults: { kl_in: 'reward' },
  parts: () => ({
    rollout: { greedy: true },
    advantage: { type: 'returns', baseline: 'probe' },
  }),
});
