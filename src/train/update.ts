// One optimizer step on a sum of losses.
import type { OptimizerStep, TokenOutputs, TokenSlice, UpdateResult } from '../model/types.js';
import type { Example, Loss, LossContext, LossTerm, Summand } from '../parts/seams.js';
import { asSampled, combine, readoutFor } from '../parts/shared/losses/combine.js';
import { sum } from '../util/numbers.js';

export interface UpdateOutcome {
  metrics: Record<string, number>;
  /** Forest tokens run backward. */
  tokens: number;
  /** The loss or the gradient was not finite, so nothing was applied. */
  refused: boolean;
}

type Prepared = Summand & { term: LossTerm };

const NO_UPDATE: UpdateResult = { loss: 0, gradNorm: 0, tokens: 0, applied: true };

/** `observe` sees the policy's outputs on every token of `examples` that is trained on. */
export async function update(
  examples: readonly Example[],
  losses: readonly Loss[],
  optimizer: OptimizerStep,
  context: LossContext,
  observe: (slice: TokenSlice, outputs: TokenOutputs) => void,
): Promise<UpdateOutcome> {
  const policy = await context.model('policy');
  const readout = readoutFor(losses, context.temperature, policy.tokenizer.size);
  // A token's gradient can then depend on tokens in another micro-batch.
  const current = losses.some(({ scope }) => scope !== 'token')
    ? await policy.score(examples.map(asSampled), readout)
    : undefined;

  const prepare = (chosen: readonly Loss[]): Promise<Prepared[]> =>
    Promise.all(
      chosen.map(async (loss) => {
        const others = () => prepare(chosen.filter((other) => other !== loss));
        const term = await loss.prepare(examples, { ...context, current, update: { lr: optimizer.lr, others } });
        return { term, examples: term.examples ?? examples, factor: 1, readout: loss.readout };
      }),
    );
  const summands = await prepare(losses);
  for (const { term } of summands)
    for (const other of summands) if (other.term !== term) other.factor *= term.othersFactor ?? 1;

  const observer: Summand['term'] = {
    touches: () => false,
    objective: (slice, outputs) => (observe(slice, outputs), 0),
  };
  const { sequences, objective } = combine([{ term: observer, examples, factor: 1 }, ...summands]);
  const previewed = new Map(current?.map(({ alternativeIds }, index) => [examples[index]!, alternativeIds]));
  const pinned = sequences.map((example) => ({ ...asSampled(example), alternatives: previewed.get(example) }));
  // With no gradient, a step of Adam would only coast on its momentum.
  const { loss, gradNorm, tokens, applied } =
    sequences.length === 0 ? NO_UPDATE : await policy.update(pinned, objective, { ...readout, optimizer });
  const offset = sum(summands.map(({ term, factor }) => factor * (term.offset ?? 0)));
  const metrics = Object.fromEntries(summands.flatMap(({ term }) => Object.entries(term.metrics?.() ?? {})));
  // The norm of what was applied, so that a step's mean is above 0 if any of its updates moved the weights.
  const norm = applied ? gradNorm : 0;
  return { metrics: { ...metrics, loss: loss + offset, grad_norm: norm }, tokens, refused: !applied };
}
