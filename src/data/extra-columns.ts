// Whether a column named `system`, `history`, `tools` or `options` is a part of the prompt, or only shares the name.
// `isChatFile`: the rows are chats, Alpaca's instructions or pairs, whose makers use these names in that sense.
import { namedLetter, optionWithText } from '../grade/options.js';
import { isChat, isExchange } from './chat.js';
import { goldReaderFor } from './choices.js';
import { textOf } from './names.js';
import { isCommon, isMostly } from './stray.js';
import { functionIn, listIn } from './tools.js';

const SENTENCE =
  /[?!。？！]|\s\S+[.:](\s|$)|^\s*((you|your|please|always|be|act|answer|reply|respond|solve|think|what|how)\s|你|请)/i;
const LONGEST_LABEL = 60;
/** Such as "gpt-4", "Gefäße", "数学" and "Solar system". */
const BARE_LABEL = /^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\d_./:-]*$|^\S{1,4}$|^\S+ system$/iu;

const isSentence = (text: string): boolean => text.length > LONGEST_LABEL || SENTENCE.test(text);

export const isInstruction = (cell: unknown, isChatFile: boolean): boolean =>
  typeof cell === 'string' && (isSentence(cell) || (isChatFile && !BARE_LABEL.test(cell.trim())));

/** A chat list, or Alpaca's pairs of a question and its completion. A log has pairs too: a date and an event. */
export function isHistory(cell: unknown, isChatFile: boolean): boolean {
  const turns = listIn(cell);
  const isSpoken = ([asked, said]: [string, string]): boolean =>
    isSentence(asked) || (/\p{L}{2}/u.test(asked) && (isChatFile || isSentence(said)));
  return isChat(turns) || turns.filter(isExchange).some(isSpoken);
}

export const holdsTools = (cell: unknown, isChatFile: boolean): boolean =>
  listIn(cell).some((item) => {
    const tool = functionIn(item);
    const hasSchema = tool?.parameters ?? tool?.input_schema ?? tool?.inputSchema;
    return tool && (isChatFile || hasSchema || /"type":\s*"function"/.test(textOf(item) ?? JSON.stringify(item)));
  });

/** Lines with no labels are options where the golds name them, or, without golds, where they differ from row to row. */
export function areLinesOptions(rows: { gold: unknown; choices: readonly string[] }[]): boolean {
  const golds = rows.map(({ gold, choices }) => ({ gold: textOf([gold].flat()[0])?.trim() ?? '', choices }));
  if (golds.every(({ gold }) => gold === ''))
    return new Set(rows.map(({ choices }) => choices.join())).size > Math.max(1, 0.9 * rows.length);
  if (isMostly(golds, ({ gold, choices }) => namedLetter(gold, choices) ?? optionWithText(gold, choices))) return true;
  // A small number is an index only if nearly all are.
  const read = goldReaderFor(golds);
  return golds.length > 2 && !isCommon(golds, ({ gold, choices }) => !read(gold, choices), 0.1);
}
