import { Random } from '../../util/random.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { requireRollouts } from '../shared/preflight.js';
import { succeeds, successOption } from '../shared/batch/success.js';

export default definePart({
  seam: 'modifier',
  type: 'pairs',
  summary:
    'Keeps as many right rollouts as wrong ones from each group, at random, with the advantages that the whole group ' +
    'gave them. A group that is all right or all wrong is dropped. Logs `<name>/groups`, the share that is kept.',
  options: Options({
    count: Type.Integer({ minimum: 1, default: 1, description: 'The most pairs that a group keeps.' }),
    success_threshold: successOption,
  }),
  create: ({ count, success_threshold: threshold }, { name, seed }) => ({
    preflight: (setting) => void requireRollouts(setting, 'the modifier "pairs"', 2),
    select(_advantages, groups, context) {
      const selected = groups.map((group) => {
        const shuffled = new Random(seed, 'pairs', context.step, group[0]!.group).shuffled(group);
        const right = shuffled.filter((rollout) => succeeds(rollout, threshold));
        const wrong = shuffled.filter((rollout) => !succeeds(rollout, threshold));
        const pairs = Math.min(count, right.length, wrong.length);
        const kept = new Set([...right.slice(0, pairs), ...wrong.slice(0, pairs)]);
        return group.map((rollout) => kept.has(rollout));
      });
      context.log(`${name}/groups`, selected.filter((group) => group.includes(true)).length / groups.length);
      return selected.flat();
    },
  }),
});
