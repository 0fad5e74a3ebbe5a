// Lets a user's function score steps: it is sent their texts, and its scores are then placed among the tokens.
import type { Problem } from '../../../data/types.js';
import type { Completion, DetailedScore, FunctionCompletion, Reward, RewardContext } from '../../seams.js';
import { withUsualColumns } from '../rewards/source.js';
import { optionalSplitOptions, optionalSplitter, samplingTokenizer, withValues } from '../steps/split.js';
import type { SplitSettings } from '../steps/split.js';

export const stepOptions = optionalSplitOptions(
  "Cuts each completion into steps and sends their texts, so that a score may hold `steps`. `task` cuts at the task's separator.",
);

/** A row's variables are the chat template's, and no part of a message. */
const withoutVariables = (prompt: Problem['prompt']): Problem['prompt'] =>
  Array.isArray(prompt) ? prompt.map((message) => ({ ...message, variables: undefined })) : prompt;

function asJson(
  completion: Completion & { written?: Uint8Array },
  context: RewardContext,
): Completion & { written?: number[]; trace: undefined } {
  const { prompt, paraphrase, ...rest } = withUsualColumns(completion.problem, context);
  const problem = { ...rest, prompt: withoutVariables(prompt), paraphrase: paraphrase && withoutVariables(paraphrase) };
  // JSON would spell a typed array as a map of its indices. A rollout's trace is large, and the model's own affair.
  return { ...completion, problem, written: completion.written && [...completion.written], trace: undefined };
}

export function withSteps(
  settings: Partial<SplitSettings>,
  score: (completions: readonly FunctionCompletion[], context: RewardContext) => Promise<DetailedScore[]>,
): Reward['score'] {
  const splitter = optionalSplitter(settings);
  if (!splitter)
    return (completions, context) =>
      score(
        completions.map((one) => asJson(one, context)),
        context,
      );
  return async (completions, context) => {
    const tokenizer = await samplingTokenizer(context);
    const cut = completions.map((completion) => splitter.steps(completion, context.task, tokenizer));
    const sent = completions.map((completion, index) => ({
      ...asJson(completion, context),
      steps: cut[index]!.map(({ text }) => text),
    }));
    return (await score(sent, context)).map((own, index) => {
      const values = own.steps?.map(({ value }) => value);
      return values ? { ...own, steps: withValues(cut[index]!, values) } : own;
    });
  };
}
