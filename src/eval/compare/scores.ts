// A side's stored samples on one bench, as the statistics take them.
import type { Bench } from '../../data/types.js';
import { readSamples, reopening } from '../../store/evaluations.js';
import type { EvalSample, Evaluation } from '../../store/evaluations.js';
import { readRowKeys, rowKeysOf } from '../../store/problems.js';
import type { NamedModel } from '../../store/model-names.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { groupBy, range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import type { Supervision } from '../../util/reporter.js';
import { distinctOf, meanOverSamples, scoresOf } from '../distinct.js';
import type { Copies } from '../distinct.js';
import { missingShare, presentIn, readerOf, rewardNamesIn, scoresByProblem } from '../mean-rewards.js';
import { seenAmongRows, seenByModel, seenByRun } from '../seen.js';
import type { Seen } from '../seen.js';
import type { Scores } from '../statistics.js';

/** One side on one bench: means over its runs. */
export interface BenchResult {
  /** NaN where nothing checks answers. */
  accuracy: number;
  lenient_accuracy: number;
  truncated: number;
  length: number;
  /** Of each run, in the order of its subject's `runs`. */
  accuracies: number[];
  /** Where all sides were scored by the same rewards: their weighted sum, and the same of each run. */
  reward?: number;
  run_rewards?: number[];
}

export interface SideRewards {
  /** NaN for a problem with no score. */
  scores: Scores;
  mean: number;
  /** The mean of each run. */
  means: number[];
  missing: number;
}

/** A bench's problems, by whether any of some models was trained on them: all sides must be scored on the same ones. */
export async function problemsToScore(
  store: Store,
  models: readonly (NamedModel | { run: Run; step: number })[],
  evaluation: Evaluation,
  openBench: () => Promise<Bench | undefined>,
  supervision: Supervision,
): Promise<ReturnType<typeof distinctOf>> {
  const open = async () => (await openBench())?.problems;
  // Version 0.2.0 stored no keys. If the bench is gone, its rows are all that is known of its problems.
  const known = readRowKeys(store, evaluation.id) ?? rowKeysOf((await open()) ?? []);
  const rows = range(evaluation.settings.problems).map((row) => known[row] ?? [row]);
  const seen: Seen = [];
  for (const model of models)
    seen.push(
      ...(await (model.run
        ? seenByRun(store, model.run, supervision, model.step ?? 0)
        : seenByModel(store, model.source, supervision))),
    );
  const keys = rows.map((row) => row.slice(1));
  return distinctOf(
    rows.map(([copy]) => copy!),
    await seenAmongRows(keys, seen, open, supervision.signal),
  );
}

/** By default on all rows. `rewarded` says that the stored scores are by the rewards that all sides have. */
export function scoreSide(
  store: Store,
  evaluations: readonly Evaluation[],
  problems: readonly Copies[] = range(evaluations[0]!.settings.problems).map((row) => [row]),
  rewarded = false,
) {
  // Seeds that share their completions, as at step 0, are one observation and not several that agree.
  const keys = evaluations.map(({ id }) => reopening(store, id, '').key);
  const rowsOf = new Map(
    evaluations.map(({ id }, at) => [
      keys[at]!,
      [...groupBy(readSamples(store, id), ({ problem }) => problem).values()],
    ]),
  );
  const scoresIn = (rows: EvalSample[][], value: (sample: EvalSample) => number): number[] =>
    scoresOf(problems, (row) => mean(rows[row]!.map(value)));
  const scores = (key: 'correct' | 'lenientCorrect'): number[][] =>
    [...rowsOf.values()].map((rows) => scoresIn(rows, (sample) => sample[key]));
  const byRun = (value: (sample: EvalSample) => number): number[] =>
    keys.map((key) => meanOverSamples(problems, rowsOf.get(key)!, value));
  function rewardsOf(name?: string): SideRewards {
    const given = new Map([...rowsOf].map(([key, rows]) => [key, scoresByProblem(problems, rows, readerOf(name))]));
    const byProblem = (key: string): number[] => given.get(key)!.map((own) => mean(presentIn(own)));
    const means = keys.map((key) => mean(byProblem(key).filter((score) => !Number.isNaN(score))));
    const missing = missingShare([...given.values()].flat(2));
    return { scores: [...given.keys()].map(byProblem), mean: mean(means), means, missing };
  }
  const checked = (verdict: number): number => (evaluations[0]!.settings.checker === 'none' ? NaN : verdict);
  const accuracies = byRun(({ correct }) => correct).map(checked);
  const mixed = rewarded ? rewardsOf() : undefined;
  const result: BenchResult = {
    accuracy: mean(accuracies),
    lenient_accuracy: checked(mean(byRun(({ lenientCorrect }) => lenientCorrect))),
    truncated: mean(byRun(({ correct, finish }) => Number(!correct && finish === 'length'))),
    length: mean(byRun(({ length }) => length)),
    accuracies,
    ...(mixed && { reward: mixed.mean, run_rewards: mixed.means }),
  };
  const replies = [...rowsOf.values()].map((rows) => problems.map(([first]) => rows[first!]!));
  const identity = [...rowsOf.keys()].toSorted().join();
  const names = rewarded ? rewardNamesIn(rowsOf.get(keys[0]!)!) : [];
  return { strict: scores('correct'), lenient: scores('lenientCorrect'), replies, result, identity, names, rewardsOf };
}
