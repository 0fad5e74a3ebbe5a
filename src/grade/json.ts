// Finds the JSON in a completion, and compares it with a gold answer field by field.
import { isRecord } from '../util/collections.js';
import { jsonIn } from '../util/json.js';
import { stripReasoning } from './final-answer.js';
import type { Extraction, Verdict } from './types.js';

/** A string ends with its line at the latest, so that a stray quote in prose swallows no more. */
const STRING = String.raw`"(?:[^"\\\n]|\\.)*"?`;
const LONG_INTEGER = new RegExp(String.raw`${STRING}|(?<![\d.eE+-])(-?\d{16,})(?![\d.eE])`, 'g');
const MOST_NAMED = 5;

/** The outermost stretches between matching brackets, in order. */
function bracketed(text: string): string[] {
  const [open, spans]: [number[], [number, number][]] = [[], []];
  const [outside, inside] = [/[[{]/g, new RegExp(String.raw`${STRING}|[[\]{}]`, 'g')];
  for (let at = 0; ;) {
    const pattern = open.length > 0 ? inside : outside;
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (!match) return spans.map((span) => text.slice(...span));
    at = pattern.lastIndex;
    if (/^[[{]/.test(match[0])) open.push(match.index);
    if (!/^[\]}]/.test(match[0])) continue;
    const start = open.pop()!;
    while ((spans.at(-1)?.[0] ?? -1) > start) spans.pop();
    spans.push([start, at]);
  }
}

/** The stretches of a completion that may be its JSON, likeliest first. With `alone`, nothing may stand around it but a fence. */
function candidates(completion: string, alone: boolean): string[] {
  const whole = [completion, /^```(?:json)?([^]*)```$/i.exec(completion)?.[1] ?? ''];
  if (alone) return whole;
  const fenced = completion.split('```').filter((_, index) => index % 2 === 1);
  // Prose has square brackets of its own, as in "see [1]".
  const spans = bracketed(completion).toSorted((a, b) => Number(a[0] === '{') - Number(b[0] === '{'));
  return [...whole, ...fenced.reverse().map((block) => block.replace(/^json/i, '')), ...spans.reverse()];
}

export function findJson(
  completion: string,
  alone: boolean,
  fits = (value: unknown) => value !== undefined,
): { text: string; value: unknown } | undefined {
  const text = candidates(completion.trim(), alone).find((one) => fits(jsonIn(one)));
  return text === undefined ? undefined : { text: text.trim(), value: jsonIn(text) };
}

/** Integers that a float64 would round stay as text, so that two long ids never pass for one. */
const parseExactly = (json: string): unknown =>
  jsonIn(json.replace(LONG_INTEGER, (token, digits?: string) => (digits ? `"${digits}"` : token)));

export const NO_JSON_GOLD = 'the answer is no JSON object or list';

/** Undefined for anything but an object or a list. */
export function jsonGoldOf(gold: string): object | undefined {
  const value = parseExactly(findJson(gold, true)?.text ?? '');
  return typeof value === 'object' && value !== null ? value : undefined;
}

function loosely(value: unknown): unknown {
  if (typeof value !== 'string') return value ?? null;
  const text = value.trim().replace(/\s+/g, ' ').toLowerCase();
  const unquoted = parseExactly(text);
  return ['number', 'boolean'].includes(typeof unquoted) ? unquoted : text;
}

const own = (value: unknown, key: string): unknown =>
  isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
const keysBeyond = (given: unknown, gold: object): string[] =>
  Object.keys(isRecord(given) ? given : {}).filter((key) => !Object.hasOwn(gold, key));

function isSame(given: unknown, gold: unknown, loose: boolean): boolean {
  if (Array.isArray(gold))
    return Array.isArray(given) && given.length === gold.length && gold.every((v, at) => isSame(given[at], v, loose));
  if (!isRecord(gold)) return loose ? loosely(given) === loosely(gold) : given === gold;
  if (!isRecord(given) || (!loose && keysBeyond(given, gold).length > 0)) return false;
  return Object.entries(gold).every(([key, value]) => isSame(own(given, key), value, loose));
}

export interface JsonVerdict extends Verdict {
  /** One for each field of the gold, named as `address.city`. A list is one field. */
  checks: NonNullable<Verdict['checks']>;
  /** The fields that the gold lacks. The lenient reading has none. */
  extra: string[];
}

/** Key order and spacing never count. `lenient` also forgives letter case, quoted numbers, extra fields and a null left out. */
export function gradeJson(completion: string, gold: string, extraction: Extraction): JsonVerdict {
  const [wanted, loose] = [jsonGoldOf(gold), extraction === 'lenient'];
  const [checks, extra]: [JsonVerdict['checks'], string[]] = [[], []];
  if (!wanted) return { correct: false, extracted: null, reason: NO_JSON_GOLD, missing: true, checks, extra };
  const visible = stripReasoning(completion);
  const found = findJson(visible ?? '', false, Array.isArray(wanted) ? Array.isArray : isRecord);
  const compare = (given: unknown, value: unknown, path: string[]): void => {
    const name = (...more: string[]): string => [...path, ...more].join('.') || 'the value';
    if (!isRecord(value) || Object.keys(value).length === 0)
      return void checks.push({ name: name(), passed: found !== undefined && isSame(given, value, loose) });
    for (const [key, inner] of Object.entries(value)) compare(own(given, key), inner, [...path, key]);
    if (!loose) for (const key of keysBeyond(given, value)) extra.push(name(key));
  };
  compare(found && parseExactly(found.text), wanted, []);

  const wrong = checks.flatMap(({ name, passed }) => (passed ? [] : name));
  const listed = (words: string, names: string[]): string[] =>
    names.length > 0 ? [`${words} ${names.slice(0, MOST_NAMED).join(', ')}`] : [];
  const faults = found
    ? [...listed('differs in', wrong), ...listed('adds', extra)]
    : [
        visible === null
          ? 'the reasoning was never closed'
          : `holds no JSON ${Array.isArray(wanted) ? 'list' : 'object'}`,
      ];
  const reason = faults.join('; ') || 'every field matches';
  return { correct: faults.length === 0, extracted: found?.text ?? null, reason, checks, extra };
}
