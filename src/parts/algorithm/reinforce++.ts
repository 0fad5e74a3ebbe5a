import { gammaOption } from '../shared/batch/discount.js';
import { clipOption, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'reinforce++',
  summary: "Each token's reward to go, whitened over the batch.",
  source: 'REINFORCE++ (Hu et al. 2025)',
  options: { ...clipOption(), gamma: gammaOption },
  defaults: { kl_in: 'reward' },
  parts: ({ gamma }) => ({
    advantage: { type: 'returns', gamma },
    modifiers: [{ type: 'whiten' }],
  }),
});
