import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Type } from '../define.js';
import { requireEpisodes } from '../shared/preflight.js';
import { turnEnds, withValues } from '../shared/steps/split.js';

export default definePart({
  seam: 'reward',
  type: 'environment',
  summary: "Pays the rewards that the environment gave an episode's turns. Each turn is a step.",
  options: Options({
    total: Choice(['sum', 'mean', 'last', 'success'], {
      default: 'sum',
      description:
        'Over the turns that have a reward; or 1 if the environment said that it succeeded, and otherwise 0.',
    }),
    discount: Type.Optional(
      Type.Number({
        minimum: 0,
        maximum: 1,
        description: "In the total, a turn's reward counts this much less than that of the turn before.",
      }),
    ),
    unrewarded: Type.Optional(
      Type.Number({ description: 'The reward of a turn that got none. By default, it has none.' }),
    ),
  }),
  create: ({ total, discount = 1, unrewarded = null }, { name }) => ({
    preflight: (setting) => requireEpisodes(setting, `the reward "${name}"`, 'an environment'),
    score: (completions) =>
      completions.map(({ turns, success }) => {
        if (!turns) return { value: null, reason: 'it is no episode' };
        const rewards = turns.map(({ reward }) => reward ?? unrewarded);
        const given = rewards.flatMap((reward, at) => (reward === null ? [] : reward * discount ** at));
        const totals = { sum: sum(given), mean: mean(given) || 0, last: given.at(-1) ?? 0, success: Number(!!success) };
        return { value: totals[total], steps: withValues(turnEnds(turns), rewards) };
      }),
  }),
});
