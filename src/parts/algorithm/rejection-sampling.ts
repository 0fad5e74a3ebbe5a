import { definePart, Options, Type } from '../define.js';
import { quotaOptions } from '../shared/batch/balance.js';
import { iteratedKeys, iteratedOptions } from '../shared/preset.js';

export default definePart({
  seam: 'algorithm',
  type: 'rejection-sampling',
  summary: "Fine-tunes on each prompt's best completions, round after round.",
  source: 'RAFT (Dong et al. 2023), and ReST-EM (Singh et al. 2023) but for its return to the first model each round',
  options: Options({
    count: quotaOptions.count,
    only_right: Type.Boolean({
      default: true,
      description: 'Needs a main reward of at least 0.5. Turn it off to keep the best by a reward model.',
    }),
    ...iteratedOptions,
  }),
  create: ({ count, only_right, ...updates }) => ({
    preset: {
      ...iteratedKeys(updates),
      filters: [{ type: 'best', count, only_right }],
      losses: [{ name: 'policy', type: 'cross-entropy' }],
    },
  }),
});
