// A problem's reference solution as one more member of its group.
import { replyIds } from '../../../model/conversation.js';
import { replyText } from '../../../model/reply-text.js';
import { Type } from '../../../util/schema.js';
import { withoutReasoning } from '../../../util/text.js';
import type { RolloutSettings } from '../../common.js';
import type { Prompt, Rollout, StepContext } from '../../seams.js';

export const referenceOption = Type.Optional(
  Type.Boolean({
    description:
      "Adds each problem's reference solution to its group, if it fits `max_tokens`. It is scored and trained on " +
      'like a reply, but stays out of the metrics. Logs `references`, the share of prompts that have one.',
  }),
);

/** The chat template may have put a thought before it. */
export const isReference = ({ extra, text, problem: { completion } }: Rollout): boolean =>
  !!extra && completion !== undefined && withoutReasoning(text).trim() === withoutReasoning(completion).trim();

/** Text that the policy did not sample, with the log-probabilities that it gives them, so that any loss can read it. */
export async function adopted(
  replies: readonly Omit<Rollout, 'logProbs' | 'entropies' | 'sampledAt'>[],
  temperature: number,
  context: StepContext,
): Promise<Rollout[]> {
  const outputs = await (await context.model('policy')).score(replies, { temperature, signal: context.signal });
  return replies.map((reply, at) => ({
    ...reply,
    logProbs: Array.from(outputs[at]!.logProbs),
    entropies: Array.from(outputs[at]!.entropies),
    sampledAt: context.step,
    extra: true,
  }));
}

export async function referenceRollouts(
  prompts: readonly Prompt[],
  sample: number,
  { max_tokens: maxTokens, temperature }: RolloutSettings,
  context: StepContext,
): Promise<Rollout[]> {
  const { tokenizer, contextLength } = await context.model('policy');
  const replies = prompts.flatMap(({ problem, group, context: ids }) => {
    if (problem.completion === undefined) return [];
    const tokens = replyIds(tokenizer, problem.prompt, problem.completionMessages ?? problem.completion);
    const text = replyText(tokenizer, ids, { tokens, finish: 'stop' });
    const fits = tokens.length <= Math.min(maxTokens, contextLength - ids.length);
    return fits ? { problem, group, sample, context: ids, tokens, text, finish: 'stop' as const } : [];
  });
  context.log('references', replies.length / prompts.length);
  return adopted(replies, temperature, context);
}
