// What the policy-gradient losses share: a kernel over advantages and the change from the old policy becomes a loss term.
import type { LossSequences, LossSum, LossTokens } from '../../../device/native.js';
import type { TokenSlice } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { sum } from '../../../util/numbers.js';
import { NonNegative } from '../../options.js';
import type { Example, LossContext, LossTerm } from '../../seams.js';
import { join, offsetsOf, split } from '../batch/ragged.js';
import { aggregateBy, countedTokens, gather, tokenWeights, wholeSlice } from './tokens.js';
import type { Aggregate } from './tokens.js';

export const surrogateOptions = (aggregate: Aggregate) => ({
  weight: NonNegative(1, 'Its coefficient.'),
  aggregate: aggregateBy(aggregate),
});

/** One optimizer step's examples, with a value for each of their tokens. */
export class Surrogate {
  private readonly advantages: Float32Array[];
  private readonly sampled: (readonly number[])[];
  private readonly weights: Float32Array[];

  constructor(
    type: string,
    private readonly examples: readonly Example[],
    { weight, aggregate }: { weight: number; aggregate: Aggregate },
    private readonly context: LossContext,
  ) {
    if (examples.some(({ advantages }) => !advantages)) throw new UserError(`the loss "${type}" needs an rl stage.`);
    this.advantages = examples.map((example) => example.advantages!);
    this.sampled = examples.map(({ rollout }) => rollout!.logProbs);
    this.weights = tokenWeights(examples, aggregate, weight, context.maxTokens);
  }

  /** The old policy's log-probabilities and the loss's weights, for tokens whose own are now `logProbs`. */
  private oldAndWeights(slice: TokenSlice, logProbs: Float32Array): [Float32Array, Float32Array] {
    const [anchors, weights] = [gather(slice, this.sampled), gather(slice, this.weights)];
    const { old } = this.context;
    for (let at = 0; old && at < weights.length; at++) {
      if (weights[at] === 0) continue;
      const [example, token] = [this.examples[slice.sequence[at]!]!, slice.token[at]!];
      anchors[at] = old.logProb(example, token, logProbs[at]!);
      weights[at]! *= old.weight(example, token, anchors[at]!);
    }
    return [anchors, weights];
  }

  byToken(kernel: (tokens: LossTokens, advantages: Float32Array, slice: TokenSlice) => LossSum): LossTerm {
    const { advantages, weights } = this;
    let clipped = 0;
    return {
      touches: (index) => advantages[index]!.some((advantage, at) => advantage !== 0 && weights[index]![at] !== 0),
      objective: (slice, { logProbs }, gradients) => {
        const arrays = [logProbs, ...this.oldAndWeights(slice, logProbs), gradients.logProbs] as const;
        const { value, clippedTokens } = kernel([logProbs.length, ...arrays], gather(slice, advantages), slice);
        clipped += clippedTokens;
        return value;
      },
      metrics: () => this.metrics(clipped),
    };
  }

  /** For a loss whose scope is `sequence`. The gradient-free pass decides everything, and the slices only read it. */
  bySequence(kernel: (sequences: LossSequences, advantages: Float32Array) => LossSum): LossTerm {
    const offsets = offsetsOf(this.advantages);
    const current = join(this.context.current!.map(({ logProbs }) => logProbs));
    const joined = new Float32Array(current.length);
    const { value, clippedTokens } = kernel(
      [this.examples.length, offsets, current, ...this.oldAndWeights(wholeSlice(offsets), current), joined],
      join(this.advantages),
    );
    const slopes = split(joined, offsets);
    // A value that is not finite must reach the update, to be refused there.
    const finite = Number.isFinite(value);
    return {
      // A sequence that is clipped whole need not be run backward.
      touches: (index) => !finite || slopes[index]!.some((slope) => slope !== 0),
      objective(slice, _outputs, gradients) {
        gather(slice, slopes).forEach((slope, at) => (gradients.logProbs[at]! += slope));
        return finite ? 0 : value;
      },
      offset: value,
      metrics: () => this.metrics(clippedTokens),
    };
  }

  private metrics(clippedTokens: number): Record<string, number> {
    return { clipped: clippedTokens / sum(this.examples.map(countedTokens)) };
  }
}
