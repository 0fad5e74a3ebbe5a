import type { Objective } from '../../model/types.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { mean, sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options, Positive } from '../define.js';
import type { Rollout } from '../seams.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { byGroup } from '../shared/generation/slots.js';
import { lrScaleOption, taughtRollouts, updateLearner } from '../shared/learners/learner.js';
import { sequenceSlopes } from '../shared/losses/objectives.js';
import { inTraining } from '../shared/rewards/training.js';

interface Case {
  /** The sum of the rollout's log-ratios. */
  total: number;
  /** 1 if the rollout is right, else 0. */
  label: number;
  group: number;
  written?: Uint8Array;
}

/** The mean logistic loss of beta times each total, with its gradient in the log-probabilities that gave them. */
export function implicitLoss(cases: readonly Case[], beta: number): { value: number; objective: Objective } {
  const slopes = cases.map(({ total, label }) => (beta * (sigmoid(beta * total) - label)) / cases.length);
  return {
    value: mean(cases.map(({ total, label }) => logisticLoss(beta * total, label))),
    objective: sequenceSlopes(slopes, cases),
  };
}

/** Of the pairs of a right and a wrong rollout of one prompt, the share that it ranks properly. A tie counts as half. */
function pairAccuracy(cases: readonly Case[]): number {
  const wins = byGroup(cases).flatMap((own) =>
    own.flatMap((right) =>
      own.filter(({ label }) => label < right.label).map((wrong) => (1 + Math.sign(right.total - wrong.total)) / 2),
    ),
  );
  return mean(wins);
}

export default definePart({
  seam: 'reward',
  type: 'implicit',
  summary:
    'Scores each token by how much likelier a second model finds it than the reference does. That model starts as a ' +
    'copy of the policy, and after each step learns from the outcomes of the rollouts that were trained on. Logs ' +
    '`<name>/loss` and `<name>/pair_accuracy`, both from before it learned.',
  formula: 'q[t] = log p(y[t]) - log p_ref(y[t]); the score is their sum, and sigmoid(beta * sum) learns the outcome',
  source: 'Process Reinforcement through Implicit Rewards (Cui et al. 2025)',
  options: Options({
    beta: Positive(0.05, 'Turns the score into a logit.'),
    lr_scale: lrScaleOption(2),
    grad_clip: NonNegative(10, "Its gradient's largest norm; 0 for no limit."),
    success_threshold: successOption,
  }),
  onHeldOut: false,
  create({ beta, lr_scale: lrScale, grad_clip: clip, success_threshold: threshold }, part) {
    const { name } = part;
    return {
      range: [-Infinity, Infinity],
      models: ['reference'],
      learners: { [name]: { optimised: true } },

      async score(completions, context) {
        const rollouts = inTraining(name, completions, context).rollouts as readonly Rollout[];
        const readout = { temperature: 1, signal: context.signal };
        const learned = await (await context.model(name)).score(rollouts, readout);
        const reference = await (await context.model('reference')).score(rollouts, readout);
        return rollouts.map(({ written }, index) => {
          const tokenScores = Array.from(learned[index]!.logProbs, (logProb, at) =>
            written?.[at] === 0 ? 0 : logProb - reference[index]!.logProbs[at]!,
          );
          return { value: sum(tokenScores), tokenScores };
        });
      },

      // The model has not changed since it scored these rollouts, so their scores give the gradient's factor.
      async learn(lesson, context) {
        const rollouts = taughtRollouts(lesson, name, context.step).filter(({ outcome }) => outcome !== null);
        if (rollouts.length === 0) return;
        const cases = rollouts.map((rollout) => {
          const { scores, group, written } = rollout;
          return { total: scores[name]!.value!, label: Number(succeeds(rollout, threshold)), group, written };
        });
        const { value, objective } = implicitLoss(cases, beta);
        const optimizer = { ...lesson.optimizer, lr: lrScale * lesson.optimizer.lr, clip };
        await updateLearner(part, context, rollouts, objective, { temperature: 1, optimizer });
        context.log(`${name}/loss`, value);
        context.log(`${name}/pair_accuracy`, pairAccuracy(cases));
      },
    };
  },
});
