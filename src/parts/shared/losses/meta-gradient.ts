// Would held-out performance gain if weight moved from the other losses to this one? Answered from three gradient norms.
import type { Problem } from '../../../data/types.js';
import { completionText } from '../../../model/completion-text.js';
import type { ModelHandle } from '../../../model/types.js';
import { mean } from '../../../util/numbers.js';
import type { RolloutSettings } from '../../common.js';
import type { LossContext, Summand } from '../../seams.js';
import { slotsOf } from '../generation/slots.js';
import { asSampled, combine, readoutFor } from './combine.js';
import { weightedLikelihood } from './objectives.js';

/** A loss whose gradient is minus the policy gradient of accuracy on these problems, against each group's mean. */
export async function inaccuracy(
  problems: readonly Problem[],
  settings: RolloutSettings,
  seed: number,
  context: LossContext,
): Promise<Summand> {
  const policy = await context.model('policy');
  const { tokenizer, contextLength } = policy;
  const requests = problems.flatMap((problem, group) => {
    const ids = tokenizer.encodePrompt(problem.prompt);
    const maxTokens = Math.min(settings.max_tokens, contextLength - ids.length);
    if (ids.length > settings.max_prompt_tokens || maxTokens < 1) return [];
    return slotsOf({ problem, group, context: ids }, settings.group, seed, 'held out', context.step, group).map(
      (slot) => ({ ...slot, maxTokens }),
    );
  });
  const { temperature, stop: stops } = settings;
  const completions = await policy.generate(requests, { temperature, topK: 0, topP: 1, stops });
  const right = requests.map(({ problem, context: ids }, at) =>
    Number(context.task.check!(completionText(tokenizer, ids, completions[at]!), problem, 'strict').correct),
  );
  const weights = completions.map(({ tokens }, at) => {
    const first = at - (at % settings.group);
    const advantage = right[at]! - mean(right.slice(first, first + settings.group));
    return tokens.map(() => advantage / completions.length);
  });
  return {
    examples: requests.map(({ context: ids, group }, at) => ({ context: ids, group, tokens: completions[at]!.tokens })),
    term: { touches: (index) => weights[index]![0] !== 0, objective: weightedLikelihood(weights) },
    factor: 1,
  };
}

/** The dot product and the cosine of two sums' gradients. Both are 0 where either gradient is 0 or not finite. */
export async function alignment(
  policy: ModelHandle,
  first: readonly Summand[],
  second: readonly Summand[],
  temperature: number,
): Promise<{ dot: number; cosine: number }> {
  async function normOf(summands: readonly Summand[]): Promise<number> {
    const { sequences, objective } = combine(summands);
    const readout = readoutFor(summands, temperature, policy.tokenizer.size);
    return sequences.length === 0
      ? 0
      : (await policy.measureGradient(sequences.map(asSampled), objective, readout)).gradNorm;
  }
  const a = await normOf(first);
  const b = a > 0 ? await normOf(second) : 0;
  if (!(a * b > 0 && Number.isFinite(a * b))) return { dot: 0, cosine: 0 };
  // At equal lengths, neither gradient is lost in the other's rounding.
  const both = await normOf([...scaled(first, b / a), ...second]);
  const cosine = (both / b) ** 2 / 2 - 1;
  return { dot: a * b * cosine, cosine };
}

export const scaled = (summands: readonly Summand[], by: number): Summand[] =>
  summands.map((summand) => ({ ...summand, factor: by * summand.factor }));
