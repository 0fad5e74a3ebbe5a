// What a file's `split` column says of its rows.
import { selected, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { textOf, valueAt } from './names.js';
import type { Splits } from './split.js';
import type { HeldOutSplit, Row, Split, Values } from './types.js';

export const splitNameOf = (values: Values): string | undefined => textOf(valueAt(values, 'split'));

const NAMES: [Split, RegExp][] = [
  ['train', /^\s*train/i],
  ['test', /(?<![a-z])test|h[eo]ld.?out/i],
  ['validation', /(?<![a-z])(val|valid[a-z]*|dev|development|eval[a-z]*)(?![a-z])/i],
  ['train', /(?<![a-z])train/i],
];

/** The side that a name such as `dev`, `Test`, `ood_test` or `train_sft` stands for, if any. */
export const sideOf = (name = ''): Split | undefined => NAMES.find(([, words]) => words.test(name))?.[0];

/** The indices of each side's items. Those of no known side are for training. */
export async function sidesOf<T>(items: List<T>, valuesOf: (item: T) => Values, signal?: AbortSignal) {
  const sides: Splits<number[]> = { train: [], validation: [], test: [] };
  await visit(items, signal, (item, at) => sides[sideOf(splitNameOf(valuesOf(item))) ?? 'train'].push(at));
  return sides;
}

/** Of a file that is evaluated on: the rows marked for `side`, or else those marked as held out at all, or else all. */
export async function heldOutRows(rows: List<Row>, side: HeldOutSplit, signal?: AbortSignal) {
  const sides = await sidesOf(rows, ({ values }) => values, signal);
  const marked = [sides[side], sides.test, sides.validation].find(({ length }) => length > 0);
  return marked ? selected(rows, marked) : rows;
}
