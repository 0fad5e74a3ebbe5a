// A side's stored samples on one bench, as the statistics take them.
import { readSamples } from '../../store/evaluations.js';
import type { EvalSample, Evaluation } from '../../store/evaluations.js';
import { readRowKeys, rowKeysOf } from '../../store/problems.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { groupBy, range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import type { Supervision } from '../../util/reporter.js';
import { distinctOf, meanOverSamples, scoresOf } from '../distinct.js';
import type { Copies } from '../distinct.js';
import { benchAsItWas } from '../outdated.js';
import { seenAmongRows, seenByRun } from '../seen.js';
import type { Seen } from '../seen.js';

/** One side on one bench: means over its runs. */
export interface BenchResult {
  accuracy: number;
  lenient_accuracy: number;
  truncated: number;
  length: number;
  /** Of each run, in the order of its subject's `runs`. */
  accuracies: number[];
}

/** A bench's problems, by whether any of some runs was trained on them: all sides must be scored on the same ones. */
export async function problemsToScore(
  store: Store,
  members: readonly { run: Run; step: number }[],
  evaluation: Evaluation,
  supervision: Supervision,
): Promise<ReturnType<typeof distinctOf>> {
  const open = async () => (await benchAsItWas(members[0]!.run, evaluation))?.problems;
  // Version 0.2.0 stored no keys. If the bench is gone, its rows are all that is known of its problems.
  const known = readRowKeys(store, evaluation.id) ?? rowKeysOf((await open()) ?? []);
  const rows = range(evaluation.settings.problems).map((row) => known[row] ?? [row]);
  const seen: Seen = [];
  for (const { run, step } of members) seen.push(...(await seenByRun(store, run, supervision, step)));
  const keys = rows.map((row) => row.slice(1));
  return distinctOf(
    rows.map(([copy]) => copy!),
    await seenAmongRows(keys, seen, open, supervision.signal),
  );
}

export function scoreSide(store: Store, evaluations: readonly Evaluation[], problems: readonly Copies[]) {
  // Seeds that share their weights, as at step 0, are one observation and not several that agree.
  const rowsOf = new Map(
    evaluations.map(({ id }) => [id, [...groupBy(readSamples(store, id), ({ problem }) => problem).values()]]),
  );
  const scoresIn = (rows: EvalSample[][], value: (sample: EvalSample) => number): number[] =>
    scoresOf(problems, (row) => mean(rows[row]!.map(value)));
  const scores = (key: 'correct' | 'lenientCorrect'): number[][] =>
    [...rowsOf.values()].map((rows) => scoresIn(rows, (sample) => sample[key]));
  const byRun = (value: (sample: EvalSample) => number): number[] =>
    evaluations.map(({ id }) => meanOverSamples(problems, rowsOf.get(id)!, value));
  const accuracies = byRun(({ correct }) => correct);
  const result: BenchResult = {
    accuracy: mean(accuracies),
    lenient_accuracy: mean(byRun(({ lenientCorrect }) => lenientCorrect)),
    truncated: mean(byRun(({ correct, finish }) => Number(!correct && finish === 'length'))),
    length: mean(byRun(({ length }) => length)),
    accuracies,
  };
  const replies = [...rowsOf.values()].map((rows) => problems.map(([first]) => rows[first!]!));
  const identity = [...rowsOf.keys()].toSorted().join();
  return { strict: scores('correct'), lenient: scores('lenientCorrect'), replies, result, identity };
}
