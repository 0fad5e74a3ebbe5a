// A side's stored samples on one bench, as the statistics take them.
import { readSamples } from '../../store/evaluations.js';
import type { EvalSample, Evaluation } from '../../store/evaluations.js';
import { readRowKeys, rowKeysOf } from '../../store/problems.js';
import type { RowKeys } from '../../store/problems.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { groupBy, range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import type { Supervision } from '../../util/reporter.js';
import { distinctOf, meanOverSamples, scoresOf } from '../distinct.js';
import type { Copies } from '../distinct.js';
import { reopenBench } from '../outdated.js';
import { settingsOf } from '../run-bench.js';
import { seenAmong, seenByRun } from '../seen.js';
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
  const rows = readRowKeys(store, evaluation.id) ?? (await rowsOfOld(members[0]!.run, evaluation));
  const seen: Seen = [];
  for (const { run, step } of members) seen.push(...(await seenByRun(store, run, supervision, step)));
  return distinctOf(
    rows.map(([copy]) => copy),
    seenAmong(
      rows.map((keys) => keys.slice(1)),
      seen,
    ),
  );
}

/** Version 0.2.0 stored no keys. If the bench is gone, its rows are all that is known of its problems. */
async function rowsOfOld(run: Run, evaluation: Evaluation): Promise<RowKeys[]> {
  const bench = await reopenBench(run, evaluation);
  const isSame = bench && settingsOf(bench).problems_sha256 === evaluation.settings.problems_sha256;
  return isSame ? bench.problems.map(rowKeysOf) : range(evaluation.settings.problems).map((row) => [row]);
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
