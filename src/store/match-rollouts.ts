// Tests a stage's rollouts inside one SQL scan, which hands over only the columns that the test reads.
import type { RolloutKey, RolloutRow } from './rollouts.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

/** `problem` is JSON. */
export type MatchRow = Omit<RolloutRow, 'tokens' | 'written' | 'advantages'> & { problem: string };
export type MatchColumn = keyof MatchRow;

export interface MatchRequest {
  stage: string;
  steps?: readonly [first: number, last: number];
  columns: readonly MatchColumn[];
  /** The row has only `columns`, and is used again for the next rollout. */
  matches: (row: MatchRow) => boolean;
  limit: number;
}

const EXPRESSIONS: Partial<Record<MatchColumn, string>> = { group: 'r.group_index', problem: 'p.problem' };

/** Counts every match, and gives the first `limit` by step, group and sample. */
export function matchRollouts(
  store: Store,
  run: Run,
  { stage, steps = [0, Number.MAX_SAFE_INTEGER], matches, limit, ...request }: MatchRequest,
): { searched: number; matched: number; first: RolloutKey[] } {
  const columns = [...new Set(request.columns)];
  const row: Record<string, unknown> = {};
  let [searched, matched] = [0, 0];
  store.definePredicate('is_shown', (...values: unknown[]) => {
    searched++;
    for (let at = 0; at < columns.length; at++) row[columns[at]!] = values[at];
    return matches(row as MatchRow) && matched++ < limit ? 1 : 0;
  });
  const [tables, outer] = columns.includes('problem')
    ? ['prompts p CROSS JOIN rollouts r USING (run_id, stage, step, group_index)', 'p']
    : ['rollouts r', 'r'];
  // Naming a column of each rollout makes SQLite call it for each, and not once for a prompt.
  const values = [...columns.map((name) => EXPRESSIONS[name] ?? `r.${name}`), 'r.sample'];
  const first = store
    .sql<RolloutKey>(
      `SELECT r.step, r.group_index AS "group", r.sample FROM ${tables}
       WHERE ${outer}.run_id = ? AND ${outer}.stage = ? AND ${outer}.step BETWEEN ? AND ? AND is_shown(${values.join()})
       ORDER BY ${outer}.step, ${outer}.group_index, r.sample`,
    )
    .all(run.id, stage, ...steps);
  return { searched, matched, first };
}
