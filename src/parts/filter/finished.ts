import { definePart, Options } from '../define.js';

export default definePart({
  seam: 'filter',
  type: 'finished',
  summary: 'Leaves out rollouts that hit the token limit: from the baselines, the loss and its divisor alike.',
  options: Options({}),
  blind: true,
  create: () => ({
    keep: (groups) => groups.map((group) => group.filter(({ finish }) => finish === 'stop')),
  }),
});
