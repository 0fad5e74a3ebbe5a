// What KL in the loss and KL in the reward share: the estimators, and a coefficient that may follow a target.
import type { Static, TObject } from '@sinclair/typebox';
import { addon } from '../../../device/native.js';
import { clamp, sum } from '../../../util/numbers.js';
import { Choice, NonNegative, Type } from '../../options.js';
import type { Part, StepContext } from '../../seams.js';

export const KL_ESTIMATORS = ['k1', 'k2', 'k3'] as const;
export type KlEstimator = (typeof KL_ESTIMATORS)[number];
export const KL_FORMULA = 'with x = log p - reference log p: k1 = x, k2 = x^2 / 2, k3 = min(exp(-x) + x - 1, 10)';

export const estimatorNumber = (estimator: KlEstimator): number => KL_ESTIMATORS.indexOf(estimator) + 1;

export const klOptions = (weight: number, estimator: KlEstimator) => ({
  weight: NonNegative(weight, 'Its coefficient; with a `target`, the first one.'),
  estimator: Choice(KL_ESTIMATORS, {
    default: estimator,
    description: 'How the divergence is estimated from sampled tokens.',
  }),
  target: Type.Optional(
    Type.Number({ exclusiveMinimum: 0, description: 'The coefficient adapts, to hold KL at this many nats a token.' }),
  ),
  horizon: Type.Number({
    minimum: 1,
    default: 10_000,
    description: 'An adapting coefficient changes by at most about a fifth over this many rollouts.',
  }),
});

type KlSettings = Static<TObject<ReturnType<typeof klOptions>>>;

/** For each token; 0 where `mask` is. */
export function klEstimates(
  logProbs: ArrayLike<number>,
  reference: Float32Array,
  estimator: KlEstimator,
  mask?: Uint8Array,
): Float32Array {
  const estimates = new Float32Array(reference.length);
  addon().klEstimates(estimates.length, Float32Array.from(logProbs), reference, estimatorNumber(estimator), estimates);
  return mask ? estimates.map((estimate, token) => (mask[token] ? estimate : 0)) : estimates;
}

/**
 * Over all the tokens that the policy wrote. verl averages each rollout's mean instead, which turns k1 negative while
 * short completions grow rarer, so that a coefficient would fall however far the policy strayed.
 */
export function meanKl(estimates: readonly Float32Array[], masks: readonly (Uint8Array | undefined)[]): number {
  return sum(estimates.map(sum)) / sum(masks.map((mask, index) => (mask ? sum(mask) : estimates[index]!.length)));
}

/** The controller of Ziegler et al. 2019, as verl has it. A part that extends it has its state saved. */
export class KlCoefficient<Settings extends KlSettings = KlSettings> implements Part {
  readonly models = ['reference'];
  /** What adapting has multiplied the recipe's weight by. */
  state = { factor: 1 };

  constructor(
    protected readonly settings: Settings,
    protected readonly name: string,
  ) {}

  get weight(): number {
    return this.settings.weight * this.state.factor;
  }

  protected adapt(kl: number, rollouts: number, context: StepContext): void {
    const { target, horizon } = this.settings;
    if (target === undefined || Number.isNaN(kl)) return;
    context.log(`${this.name}_weight`, this.weight);
    const error = clamp(kl / target - 1, -0.2, 0.2);
    // A batch far larger than the horizon would otherwise turn the coefficient negative.
    this.state.factor *= 1 + error * Math.min(1, rollouts / horizon);
  }
}
