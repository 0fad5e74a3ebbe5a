import { BY_SEQUENCE, clipOption, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'gspo',
  summary: "Clips one ratio for each rollout: the geometric mean of its tokens'.",
  source: 'Group Sequence Policy Optimization (Zheng et al. 2025)',
  options: clipOption(3e-4, 4e-4),
  defaults: BY_SEQUENCE,
  parts: ({ clip }) => ({ policy: { type: 'clipped', ratio: 'sequence', ...clip } }),
});
