import { range } from '../../util/collections.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { meanAdvantage } from '../shared/batch/buffer.js';

export default definePart({
  seam: 'modifier',
  type: 'prune-negatives',
  summary:
    'Drops the rollouts of the lowest advantage while the negative ones far outnumber the positive, those that an ' +
    'earlier modifier replays included. Logs `<name>/dropped`.',
  source: 'MobileRL (Xu et al. 2025)',
  options: Options({
    ratio: Type.Number({ minimum: 0, default: 2, description: 'The most negative rollouts for each positive one.' }),
  }),
  create: ({ ratio }, { name }) => ({
    reads: ['advantages'],
    recompose(examples, context) {
      const advantages = examples.map(meanAdvantage);
      const allowed = Math.floor(ratio * advantages.filter((advantage) => advantage > 0).length);
      const negative = range(examples.length).filter((at) => advantages[at]! < 0);
      const dropped = new Set(negative.sort((a, b) => advantages[b]! - advantages[a]!).slice(allowed));
      context.log(`${name}/dropped`, dropped.size);
      return { examples: examples.filter((_, at) => !dropped.has(at)) };
    },
  }),
});
