import { Random } from '../../util/random.js';
import { Count, definePart, Options } from '../define.js';
import { bySuccess, chosenIn } from '../shared/batch/select.js';
import { successOption } from '../shared/batch/success.js';
import { requireRollouts } from '../shared/preflight.js';

export default definePart({
  seam: 'modifier',
  type: 'pairs',
  summary:
    'Keeps as many right rollouts as wrong ones from each group, at random, with the advantages that the whole group ' +
    'gave them. A group that is all right or all wrong is dropped. Logs `<name>/groups`, the share that is kept.',
  options: Options({
    count: Count(1, 'The most pairs that a group keeps.'),
    success_threshold: successOption,
  }),
  blind: true,
  create: ({ count, success_threshold: threshold }, { name, seed }) => ({
    preflight: (setting) => void requireRollouts(setting, 'the modifier "pairs"', 2),
    traits: count === 1 ? ['leaves-one-pair'] : [],
    keep(groups, context) {
      const kept = chosenIn(groups, (group) => {
        const shuffled = new Random(seed, 'pairs', context.step, group[0]!.group).shuffled(group);
        const [right, wrong] = bySuccess(shuffled, threshold);
        const pairs = Math.min(count, right.length, wrong.length);
        return [...right.slice(0, pairs), ...wrong.slice(0, pairs)];
      });
      context.log(`${name}/groups`, kept.filter(({ length }) => length > 0).length / groups.length);
      return kept;
    },
  }),
});
