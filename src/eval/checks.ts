// Accuracy by named check: the fields of a JSON answer, or the kinds of instruction in IFEval.
import type { CheckAccuracy, EvalSample, EvalSummary } from '../store/evaluations.js';
import { groupBy } from '../util/collections.js';
import { sum } from '../util/numbers.js';
import type { Copies } from './distinct.js';

/** Each check counts once, however many its problem has, as in IFEval's instruction-level accuracy. */
export function summariseChecks(problems: readonly Copies[], byRow: readonly EvalSample[][]): EvalSummary['checks'] {
  const all = problems.flatMap((copies) =>
    copies.flatMap((row) =>
      byRow[row]!.flatMap(({ checks = [] }) => checks.map((check) => ({ ...check, weight: 1 / copies.length }))),
    ),
  );
  if (all.length === 0) return undefined;
  const accuracyOf = (checks: typeof all): CheckAccuracy => {
    const total = sum(checks.map(({ weight }) => weight));
    const share = (key: 'passed' | 'lenient'): number =>
      sum(checks.map((one) => one.weight * Number(one[key]))) / total;
    return {
      count: Math.round(total / byRow[0]!.length),
      accuracy: share('passed'),
      lenient_accuracy: share('lenient'),
    };
  };
  const byName = [...groupBy(all, ({ name }) => name)].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  return { ...accuracyOf(all), by_name: Object.fromEntries(byName.map(([name, own]) => [name, accuracyOf(own)])) };
}
