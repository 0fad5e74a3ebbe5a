import { groupBy } from '../../util/collections.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Positive, Type } from '../define.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { byGroup } from '../shared/generation/slots.js';
import { sequenceSlopes } from '../shared/losses/objectives.js';
import { countedTokens } from '../shared/losses/tokens.js';
import { requireRollouts } from '../shared/preflight.js';

// A group with one label and equal scores has slopes that cancel, but for rounding.
const NEGLIGIBLE_SLOPE = 1e-15;

/** Each value less the mean of the others. The map is symmetric, so it is also its own backward pass. */
function lessOthers(values: readonly number[]): number[] {
  const total = sum(values);
  return values.map((value) => value - (total - value) / (values.length - 1));
}

/** Gives each label that occurs the same total weight. */
function balancedWeights(labels: readonly number[]): number[] {
  const classes = groupBy(labels, (label) => label);
  return labels.map((label) => labels.length / classes.size / classes.get(label)!.length);
}

export default definePart({
  seam: 'loss',
  type: 'classifier',
  summary: 'Trains the policy as a classifier of its own rollouts into right and wrong. It reads no advantages.',
  formula:
    'the mean over rollouts of w * binary cross-entropy(s - mean s of the others in its group, right), where ' +
    's = beta * sum(log p - old log p)',
  source: 'Implicit Actor Critic Coupling via a Supervised Learning Framework for RLVR (Li et al. 2025)',
  options: Options({
    beta: Positive(1, 'Scales the scores.'),
    score: Choice(['log-ratio', 'mean-log-prob'], {
      default: 'log-ratio',
      description: "A rollout's score: its log-ratio to the policy that sampled it, or its tokens' mean log p.",
    }),
    baseline: Choice(['leave-one-out', 'none'], {
      default: 'leave-one-out',
      description: 'What a score is compared with.',
    }),
    balance: Type.Boolean({
      default: true,
      description: "Gives a group's right rollouts as much weight in all as its wrong ones.",
    }),
    success_threshold: successOption,
  }),
  blind: true,
  create({ beta, score, baseline, balance, success_threshold: threshold }) {
    const [compare, leastGroup] = baseline === 'none' ? [(values: number[]) => values, 1] : [lessOthers, 2];
    return {
      scope: 'group',
      readsOldPolicy: score === 'log-ratio',
      preflight: (setting) => void requireRollouts(setting, 'the loss "classifier"', leastGroup),
      prepare(examples, { current, old }) {
        const rollouts = examples.map((example, index) => {
          const { mask, rollout, group, weight = 1 } = example;
          const scale = score === 'log-ratio' ? beta : beta / Math.max(1, countedTokens(example));
          const total = current![index]!.logProbs.reduce((total, logProb, token) => {
            if (mask?.[token] === 0) return total;
            if (score !== 'log-ratio') return total + logProb;
            return total + logProb - (old?.logProb(example, token, logProb) ?? rollout!.logProbs[token]!);
          }, 0);
          return { index, group, weight, scale, score: scale * total, label: Number(succeeds(rollout!, threshold)) };
        });
        const groups = byGroup(rollouts).filter(({ length }) => length >= leastGroup);
        const count = groups.flat().length;

        // The whole group's loss is differentiated here, which leaves each token a fixed slope in any micro-batch.
        const slopes = new Float64Array(examples.length);
        let value = 0;
        for (const group of groups) {
          const labels = group.map(({ label }) => label);
          const shares = balance ? balancedWeights(labels) : labels.map(() => 1);
          const dLogits = compare(group.map(({ score }) => score)).map((logit, at) => {
            const weight = (group[at]!.weight * shares[at]!) / count;
            value += weight * logisticLoss(logit, labels[at]!);
            return weight * (sigmoid(logit) - labels[at]!);
          });
          compare(dLogits).forEach((slope, at) => (slopes[group[at]!.index] = slope * group[at]!.scale));
        }
        return {
          offset: value,
          touches: (index) => !(Math.abs(slopes[index]!) <= NEGLIGIBLE_SLOPE),
          objective: sequenceSlopes(slopes, examples),
        };
      },
    };
  },
});
