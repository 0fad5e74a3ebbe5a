import { UserError } from '../../util/errors.js';
import { greatest, mean } from '../../util/numbers.js';
import { Count, definePart, Options, Type } from '../define.js';
import type { RolloutStep } from '../seams.js';
import { passRateOf, successOption, UNSEEN_RATE } from '../shared/batch/success.js';
import { allocate, preferenceFor } from '../shared/generation/budget.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { noProblemReturns, unlessTrial } from '../shared/idle.js';

interface State {
  /** The pass rate at the last visit. */
  history: History<number>;
  /** Of the latest batches, as their histories foretold. */
  failureRates: number[];
}

export default definePart({
  seam: 'rollout',
  type: 'budgeted',
  summary:
    'Shares `prompts` x `group` rollouts among the prompts by their last pass rates: to easy ones while the model ' +
    'often fails, and to hard ones once it does not. Logs `rollout/largest`, the largest group, and `rollout/alpha`.',
  formula:
    'maximises the sum of (1 - exp(-B p (1 - p) / saturation)) Beta(p; alpha, 11 - alpha), where alpha = 1 + 9 F if ' +
    'the failure rate F is above 0.5, else 1 + 9 sigmoid(10 (F - 0.5))',
  source: 'CoBA-RL (2026)',
  options: Options({
    least: Count(2, 'The smallest group.'),
    most: Count(128, 'The largest group.'),
    saturation: Type.Number({ minimum: 1e-6, default: 1, description: 'Lower makes the groups more alike in size.' }),
    window: Count(5, 'The batches that the failure rate is averaged over.'),
    success_threshold: successOption,
  }),
  blind: true,
  create({ window, success_threshold: threshold, ...budget }, own) {
    const part: RolloutStep & { state: State } = {
      state: { history: {}, failureRates: [] },
      idle: (setting) => unlessTrial(noProblemReturns(setting), setting, own, 'the rollout "budgeted"'),
      preflight(setting) {
        const { rollout } = setting;
        if (rollout!.group < budget.least || rollout!.group > budget.most) {
          throw new UserError(
            `rollout.group (${rollout!.group}) is the mean size of a group, so it must lie between rollout.least (${budget.least}) and rollout.most (${budget.most}).`,
          );
        }
      },
      allocate(prompts, context) {
        const { state } = part;
        const rates = prompts.map(({ index }) => recall(state.history, index) ?? UNSEEN_RATE);
        state.failureRates = [...state.failureRates, 1 - mean(rates)].slice(-window);
        const alpha = preferenceFor(mean(state.failureRates));
        const counts = allocate(rates, alpha, { ...budget, total: prompts.length * context.rollout.group });
        context.log('rollout/alpha', alpha);
        context.log('rollout/largest', greatest(counts), 'max');
        return counts;
      },
      observe(prompts, groups) {
        prompts.forEach(({ index }, at) => {
          const rate = passRateOf(groups[at]!, threshold);
          if (rate !== undefined) remember(part.state.history, index, rate);
        });
      },
    };
    return part;
  },
});
