import { uniformAt } from '../../util/random.js';
import { definePart, Options, Share } from '../define.js';

export default definePart({
  seam: 'reward',
  type: 'random',
  summary: 'Pays by a coin toss: the control that shows how much of a gain needs a real reward.',
  formula: '1 with the given probability, else 0',
  options: Options({
    probability: Share(0.5, 'The chance of paying 1.'),
  }),
  create: ({ probability }, { seed, name }) => ({
    writes: [],
    score: (completions, { step }) =>
      completions.map(({ group, sample }) => Number(uniformAt(seed, name, step, group, sample) < probability)),
  }),
});
