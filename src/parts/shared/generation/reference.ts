// A problem's reference solution as one more member of its group.
import { completionIds } from '../../../model/conversation.js';
import { completionText } from '../../../model/completion-text.js';
import { Type } from '../../options.js';
import type { Origin, Role, Rollout, SamplingContext, ScoredRollout, Slot } from '../../seams.js';
import { roleOf } from './slots.js';

export const referenceOption = Type.Optional(
  Type.Boolean({
    description:
      "Adds each problem's reference solution to its group, if it fits `max_tokens`. It is scored and trained on " +
      'like a completion, but stays out of the metrics. Logs `references`, the share of prompts that have one.',
  }),
);

export const isReference = ({ origin, firstOrigin }: ScoredRollout): boolean => (firstOrigin ?? origin) === 'reference';

/** Text that the policy did not generate so, with the log-probabilities that it gives it, so that any loss can read it. */
export async function adopted(
  completions: readonly Omit<Rollout, 'logProbs' | 'entropies' | 'sampledAt' | keyof Role>[],
  origin: Origin,
  context: SamplingContext,
): Promise<Rollout[]> {
  const readout = { temperature: context.rollout.temperature, signal: context.signal };
  const outputs = await (await context.model('policy')).score(completions, readout);
  return completions.map((completion, at) => ({
    ...completion,
    ...roleOf(origin),
    logProbs: Array.from(outputs[at]!.logProbs),
    entropies: Array.from(outputs[at]!.entropies),
    sampledAt: context.step,
    offPolicy: undefined,
    trace: undefined,
    known: undefined,
  }));
}

export async function referenceRollouts(
  prompts: readonly Pick<Slot, 'problem' | 'group' | 'context'>[],
  sampleOf: (group: number) => number,
  context: SamplingContext,
): Promise<Rollout[]> {
  const { tokenizer, contextLength } = await context.model('policy');
  const completions = prompts.flatMap(({ problem, group, context: ids }) => {
    if (problem.completion === undefined) return [];
    const tokens = completionIds(tokenizer, problem.prompt, problem.completionMessages ?? problem.completion);
    const text = completionText(tokenizer, ids, { tokens, finish: 'stop' });
    const fits = tokens.length <= Math.min(context.rollout.max_tokens, contextLength - ids.length);
    return fits ? { problem, group, sample: sampleOf(group), context: ids, tokens, text, finish: 'stop' as const } : [];
  });
  context.log('references', completions.length / prompts.length);
  return adopted(completions, 'reference', context);
}
