// Which of a file's columns play no part, found by watching which ones are read.
import { UserError } from '../util/errors.js';
import type { List } from '../util/lazy-list.js';
import { toProblem } from './columns.js';
import { sampleOf } from './layout.js';
import type { Layout } from './layout.js';
import { cellAt } from './names.js';
import { splitNameOf } from './split-column.js';
import type { Problem, Row, Values } from './types.js';

const WATCHED_ROWS = 50;

const isBlank = (value: unknown): boolean => (value ?? '') === '' || (Array.isArray(value) && value.length === 0);

/**
 * The columns that hold something, and that neither a problem nor `check` reads, nor are in `read`.
 * An environment may read any, and `map` any that it was given.
 */
export function unusedColumns(
  rows: List<Row>,
  layout: Layout,
  check: (problem: Problem) => unknown,
  read: readonly string[],
): string[] {
  if (layout.played) return [];
  const used = new Set<string | symbol>();
  const watch: ProxyHandler<Values> = {
    get(values, name) {
      used.add(name);
      return values[name as string];
    },
  };
  const sample = sampleOf(rows, WATCHED_ROWS);
  for (const row of sample) {
    const values = new Proxy(row.values, watch);
    for (const name of [layout.id, ...read]) cellAt(values, name);
    splitNameOf(values);
    try {
      check(toProblem(values, layout, ''));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  const filled = sample.flatMap(({ values }) => Object.keys(values).filter((name) => !isBlank(values[name])));
  return [...new Set(filled)].filter((name) => !used.has(name) && (layout.written?.has(name) ?? true));
}
