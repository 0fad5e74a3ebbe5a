// A row's chosen and rejected completions, in TRL's forms: text or chat lists, with the prompt apart or repeated in both.
import { asMessages } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { UserError } from '../util/errors.js';
import { chatIn, finalText, isPlain, toMessages } from './chat.js';
import { textOf, valueAt } from './names.js';
import type { Problem, Values } from './types.js';

export interface PairColumns {
  chosen: string;
  rejected: string;
}

type PairedPrompt = Pick<Problem, 'prompt' | 'preference'>;

function readSide(values: Values, column: string): string | Message[] | undefined {
  const cell = valueAt(values, column);
  const chat = chatIn(cell);
  return chat ? toMessages(chat) : textOf(cell);
}

const sameMessage = (a: Message, b?: Message): boolean => JSON.stringify(a) === JSON.stringify(b);

/** The two part at a turn of the assistant's, and each may go on for several. */
function splitChats(chosen: Message[], rejected: Message[], given: Problem['prompt']): PairedPrompt {
  const parting = chosen.findIndex((turn, at) => !sameMessage(turn, rejected[at]));
  const shared = chosen.slice(0, parting);
  const messages = { chosen: chosen.slice(parting), rejected: rejected.slice(parting) };
  const sides = Object.values(messages);
  if (parting < 0 || sides.some((side) => side[0]?.role !== 'assistant')) return { prompt: given };
  const texts = { chosen: finalText(messages.chosen)!, rejected: finalText(messages.rejected)! };
  const preference = sides.every(isPlain) ? texts : { ...texts, messages };
  if (shared.length === 0) return { prompt: given, preference };
  // UltraFeedback and its like give the prompt twice: as a column, and at the start of both chats.
  const before = asMessages(given);
  const asked = before.findLast(({ role }) => role === 'user');
  const repeats = !asked?.content || shared.some((turn) => sameMessage(turn, asked));
  const continues = !repeats && (typeof given !== 'string' || shared[0]!.role === 'assistant');
  return { prompt: continues ? [...before, ...shared] : shared, preference };
}

/** The prompt is what both begin with, up to the last whole word, so that each completion keeps its usual tokens. */
function splitTexts(chosen: string, rejected: string): PairedPrompt {
  let shared = 0;
  while (shared < chosen.length && chosen[shared] === rejected[shared]) shared++;
  const endsWord = [chosen, rejected].every((text) => /^\s?$/.test(text.charAt(shared)));
  let end = shared;
  while (!endsWord && end > 0 && !/\s/.test(chosen[end - 1]!)) end--;
  // A script that has no spaces is cut where the two differ, though not inside a character.
  const prompt = chosen.slice(0, end).trimEnd() || chosen.slice(0, shared).replace(/[\ud800-\udbff]$/, '');
  return {
    prompt,
    preference: { chosen: chosen.slice(prompt.length), rejected: rejected.slice(prompt.length), continuesPrompt: true },
  };
}

function split(chosen: string | Message[], rejected: string | Message[], given: Problem['prompt']): PairedPrompt {
  if (typeof chosen === 'string' && typeof rejected === 'string')
    return { prompt: given, preference: { chosen, rejected } };
  return splitChats([...asMessages(chosen, 'assistant')], [...asMessages(rejected, 'assistant')], given);
}

/**
 * `given` is the prompt of the row's own columns, if the file has such. A row with that prompt but no usable pair
 * still serves other kinds of stage, so it only lacks a `preference`. `closing` is the chosen completion, where that closes the
 * prompt's own conversation.
 */
export function readPair(
  values: Values,
  columns: PairColumns,
  given?: Problem['prompt'],
  closing?: Message[],
): PairedPrompt {
  const rejected = readSide(values, columns.rejected);
  const isWhole = typeof rejected === 'object' && rejected[0]!.role !== 'assistant';
  const chosen = closing && !isWhole ? closing : readSide(values, columns.chosen);
  const names = `"${columns.chosen}" and "${columns.rejected}"`;
  if (!chosen || !rejected || JSON.stringify(chosen) === JSON.stringify(rejected)) {
    if (given === undefined) throw new UserError(`${names} are the same, or one is empty`);
    return { prompt: given };
  }
  if (given === undefined && typeof chosen === 'string' && typeof rejected === 'string')
    return splitTexts(chosen, rejected);
  const paired = split(chosen, rejected, given ?? '');
  if (given === undefined && !paired.preference)
    throw new UserError(`${names} must be chats that are the same up to a turn of the assistant's`);
  return paired;
}
