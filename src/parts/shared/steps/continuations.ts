// Monte Carlo continuations: what a model makes of a completion when it takes over after some of the completion's tokens.
import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import type { ModelHandle } from '../../../model/types.js';
import { mean } from '../../../util/numbers.js';
import { deriveSeed } from '../../../util/random.js';
import { Count, Options } from '../../options.js';
import type { Rollout, Slot } from '../../seams.js';
import { givenPrefix, sampleRollouts } from '../generation/sample.js';
import type { SampleSettings } from '../generation/sample.js';
import { slotsOf } from '../generation/slots.js';
import { AnswerForcer, cueOption } from '../rewards/forced-answer.js';
import type { Trace } from '../rewards/forced-answer.js';

export const forcedOption = Options(
  {
    cue: cueOption,
    max_tokens: Count(10, 'The longest answer after the cue.'),
  },
  { description: 'Ends the reasoning there and gives the answer cue, so that the model must answer at once.' },
);

/** The first `kept` tokens of a completion. */
export interface Cut {
  reply: Trace;
  kept: number;
}

export interface Continuing {
  task: Task;
  /** Continuations of each cut. */
  count: number;
  /** With a cut's problem and tokens, it decides the random draws. */
  seed: number;
  /** `max_tokens` limits a whole completion, with the tokens that it keeps. */
  settings: SampleSettings;
  /** Gives the answer cue at once, and then allows `maxTokens`. Otherwise the model goes on as it likes. */
  forced?: { cue?: string; maxTokens: number };
  signal?: AbortSignal;
}

/**
 * [cut][count]: whole completions, whose `written` marks the new tokens. Cuts that hold the same tokens share their
 * continuations, and one that leaves no room in the context has none.
 */
export async function continueCuts(
  model: ModelHandle,
  cuts: readonly Cut[],
  { task, count, seed, settings, forced, signal }: Continuing,
): Promise<Rollout[][]> {
  const forcer = new AnswerForcer(model, task, { cue: forced?.cue });
  const slots: Slot[] = [];
  const firstSlots = new Map<number, number>();
  const starts = cuts.map(({ reply, kept }) => {
    const { problem, context } = reply;
    const lead = forced ? model.tokenizer.encodeFollowing(forcer.leadAfter(reply, kept)) : [];
    const prefix = givenPrefix([...reply.tokens.slice(0, kept), ...lead]);
    if (context.length + prefix.tokens.length >= model.contextLength) return undefined;
    const key = [...context, -1, ...prefix.tokens].reduce(
      (hash, token) => deriveSeed(hash, token),
      deriveSeed(seed, problem.dataset ?? '', problem.id),
    );
    if (!firstSlots.has(key)) {
      firstSlots.set(key, slots.length);
      const maxTokens = forced && prefix.tokens.length + forced.maxTokens;
      slots.push(...slotsOf({ problem, context, prefix, maxTokens, group: 0 }, count, key));
    }
    return firstSlots.get(key);
  });
  const completions = await sampleRollouts(model, slots, { ...settings, ignore_stop: false }, { step: 0, signal });
  return starts.map((start) => (start === undefined ? [] : completions.slice(start, start + count)));
}

/** By the task's checker. Null where it has none, or there are no completions. */
export function shareRight(task: Task, completions: readonly Pick<Rollout, 'text' | 'problem'>[]): number | null {
  const verdicts = completions.flatMap(
    ({ text, problem }) => taskOf(task, problem).check?.(text, problem, 'strict') ?? [],
  );
  return verdicts.length === 0 || verdicts[0]!.missing ? null : mean(verdicts.map(({ correct }) => Number(correct)));
}

/** For each cut, the share of its continuations that end in the right answer. */
export async function monteCarloValues(
  model: ModelHandle,
  cuts: readonly Cut[],
  options: Continuing,
): Promise<(number | null)[]> {
  return (await continueCuts(model, cuts, options)).map((completions) => shareRight(options.task, completions));
}
