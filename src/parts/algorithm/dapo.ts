import { NonNegative, Whole } from '../options.js';
import { clipOption, definePreset, SEVERAL_UPDATES } from '../shared/preset.js';

export default definePreset({
  type: 'dapo',
  summary: 'GRPO with a higher upper clip, the filter `varied` with retries, and the reward `overlong` after your own.',
  source: 'DAPO (Yu et al. 2025)',
  options: {
    ...clipOption(0.2, 0.28),
    retries: Whole(4, 'Sets `rollout.retries`.', 1000),
    overlong: NonNegative(1, 'The weight of `overlong`. 0 leaves it out.'),
  },
  defaults: SEVERAL_UPDATES,
  parts: ({ retries, overlong }) => ({
    rollout: { retries },
    rewards: overlong > 0 ? [{ type: 'overlong', weight: overlong }] : [],
    filters: [{ type: 'varied' }],
  }),
});
