// From a batch with advantages to the policy's updates.
import type { OptimizerStep, TokenOutputs, TokenSlice } from '../../model/types.js';
import type { Example, Lesson, Loss, LossContext, ScoredRollout } from '../../parts/seams.js';
import { byGroup } from '../../parts/shared/generation/slots.js';
import type { RlStage } from '../../recipe/schema.js';
import { groupBy, range } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { update } from '../update.js';
import type { UpdateOutcome } from '../update.js';
import { Batch } from './batch.js';
import { isFresh } from './old-policy.js';

export function exampleOf(rollout: ScoredRollout): Example {
  const { context, tokens, group, written: mask, weight, advantages } = rollout;
  return { context, tokens, group, mask, weight, advantages, rollout };
}

/** Each optimizer step's examples, in order. A group is never split between two. */
export function minibatchesOf(
  batch: Batch,
  { updates, seed }: Pick<RlStage, 'updates' | 'seed'>,
  step: number,
): Example[][] {
  const examples = batch.groups.flat().map(exampleOf);
  return [false, true].flatMap((isApart) => {
    const groups = byGroup(examples.filter(({ rollout }) => (rollout!.apart ?? false) === isApart));
    return range(updates.epochs).flatMap((epoch) => {
      const order = new Random(seed, 'minibatches', step, epoch).shuffled(groups);
      const shares = groupBy(order.entries(), ([position]) => position % updates.minibatches);
      return [...shares.values()].map((share) => share.flatMap(([, group]) => group));
    });
  });
}

export function lessonOf({ prompts }: Batch, minibatches: readonly Example[][], optimizer: OptimizerStep): Lesson {
  const asked = new Set(prompts.map(({ group }) => group));
  const own = minibatches.map((examples) => examples.filter(({ group }) => asked.has(group)));
  return { minibatches: own.filter(({ length }) => length > 0), optimizer };
}

/** Runs the updates, and gives their metrics. `onPolicy` says that the first reads the weights that sampled. */
export async function learn(
  minibatches: Example[][],
  losses: Loss[],
  optimizer: OptimizerStep,
  context: LossContext,
  onPolicy: boolean,
): Promise<Record<string, number>> {
  const outcomes: UpdateOutcome[] = [];
  let gap = 0;
  for (const examples of minibatches) {
    // Until the weights move, the trainer should find the very log-probabilities that the generator did.
    const unmoved = onPolicy && outcomes.every(({ tokens }) => tokens === 0);
    const measureGap = ({ sequence, token }: TokenSlice, { logProbs }: TokenOutputs): void => {
      for (let at = 0; unmoved && at < logProbs.length; at++) {
        const example = examples[sequence[at]!]!;
        const { written, logProbs: sampled } = example.rollout!;
        if (isFresh(example, context.step) && written?.[token[at]!] !== 0)
          gap = Math.max(gap, Math.abs(logProbs[at]! - sampled[token[at]!]!));
      }
    };
    outcomes.push(await update(examples, losses, optimizer, context, measureGap));
  }
  const names = Object.keys(outcomes[0]?.metrics ?? {});
  return {
    loss: 0,
    grad_norm: 0,
    ...Object.fromEntries(names.map((name) => [name, mean(outcomes.map(({ metrics }) => metrics[name]!))])),
    trained_tokens: sum(outcomes.map(({ tokens }) => tokens)),
    refused_updates: outcomes.filter(({ refused }) => refused).length,
    logprob_gap: gap,
  };
}
