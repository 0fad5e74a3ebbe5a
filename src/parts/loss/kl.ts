import type { Static } from '@sinclair/typebox';
import { addon } from '../../device/native.js';
import { UserError } from '../../util/errors.js';
import { definePart, Options } from '../define.js';
import type { Example, Lesson, Loss, LossContext, LossTerm, Setting } from '../seams.js';
import {
  estimatorNumber,
  KL_FORMULA,
  KlCoefficient,
  klEstimates,
  klOptions,
  meanKl,
} from '../shared/losses/divergence.js';
import { aggregateOption, gather, tokenWeights } from '../shared/losses/tokens.js';

const options = Options({ ...klOptions(0.02, 'k3'), aggregate: aggregateOption });

class KlLoss extends KlCoefficient<Static<typeof options>> implements Loss {
  readonly scope = 'token';
  /** The reference never changes, so a batch that is used for several updates is scored once. */
  private readonly scored = new WeakMap<Example, Float32Array>();

  preflight({ rollout }: Setting): void {
    if (this.settings.target !== undefined && !rollout)
      throw new UserError(`the loss "${this.name}" can have a target only in an rl stage.`);
  }

  async prepare(examples: readonly Example[], context: LossContext): Promise<LossTerm> {
    const { estimator, aggregate } = this.settings;
    const fresh = examples.filter((example) => !this.scored.has(example));
    const outputs = await (await context.model('reference')).score(fresh, { temperature: context.temperature });
    fresh.forEach((example, index) => this.scored.set(example, outputs[index]!.logProbs));
    const anchors = examples.map((example) => this.scored.get(example)!);
    const { weight } = this;
    // While a schedule is at 0, KL is still measured: with a weight of 1, and a gradient that is thrown away.
    const scale = weight || 1;
    const weights = tokenWeights(examples, aggregate, scale, context.maxTokens);
    let total = 0;
    return {
      touches: () => true,
      objective(slice, { logProbs }, gradients) {
        const gradient = weight ? gradients.logProbs : new Float32Array(logProbs.length);
        const arrays = [logProbs, gather(slice, anchors), gather(slice, weights), gradient] as const;
        const { value } = addon().klLoss(logProbs.length, ...arrays, estimatorNumber(estimator));
        total += value;
        return weight ? value : 0;
      },
      metrics: () => ({ [this.name]: total / scale }),
    };
  }

  learn({ minibatches }: Lesson, context: LossContext): void {
    if (this.settings.target === undefined) return;
    const examples = [...new Set(minibatches.flat())];
    const estimates = examples.map((example) =>
      klEstimates(example.rollout!.logProbs, this.scored.get(example)!, this.settings.estimator, example.mask),
    );
    const masks = examples.map(({ mask }) => mask);
    this.adapt(meanKl(estimates, masks), examples.length, context);
  }
}

export default definePart({
  seam: 'loss',
  type: 'kl',
  summary: 'Holds the policy near the reference, which is the policy as the stage began.',
  formula: KL_FORMULA,
  source: 'Approximating KL Divergence (Schulman 2020), with the limits that verl sets',
  options,
  blind: true,
  regulariser: true,
  create: (settings, { name }) => new KlLoss(settings, name),
});
