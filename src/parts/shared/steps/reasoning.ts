// Tells a completion's reasoning from its final answer. A forced answer after the answer would only read that answer back.
import type { Static, TObject } from '@sinclair/typebox';
import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import type { Tokenizer } from '../../../model/types.js';
import { range } from '../../../util/collections.js';
import { Count } from '../../options.js';
import type { DetailedScore, StepEnd } from '../../scores.js';
import { findCue } from '../rewards/forced-answer.js';
import type { Sampled } from '../rewards/training.js';
import { Positions } from './positions.js';
import type { Reply } from './positions.js';
import { splitOptions, StepSplitter } from './split.js';

export const reasoningOptions = {
  ...splitOptions,
  max_steps: Count(32, 'Reasoning with more steps has them joined evenly into this many.'),
};

/** A sentence goes on across the line breaks after a colon, and after the opening of displayed maths. */
function withoutLeadIn(before: string): string {
  const inDollars = before.split('$$').length % 2 === 0;
  const bare = before.trimEnd();
  const outside = bare.endsWith('\\[') || (inDollars && bare.endsWith('$$')) ? bare.slice(0, -2) : before;
  return outside.trimEnd().endsWith(':') ? outside.trimEnd() : outside;
}

/** Where the answer begins: at the end of a `<think>` block, or else with the sentence that holds the last cue. */
export function answerStart(text: string, cue: string): number {
  const closed = text.lastIndexOf('</think>');
  if (closed >= 0) return closed;
  const found = text.includes('<think>') ? undefined : findCue(text, cue);
  if (!found) return text.length;
  const ending = [...withoutLeadIn(text.slice(0, found.start)).matchAll(/\n|[.!?](?= )/g)].at(-1);
  return ending ? ending.index + 1 : 0;
}

export class ReasoningSplitter {
  private readonly splitter: StepSplitter;

  /** `cue` stands in for the task's. */
  constructor(
    private readonly settings: Static<TObject<typeof reasoningOptions>>,
    private readonly cue?: string,
  ) {
    this.splitter = new StepSplitter(settings);
  }

  /** Where each step of the reasoning ends. None where the completion answers at once. */
  ends(rollout: Sampled, task: Task, tokenizer: Tokenizer): Required<StepEnd>[] {
    const last = reasoningEnd(rollout, task, tokenizer, this.cue);
    if (last.tokens === 0) return [];
    const earlier = this.splitter.steps(rollout, task, tokenizer).filter(({ tokens }) => tokens! < last.tokens);
    const ends = [...earlier.map(({ characters, tokens }) => ({ characters, tokens: tokens! })), last];
    return chunkEnds(ends.length, this.settings.max_steps).map((count) => ends[count - 1]!);
  }
}

export function reasoningEnd(
  rollout: Reply & Pick<Sampled, 'problem'>,
  task: Task,
  tokenizer: Tokenizer,
  cue = taskOf(task, rollout.problem).answerCue,
): Required<StepEnd> {
  const characters = answerStart(rollout.text, cue);
  return { characters, tokens: new Positions(rollout, tokenizer).tokensBefore(characters) };
}

/** Where each of at most `most` equal chunks of `length` tokens ends. */
export function chunkEnds(length: number, most: number): number[] {
  const count = Math.min(most, length);
  return range(count).map((chunk) => Math.ceil(((chunk + 1) * length) / count));
}

/** Finds in the text the ends of steps that were cut by tokens. */
export function endsAt(rollout: Reply, places: readonly number[], tokenizer: Tokenizer): Required<StepEnd>[] {
  const positions = new Positions(rollout, tokenizer);
  return places.map((tokens) => ({ tokens, characters: positions.charactersIn(tokens) }));
}

/** `values` has one for the bare prompt, then one for each of `ends`. What follows the reasoning is a step with none. */
export function stepSignal(
  { text, tokens }: Sampled,
  ends: readonly Required<StepEnd>[],
  [before, ...values]: readonly (number | null)[],
): Pick<DetailedScore, 'steps' | 'before'> {
  const steps = ends.map((end, step) => ({ ...end, value: values[step] ?? null }));
  if (ends.at(-1)?.tokens !== tokens.length)
    steps.push({ characters: text.length, tokens: tokens.length, value: null });
  return { steps, before: before ?? undefined };
}
