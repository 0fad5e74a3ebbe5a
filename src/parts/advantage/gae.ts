import { addon } from '../../device/native.js';
import type { Objective } from '../../model/types.js';
import { mean, sum, variance } from '../../util/numbers.js';
import { definePart, Options, Positive, Share, Whole } from '../define.js';
import type { ScoredRollout } from '../seams.js';
import { discounted, gammaOption } from '../shared/batch/discount.js';
import { lrScaleOption } from '../shared/learners/learner.js';
import { aggregateOption, countedTokens, gather, tokenWeights } from '../shared/losses/tokens.js';

export const criticOptions = {
  gamma: gammaOption,
  lambda: Share(1, 'Lower trusts the critic more, and later rewards less. verl uses 1, and TRL 0.95.'),
  critic: Options(
    {
      lr_scale: lrScaleOption(3),
      clip: Positive(0.5, "A value earns nothing further than this from the step's first. verl uses 0.5, and TRL 0.2."),
      warmup: Whole(0, 'Steps at the start whose advantages are all 0.'),
    },
    { default: {}, description: "It is updated on the policy's minibatches, with the policy's optimizer settings." },
  ),
};

interface Prediction {
  values: Float32Array;
  targets: Float32Array;
}

/** The share of the targets' variance that the values account for. */
function explainedVariance(predictions: ReadonlyMap<ScoredRollout, Prediction>): number {
  const pairs = [...predictions].flatMap(([{ written }, { values, targets }]) =>
    Array.from(targets, (target, at) => ({ target, error: target - values[at]! })).filter(
      (_, at) => written?.[at] !== 0,
    ),
  );
  return 1 - variance(pairs.map(({ error }) => error)) / variance(pairs.map(({ target }) => target));
}

export default definePart({
  seam: 'advantage',
  type: 'gae',
  summary: 'Trains a critic, a copy of the starting policy with a scalar head, and measures each token against it.',
  formula:
    'A[t] = r[t] + gamma V[t + 1] - V[t] + gamma lambda A[t + 1]; the critic minimises half the larger squared error ' +
    'of V and of clipped V, against A + V',
  source: 'Generalized Advantage Estimation (Schulman et al. 2016), as verl computes it',
  options: Options({ ...criticOptions, aggregate: aggregateOption }),
  blind: true,
  create({ gamma, lambda, critic: { lr_scale: lrScale, clip, warmup }, aggregate }, part) {
    const predictions = new Map<ScoredRollout, Prediction>();
    const readout = { temperature: 1, valuesOnly: true };
    return {
      traits: ['ignores-peers'],
      learners: { critic: { optimised: true, values: 1 } },

      async estimate(groups, context) {
        const rollouts = groups.flat();
        const outputs = await (await context.model('critic')).score(rollouts, { ...readout, signal: context.signal });
        const values = outputs.map((own) => own.values ?? new Float32Array());
        const advantages = discounted(rollouts, gamma, { values, lambda });
        predictions.clear();
        rollouts.forEach((rollout, index) => {
          const own = values[index]!;
          predictions.set(rollout, { values: own, targets: advantages[index]!.map((gain, at) => gain + own[at]!) });
        });
        context.log('value_explained', explainedVariance(predictions));
        if (context.step > warmup) return advantages;
        context.log('warming_up', 1);
        return advantages.map((own) => own.fill(0));
      },

      async learn({ minibatches, optimizer }, context) {
        const critic = await context.model('critic');
        const settings = { ...readout, optimizer: { ...optimizer, lr: lrScale * optimizer.lr } };
        const results = [];
        let clipped = 0;
        for (const examples of minibatches) {
          const own = examples.map(({ rollout }) => predictions.get(rollout!)!);
          const [anchors, targets] = [own.map(({ values }) => values), own.map(({ targets }) => targets)];
          const weights = tokenWeights(examples, aggregate, 1, context.maxTokens);
          const objective: Objective = (slice, { values }, gradients) => {
            const arrays = [values!, gather(slice, anchors), gather(slice, weights), gradients.values!] as const;
            const { value, clippedTokens } = addon().valueLoss(values!.length, ...arrays, gather(slice, targets), clip);
            clipped += clippedTokens;
            return value;
          };
          results.push(await critic.update(examples, objective, settings));
        }
        if (results.some(({ applied }) => !applied))
          part.warn(
            `Step ${context.step}: the critic's loss or gradient was not finite, so that update was not applied.`,
          );
        context.log('value_loss', mean(results.map(({ loss }) => loss)));
        context.log('value_grad_norm', mean(results.map(({ gradNorm }) => gradNorm)));
        context.log('value_clipped', clipped / sum(minibatches.flat().map(countedTokens)));
      },
    };
  },
});
