// From an answer's text to the things it could mean: `100,200` is one number or two, and `(B) 12` a choice or a value.
import { parse } from './parse.js';
import { betweenBounds, rephrase, withWorking } from './rephrase.js';
import { TEXT_START, tidy } from './tidy.js';
import { cutShort, notMaths } from './tokens.js';
import { number, EMPTY_SET, REALS, type Tree } from './tree.js';
import { splitUnit } from './units.js';
import { factorsIn, numberInWords, QUALIFIER } from './words.js';

export const MAX_ANSWER_LENGTH = 1000;

export interface Reading {
  tree: Tree;
  /** The known units that were taken off, sorted; empty for none. */
  units: string;
}

export interface Answer {
  /** Without typography or needless spaces. Answers with the same spelling are the same. */
  spelling: string;
  /** Likeliest first. Empty when the text is not maths. */
  readings: Reading[];
  /** The text ends inside a formula. */
  isCutShort: boolean;
}

const GROUPED_NUMBER = /(?<![\d.]|\d,)(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?!,?\d)/g;
const SPACED_NUMBER = /(?<=^|[-=(] ?|, )[1-9]\d{0,2}(?:[ '’]\d{3})+(?! ?\d)/g;
/** The close of `πk, where k is an integer`. */
const INTEGER_PARAMETER =
  /(?:, ?|,? ‹?(?:for|where)(?: any| all| some)? )(?:[a-z] ?∈ ?ℤ|[a-z] ‹?is an?y? integer|integers? [a-z])$/;
const NO_SOLUTIONS = /^(?:there (?:is|are) )?no (?:real )?solutions?(?: exists?)?$|^(?:the )?empty set$/i;
const EVERY_REAL = /^all (?:the )?real(?:s| numbers)(?: [a-z])?$/i;

const unmarked = (text: string): string => text.replaceAll(TEXT_START, '').replace(/ +/g, ' ').trim();

function bracketDepth(text: string, end: number): number {
  let depth = 0;
  for (let index = 0; index < end; index++) {
    if ('([⦃'.includes(text[index]!)) depth++;
    else if (')]⦄'.includes(text[index]!)) depth--;
  }
  return depth;
}

/** In `(2,251,252)` the commas separate items; in `(1,000, 2,000)` only those before a space do. */
function joinThousands(text: string): string {
  const spacesItems = text.includes(', ');
  return text
    .replace(GROUPED_NUMBER, (digits, at: number) =>
      spacesItems || bracketDepth(text, at) === 0 ? digits.replaceAll(',', '') : digits,
    )
    .replace(SPACED_NUMBER, (digits) => digits.replace(/\D/g, ''));
}

/** Which trailing letters to take for a unit. */
type UnitRule = 'words' | 'words and letters' | 'none';

function readMaths(text: string, rule: UnitRule): Reading {
  const measures = text
    .split(',')
    .map((part) => (rule === 'none' ? { value: part, unit: null } : splitUnit(part.trim(), rule !== 'words')));
  const source = measures
    .map(({ value }) => value)
    .join(',')
    .replaceAll(TEXT_START, '')
    .replace(/(?<![\d./^])(\d+) (\d+)\/(\d+)(?![\d.])/g, '$1\\frac{$2}{$3}')
    // A derivative is opaque: its two d's must not cancel.
    .replace(
      /\\frac ?\{ ?d ?(\^\{?\d\}?)? ?([a-zA-Zα-ω](?:_\{?\w\}?)?) ?\} ?\{ ?d ?([a-z])(?:\^\{?\d\}?)? ?\}/g,
      'd_{$1 $2/$3}',
    );
  const units = new Set(measures.flatMap(({ unit }) => unit ?? []));
  return { tree: parse(source), units: [...units].sort().join() };
}

function readWords(text: string): Tree | null {
  if (NO_SOLUTIONS.test(text)) return EMPTY_SET;
  if (EVERY_REAL.test(text)) return REALS;
  const value = numberInWords(text.toLowerCase());
  return value === null ? null : number(String(value));
}

/** `(B) 12` and `B. 12` give the letter and the rest, unless the rest names another choice. */
function splitChoice(text: string): [string, string] | null {
  const match = /^(?:(?:option|choice) )?(?:\( ?([A-J]) ?\)|([A-J])(?:[).:](?= )|\)?$))[.:]? ?(.*)$/i.exec(text);
  if (!match) return null;
  const [, bracketed, bare, rest = ''] = match;
  const letter = bracketed ?? bare!;
  if (letter !== letter.toUpperCase() && (rest || bare)) return null;
  return /\b[A-J]\b/.test(rest) || /\b(?:or|and)\b/.test(rest) || /^(?:is )?(?:not|wrong|incorrect)\b/.test(rest)
    ? null
    : [letter.toUpperCase(), rest];
}

function spell(text: string): string {
  return text
    .replace(/[A-Za-z][a-z]+|[A-Z]{3,}/g, (word, at: number) => (text[at - 1] === '\\' ? word : word.toLowerCase()))
    .replace(/^(?:the|an?) (?=[a-z]{3})/i, '')
    .replace(/\{(\w)\}/g, ' $1 ')
    .replace(/ +/g, ' ')
    .replace(/(?<!\d) | (?!\d)/g, '');
}

/** A gold's `6 m` is taken to be a product; a completion's may also be six metres. */
export function readAnswer(written: string, role: 'gold' | 'reply'): Answer {
  if (/^\d{1,30}$/.test(written))
    return { spelling: written, readings: [{ tree: number(written), units: '' }], isCutShort: false };
  const tidied = tidy(written);
  const plain = unmarked(tidied);
  const answer: Answer = { spelling: spell(plain), readings: [], isCutShort: false };
  const fromWords = readWords(plain);
  if (fromWords)
    return {
      ...answer,
      readings: [{ tree: fromWords, units: '' }],
    };
  // A single word: `east` is not `seat`, and the order of the vertices in `ABC` matters.
  if (/^[a-z]{3,}$/i.test(plain)) return answer;

  const choice = splitChoice(plain);
  if (choice) answer.readings.push({ tree: { kind: 'symbol', name: choice[0] }, units: '' });
  const stated = rephrase(choice ? choice[1] : tidied);
  const listed = stated.replace(INTEGER_PARAMETER, '').replace(/,? ?‹?\b(?:or|and)\b ?|;/gi, ', ');
  const joined = joinThousands(listed);
  const variants: [string, UnitRule][] = [[joined, 'words']];
  const between = betweenBounds(stated);
  if (between) variants.unshift([between, 'none']);
  // `2mg` is also a weight in mechanics.
  if (/[a-zA-Z]{2}$/.test(joined) && !joined.includes(TEXT_START)) variants.push([joined, 'none']);
  if (role === 'reply' && / [a-zA-Z]\b/.test(joined)) variants.push([joined, 'words and letters']);
  if (joined !== listed && !/,0\d|\\\$/.test(written)) variants.push([listed, 'words']);
  const worked = role === 'reply' && withWorking(joined);
  if (worked) variants.push([worked, 'words']);
  // A gold's brackets name what the question counts in, so `3 (dozen)` is also 3.
  const [, count, name = ''] = (role === 'gold' && /^([\d.]+) \(([a-z -]+)\)$/.exec(joined)) || [];
  if (count && (factorsIn(name).startsWith('*') || QUALIFIER.test(name))) variants.push([count, 'none']);
  for (const [text, rule] of listed ? variants : []) {
    try {
      answer.readings.push(readMaths(text, rule));
    } catch (error) {
      if (error !== notMaths && error !== cutShort) throw error;
      answer.isCutShort ||= error === cutShort;
    }
  }
  return answer;
}
