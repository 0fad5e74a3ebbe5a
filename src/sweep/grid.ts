// `--grid key.path=a,b`: the settings to try, and a short label for each.
import { conceal } from '../recipe/secrets.js';
import { UserError } from '../util/errors.js';

/** One value of one key. */
export interface Setting {
  /** As `--set` takes it. */
  override: string;
  /** Fit for a run's name, such as `lr=1e-5`. */
  label: string;
  /** The flag that it came from. */
  flag: string;
}

const LONGEST_VALUE_LABEL = 32;
// These say little without the key above them.
const VAGUE_KEYS = /^(\d+|type|source|weight|name|low|high)$/;

/** Splits at the commas that are outside brackets and YAML's quotes. */
export function splitValues(text: string): string[] {
  const values = [''];
  let depth = 0;
  // A quote opens only where a value starts, so an apostrophe inside a word is plain text.
  for (const [token] of text.matchAll(/(?<=^|[,[{:]\s*)(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|./gs)) {
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    if (token === ',' && depth <= 0) values.push('');
    else values[values.length - 1] += token;
  }
  return values.map((value) => value.trim());
}

function parseAxis(text: string): { key: string; values: string[]; flag: string } {
  const flag = `--grid ${text}`;
  const refuse = (problem: string): UserError => new UserError(problem, { file: flag });
  const [, key, list] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw refuse('write it as key.path=a,b, such as train.lr=1e-5,3e-5.');
  if (key === 'seed') throw refuse(`seeds are given with --seeds ${list}.`);
  const values = splitValues(list!);
  if (values.includes('')) throw refuse('one of its values is empty. Write "" for empty text, or null for none.');
  const repeated = values.find((value, index) => values.indexOf(value) < index);
  if (repeated !== undefined) throw refuse(`it has the value ${repeated} twice.`);
  return { key, values, flag };
}

/** The fewest last steps of `key` that tell it from the other keys. */
function keyLabel(key: string, keys: readonly string[]): string {
  const stepsOf = (path: string): string[] => path.split(/[^\w-]+/).filter(Boolean);
  const tail = (path: string, count: number): string => stepsOf(path).slice(-count).join('.');
  let count = VAGUE_KEYS.test(tail(key, 1)) ? 2 : 1;
  const isShared = (): boolean => keys.some((other) => other !== key && tail(other, count) === tail(key, count));
  while (count < stepsOf(key).length && isShared()) count++;
  return tail(key, count);
}

/** Values that are too long to read in a name, would look alike there or may be secrets are numbered instead. */
function valueLabels(key: string, values: readonly string[]): string[] {
  const labels = values.map((value) =>
    value
      .replace(/^[^\s[{]*\//, '')
      .replace(/[^\p{L}\p{N}.+-]+/gu, '_')
      .replace(/^_|[_.]+$/g, ''),
  );
  const usable = labels.every((label) => label !== '' && label.length <= LONGEST_VALUE_LABEL);
  const distinct = new Set(labels.map((label) => label.toLowerCase())).size === labels.length;
  const open = values.every((value) => conceal({ text: value, path: key.split('.') }).shown === value);
  return usable && distinct && open ? labels : values.map((_, index) => `v${index + 1}`);
}

/** Every combination, the last key changing fastest. With no grid there is one, which sets nothing. */
export function expandGrid(grid: readonly string[]): Setting[][] {
  const axes = grid.map(parseAxis);
  const keys = axes.map(({ key }) => key);
  let combinations: Setting[][] = [[]];
  for (const [index, { key, values, flag }] of axes.entries()) {
    if (keys.indexOf(key) < index)
      throw new UserError(`${key} is in the grid twice. Give all its values in one --grid.`, { file: flag });
    const settings = valueLabels(key, values).map((label, position) => ({
      override: `${key}=${values[position]}`,
      label: `${keyLabel(key, keys)}=${label}`,
      flag,
    }));
    combinations = combinations.flatMap((earlier) => settings.map((setting) => [...earlier, setting]));
  }
  return combinations;
}
