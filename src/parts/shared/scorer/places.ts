// Where a scorer is read for a completion: after the completion, after each step or after each token.
import type { Task } from '../../../data/types.js';
import type { Tokenizer } from '../../../model/types.js';
import { range } from '../../../util/collections.js';
import type { Completion, StepEnd } from '../../scores.js';
import { Positions } from '../steps/positions.js';
import type { StepSplitter } from '../steps/split.js';
import { encodeReply, encodeSteps } from './encode.js';
import type { Encoded, Reader } from './encode.js';

export type Grain = 'reply' | 'step' | 'token';

export interface Cutting {
  per: Grain;
  splitter: StepSplitter;
  task?: Task;
  /** The policy's, in training. */
  tokenizer?: Tokenizer;
}

/** `places` has one for each of `ends`. A reward model's has one more in front: the end of the prompt. */
export interface Placed extends Encoded {
  ends: StepEnd[];
}

/** How many characters the first 1, 2, ... ids spell. */
const spelledBy = (tokenizer: Tokenizer, ids: readonly number[]): number[] =>
  ids.map((_, at) => tokenizer.decode(ids.slice(0, at + 1)).length);

function tokenEnds(completion: Completion, policy: Tokenizer): StepEnd[] {
  const tokens = completion.tokens!;
  const positions = new Positions({ ...completion, tokens }, policy);
  return tokens.map((_, at) => ({
    characters: Math.min(completion.text.length, positions.charactersIn(at + 1)),
    tokens: at + 1,
  }));
}

/** For each of the scorer's ids that spell the text, where it ends there. */
function ownEnds({ tokenizer }: Reader, { tokens }: Encoded, text: string): number[] {
  const ids = tokens.slice(0, -1);
  const lead = Math.max(0, tokenizer.decode(ids).indexOf(text));
  const ends = spelledBy(tokenizer, ids).map((count) => Math.max(0, count - lead));
  const last = ends.findIndex((count) => count >= text.length);
  return last < 0 ? ends : ends.slice(0, last + 1);
}

export function placeScores(reader: Reader, completion: Completion, cutting: Cutting): Placed {
  const { per, splitter, task, tokenizer } = cutting;
  const { problem, text, tokens } = completion;
  const cut = () => splitter.steps(completion, task, tokenizer);
  const bare = ({ characters, tokens: count }: StepEnd): StepEnd => ({ characters, ...(count && { tokens: count }) });
  if (reader.scorer.kind === 'prm') {
    const steps = cut();
    const texts = steps.map((step) => step.text);
    return { ...encodeSteps(reader, problem, texts), ends: steps.map(bare) };
  }

  const encoded = encodeReply(reader, problem, text);
  const last = encoded.places[0]!;
  if (per === 'reply') return { ...encoded, places: [0, last], ends: [{ characters: text.length }] };
  const sampled = tokens !== undefined && tokenizer !== undefined;
  const sameIds =
    sampled && tokens.length <= last + 1 && range(tokens.length - 1).every((at) => tokens[at] === encoded.tokens[at]);
  const own = sameIds ? [] : ownEnds(reader, encoded, text);
  const ends: StepEnd[] =
    per === 'step'
      ? cut().map(bare)
      : sampled
        ? tokenEnds(completion, tokenizer)
        : [...own.slice(0, -1), text.length].map((characters) => ({ characters }));
  // With other ids, a score appears at the sampled token that completes the scorer's.
  const placeOf = (end: StepEnd): number =>
    sameIds ? end.tokens! : own.findLastIndex((at) => at <= end.characters) + 1;
  return { ...encoded, places: [0, ...ends.slice(0, -1).map(placeOf), last], ends };
}
