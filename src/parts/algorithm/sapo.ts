import { gateOptions } from '../loss/soft-clipped.js';
import { BY_SEQUENCE, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'sapo',
  summary: 'The loss `soft-clipped`, a smooth gate in place of the clip.',
  source: 'Soft Adaptive Policy Optimization (Gao et al. 2025)',
  options: gateOptions,
  defaults: BY_SEQUENCE,
  parts: ({ tau_positive, tau_negative }) => ({ policy: { type: 'soft-clipped', tau_positive, tau_negative } }),
});
