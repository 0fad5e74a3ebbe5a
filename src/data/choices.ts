// The options of multiple-choice rows, and which of them a file's golds name.
import { letterAt, namedLetter, optionWithText } from '../grade/options.js';
import { isRecord } from '../util/collections.js';
import { deriveSeed } from '../util/random.js';
import { findColumn, parseCell, SCORED_OPTIONS, textOf, valueAt } from './names.js';
import { parsePython } from '../util/literal.js';
import { isMostly } from './stray.js';
import type { Values } from './types.js';

const FIRST_LABEL = /^\s*([([]?)([Aa])( ?[).:\]、．：])/;
const LABEL = /^\s*\(?([A-Za-z])\s*[).:]\s*/;
export const NAMED_FIRST_OPTIONS = ['optionA', 'choiceA', 'option1', 'choice1'];

/** pandas writes a list to CSV as Python prints it: ['red', "it's blue"]. */
export function parseList(cell: unknown): unknown {
  const value = parseCell(cell);
  return typeof value === 'string' && /^\s*\[\s*['"]/.test(value) ? parsePython(value) : value;
}

/** Options that stand in columns of their own: option_a, option_b..., choice1, choice2..., or A, B, C... */
function optionColumns(values: Values): unknown[] {
  const first = NAMED_FIRST_OPTIONS.find((name) => findColumn(values, name) !== undefined) ?? 'A';
  const nameAt = (at: number): string => first.slice(0, -1) + (first.endsWith('1') ? at + 1 : letterAt(at));
  const options: unknown[] = [];
  while (options.length < 26 && (valueAt(values, nameAt(options.length)) ?? '') !== '') {
    options.push(valueAt(values, nameAt(options.length)));
  }
  return options;
}

/** Files list the best first, so the order is a hash's. */
function scoredOptions(values: Values): [string, unknown][] {
  const scores = parseCell(valueAt(values, SCORED_OPTIONS));
  const rank = (text: string): number => deriveSeed(text, textOf(valueAt(values, 'input')) ?? '');
  return Object.entries(isRecord(scores) ? scores : {}).sort(([a], [b]) => rank(a) - rank(b));
}

/** The letters of the options with the highest score. */
export function bestScored(values: Values): string[] {
  const scores = scoredOptions(values).map(([, score]) => Number(score));
  return scores.flatMap((score, at) => (score === Math.max(...scores) ? letterAt(at) : []));
}

/** ARC labels the options of some rows 1 to 4, and their gold is then one of those labels. */
export function letterOfLabel(gold: string, cell: unknown): string | undefined {
  const options = parseCell(cell);
  const labels = Array.isArray(options) ? options.map((one) => valueAt(one, 'label')) : valueAt(options, 'label');
  const at = Array.isArray(labels) ? labels.indexOf(gold) : -1;
  return at < 0 ? undefined : letterAt(at);
}

/** "A) red B) blue", or MathQA's "a ) 38 , b ) 27": each label is the next letter, written as the first is. Without labels, one a line. */
function splitOptions(text: string): string[] {
  const [start, open, first, close] = FIRST_LABEL.exec(text) ?? [];
  if (!start) return text.split('\n').filter((line) => line.trim() !== '');
  const labelAt = (at: number): string =>
    `${open}${first === 'a' ? letterAt(at).toLowerCase() : letterAt(at)}${close}`.replace(/[()[\].]/g, '\\$&');
  const options = [text.slice(start.length)];
  while (options.length < 26) {
    const [rest, label] = [options.at(-1)!, labelAt(options.length)];
    // One at the start of a line comes before one in an option's text. Of "Vitamin B. B. Zinc", the second is the label.
    const next = new RegExp(`\\n\\s*${label}`).exec(rest) ?? new RegExp(`[\\s,;]${label}(?!\\s*${label})`).exec(rest);
    if (!next) break;
    options.splice(
      -1,
      1,
      rest
        .slice(0, next.index)
        .trimEnd()
        .replace(/[,;|]$/, ''),
      rest.slice(next.index + next[0].length),
    );
  }
  return options;
}

/** Text that only its line breaks would make into options. */
export const isBareLines = (cell: unknown): boolean =>
  typeof parseList(cell) === 'string' && !FIRST_LABEL.test(String(cell));

function optionsCell(values: Values, column?: string): unknown {
  if (column === undefined) return optionColumns(values);
  if (column === SCORED_OPTIONS) return scoredOptions(values).map(([text]) => text);
  const cell = parseList(valueAt(values, column));
  // NumPy wraps a long list over lines, so a list that could not be read is not cut there.
  return typeof cell === 'string' && !/^\s*\[[^]*\]\s*$/.test(cell) ? splitOptions(cell) : cell;
}

/** From `column`, or else from lettered columns. Undefined unless there are 2 to 26 options. */
export function choicesOf(values: Values, column?: string): string[] | undefined {
  const cell = optionsCell(values, column);
  const list = isRecord(cell) ? (cell.text ?? Object.values(cell)) : cell;
  if (!Array.isArray(list) || list.length < 2 || list.length > 26) return undefined;
  const texts = list.flatMap((item) => textOf(isRecord(item) ? item.text : item)?.trim() ?? []);
  if (texts.length < list.length) return undefined;
  const labelled = texts.every((text, at) => LABEL.exec(text)?.[1]?.toUpperCase() === letterAt(at));
  return labelled ? texts.map((text) => text.replace(LABEL, '')) : texts;
}

export function listChoices(choices: readonly string[]): string {
  return choices.map((text, at) => `${letterAt(at)}. ${text}`).join('\n');
}

/** Gives the letter of the option that a gold names, if it names one. */
export type GoldReader = (gold: string, choices: readonly string[]) => string | undefined;

const indexFrom =
  (first: number): GoldReader =>
  (gold, choices) => {
    const at = /^\d+(\.0+)?$/.test(gold) ? Number(gold) - first : -1;
    return at >= 0 && at < choices.length ? letterAt(at) : undefined;
  };

/** "2" may be an index or an option's text, so the whole file decides: the reading that fits most rows wins. */
export function goldReaderFor(rows: { gold: unknown; choices: readonly string[] }[]): GoldReader {
  const indices = [indexFrom(0), indexFrom(1)];
  const numeric = isMostly(rows, ({ gold }) => typeof gold === 'number');
  const readers = [namedLetter, ...(numeric ? [...indices, optionWithText] : [optionWithText, ...indices])];
  const fits = readers.map((read) => rows.filter((row) => read(textOf(row.gold)?.trim() ?? '', row.choices)).length);
  const best = readers[fits.indexOf(Math.max(...fits))]!;
  return (gold, choices) => best(gold, choices) ?? namedLetter(gold, choices) ?? optionWithText(gold, choices);
}
