// From sampled ids to the text that rewards, checkers and judges read.
import type { Generation, Tokenizer } from './types.js';

type Ended = Pick<Generation, 'finish' | 'surplus'> & { tokens: readonly number[] };

/** The sampled ids, without a stop id. A completion that a stop string ended has none. */
export const spokenTokens = ({ stopIds }: Tokenizer, { tokens, finish }: Ended): readonly number[] =>
  finish === 'stop' && stopIds.includes(tokens.at(-1)!) ? tokens.slice(0, -1) : tokens;

/** A tag with text after it opens a thought where it begins a line or a turn. Elsewhere it is only spoken of. */
const BEFORE_THOUGHT = /(^|[\n>\]]|assistant:) *$/i;

function findOpening(tokenizer: Tokenizer, context: readonly number[]): string {
  const lastTurns = tokenizer.decode(context.slice(context.findLastIndex((id) => tokenizer.stopIds.includes(id)) + 1));
  const at = lastTurns.lastIndexOf('<think>');
  if (at < 0) return '';
  const thought = lastTurns.slice(at + '<think>'.length);
  if (['</think>', ...tokenizer.specialTexts].some((mark) => thought.includes(mark))) return '';
  const isOpening = thought.trim() === '' || BEFORE_THOUGHT.test(lastTurns.slice(0, at));
  return isOpening ? `<think>${/^\s*/.exec(thought)![0]}` : '';
}

/** The completions of a group share their context. */
const openings = new WeakMap<readonly number[], string>();

/**
 * The completion with its special tokens, but for stop ids and padding, as far as a stop string lets it go. It starts with
 * any `<think>` that the prompt left open, without what the prompt has thought since.
 */
export function completionText(tokenizer: Tokenizer, context: readonly number[], completion: Ended): string {
  if (!openings.has(context)) openings.set(context, findOpening(tokenizer, context));
  const spelled = tokenizer.decode(spokenTokens(tokenizer, completion));
  return openings.get(context)! + spelled.slice(0, Math.max(0, spelled.length - (completion.surplus ?? 0)));
}

/** Where, in a completion's `text`, what its ids spell begins. The text may have an opening before that, and end sooner. */
export function startOfSpelled(text: string, spelled: string): number {
  const latest = text.endsWith(spelled) ? -1 : /^(<think>\s*)?/.exec(text)![0].length;
  for (let start = 0; start <= latest; start++) if (spelled.startsWith(text.slice(start))) return start;
  return text.length - spelled.length;
}
