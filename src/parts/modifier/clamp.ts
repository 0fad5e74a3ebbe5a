import { clamp } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { succeeds, successOption } from '../shared/batch/success.js';

export default definePart({
  seam: 'modifier',
  type: 'clamp',
  summary: 'Holds advantages within limits. Nothing is centred again.',
  options: Options({
    limit: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: 'The largest size of any advantage.' })),
    contrary: Type.Optional(
      Type.Number({
        minimum: 0,
        description:
          "The largest size of a right rollout's negative advantage, and of a wrong one's positive advantage.",
      }),
    ),
    success_threshold: successOption,
  }),
  create: ({ limit = Infinity, contrary = Infinity, success_threshold: threshold }) => ({
    reads: contrary < limit ? ['outcome'] : [],
    modify: (_advantages, groups) =>
      groups.flat().map((rollout) => {
        const against = rollout.outcome === null ? limit : Math.min(limit, contrary);
        const [low, high] = succeeds(rollout, threshold) ? [-against, limit] : [-limit, against];
        return rollout.advantages!.map((advantage) => clamp(advantage, low, high));
      }),
  }),
});
