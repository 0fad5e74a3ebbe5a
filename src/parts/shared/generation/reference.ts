// A problem's reference solution as one more member of its group.
import { replyIds } from '../../../model/conversation.js';
import { replyText } from '../../../model/reply-text.js';
import { Type } from '../../options.js';
import type { Origin, Role, Rollout, SamplingContext, ScoredRollout, Slot } from '../../seams.js';
import { roleOf } from './slots.js';

export const referenceOption = Type.Optional(
  Type.Boolean({
    description:
      "Adds each problem's reference solution to its group, if it fits `max_tokens`. It is scored and trained on " +
      'like a reply, but stays out of the metrics. Logs `references`, the share of prompts that have one.',
  }),
);

export const isReference = ({ origin, firstOrigin }: ScoredRollout): boolean => (firstOrigin ?? origin) === 'reference';

/** Text that the policy did not generate so, with the log-probabilities that it gives it, so that any loss can read it. */
export async function adopted(
  replies: readonly Omit<Rollout, 'logProbs' | 'entropies' | 'sampledAt' | keyof Role>[],
  origin: Origin,
  context: SamplingContext,
): Promise<Rollout[]> {
  const readout = { temperature: context.rollout.temperature, signal: context.signal };
  const outputs = await (await context.model('policy')).score(replies, readout);
  return replies.map((reply, at) => ({
    ...reply,
    ...roleOf(origin),
    logProbs: Array.from(outputs[at]!.logProbs),
    entropies: Array.from(outputs[at]!.entropies),
    sampledAt: context.step,
    offPolicy: undefined,
    known: undefined,
  }));
}

export async function referenceRollouts(
  prompts: readonly Pick<Slot, 'problem' | 'group' | 'context'>[],
  sampleOf: (group: number) => number,
  context: SamplingContext,
): Promise<Rollout[]> {
  const { tokenizer, contextLength } = await context.model('policy');
  const replies = prompts.flatMap(({ problem, group, context: ids }) => {
    if (problem.completion === undefined) return [];
    const tokens = replyIds(tokenizer, problem.prompt, problem.completionMessages ?? problem.completion);
    const text = replyText(tokenizer, ids, { tokens, finish: 'stop' });
    const fits = tokens.length <= Math.min(context.rollout.max_tokens, contextLength - ids.length);
    return fits ? { problem, group, sample: sampleOf(group), context: ids, tokens, text, finish: 'stop' as const } : [];
  });
  context.log('references', replies.length / prompts.length);
  return adopted(replies, 'reference', context);
}
