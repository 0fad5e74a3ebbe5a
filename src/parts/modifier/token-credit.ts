import type { Objective } from '../../model/types.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { mean, sum } from '../../util/numbers.js';
import { definePart, Options, Whole } from '../define.js';
import type { ScoredRollout } from '../seams.js';
import { writtenCount } from '../shared/batch/response-mask.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { allWarmUp, unlessTrial } from '../shared/idle.js';
import { lrScaleOption, updateLearner } from '../shared/learners/learner.js';
import { sequenceSlopes } from '../shared/losses/objectives.js';

const READOUT = { temperature: 1, valuesOnly: true };

/** What the reward model makes of one rollout. */
interface Judgement {
  /** 1 if the rollout is right, else 0. */
  label: number;
  /** For each token. */
  scores: Float32Array;
  written?: Uint8Array;
}

/** How sure the reward model is of the true label after each token: 0 at even odds or worse, and 1 when certain. */
export function confidences({ label, scores, written }: Judgement): Float32Array {
  let [total, count] = [0, 0];
  return scores.map((score, token) => {
    if (written?.[token] === 0) return 0;
    total += score;
    const margin = 2 * sigmoid(total / ++count) - 1;
    return Math.max(0, label ? margin : -margin);
  });
}

/** The mean over rollouts of the logistic loss of their mean scores, with its gradient at those very scores. */
export function outcomeLoss(judgements: readonly Judgement[]): { value: number; objective: Objective } {
  const parts = judgements.map(({ label, scores, written }) => {
    const own = scores.filter((_, token) => written?.[token] !== 0);
    const length = Math.max(1, own.length);
    const logit = sum(own) / length;
    return { value: logisticLoss(logit, label), slope: (sigmoid(logit) - label) / length / judgements.length };
  });
  return {
    value: mean(parts.map(({ value }) => value)),
    objective: sequenceSlopes(
      parts.map(({ slope }) => slope),
      judgements,
      'values',
    ),
  };
}

export default definePart({
  seam: 'modifier',
  type: 'token-credit',
  summary:
    "Scales each token's advantage by how well the completion so far foretells its outcome. The forecast is a copy of the " +
    'policy with a scalar head, which takes one optimizer step on each batch. Logs `<name>/loss` and `<name>/weight`.',
  formula:
    'A * max(0, 2 q - 1) if right, else A * max(0, 1 - 2 q), where q = sigmoid(mean score so far); the last q is ' +
    'trained by cross-entropy',
  source: 'Exploring the Limit of Outcome Reward for Learning Mathematical Reasoning (Lyu et al. 2025)',
  options: Options({
    warmup: Whole(10, 'Steps in which only the forecast learns, and the policy is left as it is.'),
    lr_scale: lrScaleOption(4),
    success_threshold: successOption,
  }),
  blind: true,
  create({ warmup, lr_scale: lrScale, success_threshold: threshold }, partContext) {
    const { name } = partContext;
    // The model does not change between `modify` and `learn`, so one forward pass serves both.
    const judged = new WeakMap<ScoredRollout, Judgement>();
    return {
      learners: { [name]: { optimised: true, values: 1 } },
      idle: (setting) =>
        unlessTrial(allWarmUp(setting, warmup, `modifiers.${name}.warmup`), setting, partContext, 'training'),
      writes: ['advantages'],
      async modify(advantages, groups, context) {
        const rollouts = groups.flat();
        const outputs = await (await context.model(name)).score(rollouts, { ...READOUT, signal: context.signal });
        const weights = rollouts.map((rollout, index) => {
          const label = Number(succeeds(rollout, threshold));
          judged.set(rollout, { label, scores: outputs[index]!.values!, written: rollout.written });
          return confidences(judged.get(rollout)!);
        });
        const written = sum(rollouts.map(writtenCount));
        context.log(`${name}/weight`, sum(weights.map(sum)) / written);
        return advantages.map((own, index) => own.map((advantage, token) => advantage * weights[index]![token]!));
      },
      weigh(advantages, _groups, context) {
        if (context.step <= warmup) context.log('warming_up', 1);
        return advantages.map(() => Number(context.step > warmup));
      },
      async learn({ minibatches, optimizer }, context) {
        const rollouts = [...new Set(minibatches.flat().map(({ rollout }) => rollout!))];
        if (rollouts.length === 0) return;
        const { value, objective } = outcomeLoss(rollouts.map((rollout) => judged.get(rollout)!));
        const step = { ...optimizer, lr: lrScale * optimizer.lr };
        await updateLearner(partContext, context, rollouts, objective, { ...READOUT, optimizer: step });
        context.log(`${name}/loss`, value);
      },
    };
  },
});
