// The old policy, for a step whose generator does not give the trainer's own log-probabilities.
import type { ModelHandle, ScoreOptions } from '../../model/types.js';
import type { Example, OldPolicy, StepContext } from '../../parts/seams.js';
import type { RlStage } from '../../recipe/schema.js';

/** A weight never underflows to 0, which would take its token out of its sequence's mean ratio. */
const LEAST_LOG_WEIGHT = -20;

/** Whether the weights that sampled this step's batch sampled it. Those of any other are gone. */
export const isFresh = ({ rollout }: Example, step: number): boolean =>
  rollout!.sampledAt === step && !rollout!.offPolicy;

export class ImportanceCorrection implements OldPolicy {
  private readonly seen = { tokens: 0, weight: 0, capped: 0 };

  /** An example that has an entry but no values is read at the weights that sampled it. */
  constructor(
    private readonly known: ReadonlyMap<Example, ArrayLike<number> | undefined>,
    private readonly cap: number | false,
  ) {}

  /** For one update at the weights that sampled: the old policy is the current one, so it takes no pass. */
  static current(examples: readonly Example[], cap: number | false): ImportanceCorrection {
    return new ImportanceCorrection(new Map(examples.map((example) => [example, undefined])), cap);
  }

  static async scored(
    examples: readonly Example[],
    cap: number | false,
    generator: ModelHandle,
    options: ScoreOptions,
  ) {
    const outputs = await generator.score(examples, options);
    return new ImportanceCorrection(new Map(examples.map((example, at) => [example, outputs[at]!.logProbs])), cap);
  }

  logProb(example: Example, token: number, current: number): number {
    if (!this.known.has(example)) return example.rollout!.logProbs[token]!;
    return this.known.get(example)?.[token] ?? current;
  }

  weight(example: Example, token: number, old: number): number {
    if (this.cap === false || !this.known.has(example)) return 1;
    const ratio = Math.exp(Math.max(LEAST_LOG_WEIGHT, old - example.rollout!.logProbs[token]!));
    const weight = Math.min(ratio, this.cap);
    this.seen.tokens++;
    this.seen.weight += weight;
    this.seen.capped += Number(ratio > this.cap);
    return weight;
  }

  /** Over the tokens that were weighed. */
  metrics(): Record<string, number> {
    const { tokens, weight, capped } = this.seen;
    return tokens === 0 ? {} : { importance_weight: weight / tokens, importance_capped: capped / tokens };
  }
}

/** `sampling` names the weights that generated, and `onPolicy` says that the first update will read the same. */
export async function oldPolicyOf(
  minibatches: readonly Example[][],
  onPolicy: boolean,
  { updates: { importance_cap: cap }, rollout: { temperature } }: RlStage,
  sampling: StepContext,
): Promise<ImportanceCorrection | undefined> {
  const generator = await sampling.model('policy');
  if (generator.batchInvariant) return undefined;
  const fresh = [...new Set(minibatches.flat())].filter((example) => isFresh(example, sampling.step));
  if (onPolicy && minibatches.length <= 1) return ImportanceCorrection.current(fresh, cap);
  return ImportanceCorrection.scored(fresh, cap, generator, { temperature, signal: sampling.signal });
}
