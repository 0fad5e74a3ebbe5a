import { Type } from '../../util/schema.js';
import { SEVERAL_UPDATES, clipOption, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'dapo',
  summary: 'GRPO with a higher upper clip, the filter `varied` with retries, and the reward `overlong` after your own.',
  source: 'DAPO (Yu et al. 2025)',
  options: {
    ...clipOption(0.2, 0.28),
    retries: Type.Integer({ minimum: 0, maximum: 1000, default: 4, description: 'Sets `rollout.retries`.' }),
    overlong: Type.Number({ minimum: 0, default: 1, description: 'The weight of `overlong`. 0 leaves it out.' }),
  },
  defaults: SEVERAL_UPDATES,
  parts: ({ clip, retries, overlong }) => ({
    rollout: { retries },
    rewards: overlong > 0 ? [{ type: 'overlong', weight: overlong }] : [],
    filters: [{ type: 'varied' }],
    advantage: { type: 'group' },
    policy: { type: 'clipped', ...clip },
  }),
});
