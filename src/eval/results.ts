// A run's stored results, as they are to be shown today.
import { readEvaluations, readSamples } from '../store/evaluations.js';
import { readRowKeys } from '../store/problems.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { summariseRun } from '../store/summary.js';
import type { RunSummary } from '../store/summary.js';
import { groupBy } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import { supervise } from '../util/reporter.js';
import { benchAsItWas, outdatedAmong } from './outdated.js';
import { isGenerated } from './sample.js';
import { seenAmong, seenByRun } from './seen.js';
import { summarise } from './summarise.js';

type Results = ReturnType<typeof readEvaluations>;

/** Version 0.2.0 counted the problems that a run had trained on. Such results are worked out again from their samples. */
export async function readResults(store: Store, run: Run): Promise<Results> {
  const results = readEvaluations(store, run);
  const old = results.filter(({ id, summary }) => !isGenerated(summary.bench) && !readRowKeys(store, id));
  const replaced = new Set<Results[number]>();
  for (const alike of groupBy(old, ({ summary, settings }) => summary.bench + settings.problems_sha256).values()) {
    const bench = await benchAsItWas(run, alike[0]!);
    if (!bench) continue;
    for (const result of alike.toReversed()) {
      const seen = await seenAmong(bench.problems, await seenByRun(store, run, supervise({}), result.step));
      // Earlier steps had seen no more.
      if (seen.length === 0) break;
      const asked = { ...bench, name: result.summary.bench, samples: result.settings.samples, seen };
      result.summary = summarise(asked, readSamples(store, result.id));
      replaced.add(result);
    }
  }
  const keyOf = ({ step, summary, settings }: Results[number]): string => hashValue([step, summary.bench, settings]);
  const isRepeated = (result: Results[number]): boolean =>
    replaced.has(result) && results.findLast((other) => keyOf(other) === keyOf(result)) !== result;
  return results.filter((result) => result.summary.problems > 0 && !isRepeated(result));
}

/** With its results marked where their bench has been edited since. */
export async function currentSummary(store: Store, run: Run, steps?: RunSummary['steps']): Promise<RunSummary> {
  const results = await readResults(store, run);
  const outdated = new Set(await outdatedAmong(run, results));
  const summary = summariseRun(store, run, results, steps);
  results.forEach((result, at) => outdated.has(result) && (summary.evals[at]!.outdated = true));
  return summary;
}
