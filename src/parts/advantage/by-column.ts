import { isAbsolute } from 'node:path';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { some } from '../../util/lazy-list.js';
import { standardDeviation } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { totalReward } from '../shared/batch/total.js';
import { zScores } from '../shared/mixture/normalise.js';

const EPSILON = 1e-6;

export default definePart({
  seam: 'advantage',
  type: 'by-column',
  summary: 'Compares each rollout with all those of the batch whose problems have the same value in a column.',
  formula: 'A = (R - their mean) / (their sample standard deviation + 1e-6), on every token',
  source: 'Task-relative REINFORCE++ (Zhao et al. 2025)',
  options: Options({ column: Type.String({ minLength: 1, description: 'The column, such as `task`.' }) }),
  create: ({ column }) => ({
    preflight({ problems, task, rollout, parts = [] }) {
      // A rollout step of the user's own may add columns without saying so.
      if (isAbsolute(rollout!.type) || parts.some(({ traits }) => traits.includes('adds-columns'))) return;
      if (!some(problems, ({ columns }) => Object.hasOwn(columns, column)))
        throw new UserError(`advantage.column is "${column}", which no row of ${task.name} has.`);
    },
    estimate(groups) {
      const rollouts = groups.flat();
      const lacking = rollouts.find(({ problem }) => !Object.hasOwn(problem.columns, column));
      if (lacking) throw new UserError(`advantage.column is "${column}", which problem ${lacking.problem.id} lacks.`);
      const advantages = rollouts.map(({ tokens }) => new Float32Array(tokens.length));
      for (const alike of groupBy(rollouts.keys(), (at) =>
        JSON.stringify(rollouts[at]!.problem.columns[column]),
      ).values()) {
        const rewards = alike.map((at) => totalReward(rollouts[at]!)!);
        const scores = zScores(rewards, (values) => standardDeviation(values) + EPSILON);
        alike.forEach((index, at) => advantages[index]!.fill(scores[at]!));
      }
      return advantages;
    },
  }),
});
