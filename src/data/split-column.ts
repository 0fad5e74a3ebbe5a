// What a file's `split` column says of its rows.
import { selected, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { textOf, valueAt } from './names.js';
import type { Splits } from './split.js';
import type { Row } from './types.js';

export const splitNameOf = (values: Row['values']): string | undefined => textOf(valueAt(values, 'split'));

/** Such as `dev`, `Test` or `test_prefs`. Any other row is for training. */
export function sideOf(name = ''): keyof Splits<never> {
  if (/^\s*test(ing)?(?![a-z])/i.test(name)) return 'test';
  return /^\s*(val|valid|validation|dev|eval)(?![a-z])/i.test(name) ? 'validation' : 'train';
}

/** The indices of each side's items. */
export async function sidesOf<T>(items: List<T>, valuesOf: (item: T) => Row['values'], signal?: AbortSignal) {
  const sides: Splits<number[]> = { train: [], validation: [], test: [] };
  await visit(items, signal, (item, at) => sides[sideOf(splitNameOf(valuesOf(item)))].push(at));
  return sides;
}

/** Of a file that is evaluated on: the rows marked for `side`, or else those marked as held out at all, or else all. */
export async function heldOutRows(rows: List<Row>, side: 'validation' | 'test', signal?: AbortSignal) {
  const sides = await sidesOf(rows, ({ values }) => values, signal);
  const marked = [sides[side], sides.test, sides.validation].find(({ length }) => length > 0);
  return marked ? selected(rows, marked) : rows;
}
