import { logClipOptions } from '../loss/geometric.js';
import { BY_SEQUENCE, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'gmpo',
  summary: "The loss `geometric`: the geometric mean of a rollout's clipped ratios.",
  source: 'Geometric-Mean Policy Optimization (Zhao et al. 2025)',
  options: logClipOptions,
  defaults: BY_SEQUENCE,
  parts: ({ log_low, log_high }) => ({ policy: { type: 'geometric', log_low, log_high } }),
});
