// The held-out result against what training had cost by then, since many methods trade one cost for another.
import { readEvaluations } from '../../store/evaluations.js';
import type { Metric } from '../../store/headline.js';
import { readSteps } from '../../store/steps.js';
import type { StepRecord } from '../../store/steps.js';
import type { Store } from '../../store/store.js';
import { canonicalJson } from '../../util/hash.js';
import { mean, sum } from '../../util/numbers.js';
import type { Measure } from './on-bench.js';
import type { Side } from './sides.js';

/** Of the last stage's steps. Tokens and completions are all that the policy generated, for probes and retries too. */
export interface Cost {
  step: number;
  tokens: number;
  replies: number;
  seconds: number;
}

export interface CostPoint extends Cost {
  /** Of the efficiency's `metric`. */
  value: number;
  /** The same number, under the name that it has where that is accuracy. */
  accuracy: number;
}

export interface Efficiency {
  subject: string;
  bench: string;
  metric: Metric;
  /** Means over the runs, at each step that all of them were evaluated at. */
  curve: CostPoint[];
  /** By default, the first subject's last result. */
  target: number;
  /** Where the curve first reaches the target, between its points by straight lines. Null if it never does. */
  reached: Cost | null;
  /** The same for each run on its own. */
  by_run: (Cost | null)[];
}

const COSTS = ['step', 'tokens', 'replies', 'seconds'] as const;
const eachCost = (value: (key: keyof Cost) => number): Cost =>
  Object.fromEntries(COSTS.map((key) => [key, value(key)])) as unknown as Cost;

/** A step that generated nothing, as in `sft`, counts the tokens that it trained on. */
export const tokensOf = ({ metrics }: StepRecord): number => metrics.generated_tokens ?? metrics.tokens ?? 0;

export function costUpTo(steps: readonly StepRecord[], step: number): Cost {
  const done = steps.filter((record) => record.step <= step);
  const repliesOf = ({ metrics: { generated_replies: counted, tokens, length } }: StepRecord): number =>
    counted ?? (tokens && length ? Math.round(tokens / length) : 0);
  return {
    step,
    tokens: sum(done.map(tokensOf)),
    replies: sum(done.map(repliesOf)),
    seconds: sum(done.map(({ seconds }) => seconds)),
  };
}

export function costToReach(curve: readonly CostPoint[], target: number): Cost | null {
  const at = curve.findIndex(({ accuracy }) => accuracy >= target - 1e-12);
  if (at < 0) return null;
  const [after, before = after] = [curve[at]!, curve[at - 1]];
  const share = at === 0 ? 0 : (target - before.accuracy) / (after.accuracy - before.accuracy);
  return eachCost((key) => before[key] + share * (after[key] - before[key]));
}

/** `rewards` is the hash of those that a curve of rewards must be by. */
function curvesOf(
  store: Store,
  { members }: Side,
  { bench, settings, metric }: Measure,
  rewards?: string,
): CostPoint[][] {
  return members.map(({ run, step: last }) => {
    const steps = readSteps(store, run);
    const alike = readEvaluations(store, run).filter(
      (one) =>
        one.step <= last && one.summary.bench === bench && canonicalJson(one.settings) === canonicalJson(settings),
    );
    const tools = alike.at(-1)?.summary.files_sha256;
    const sameTools = alike.filter(({ summary }) => (summary.files_sha256 ?? tools) === tools);
    const usable = sameTools.filter(({ summary }) => metric === 'accuracy' || summary.rewards_sha256 === rewards);
    const byStep = new Map(usable.map(({ step, summary }) => [step, summary[metric] ?? NaN]));
    return [...byStep].map(([step, value]) => ({ ...costUpTo(steps, step), value, accuracy: value }));
  });
}

function meanCurve(curves: readonly CostPoint[][]): CostPoint[] {
  return curves[0]!.flatMap(({ step }) => {
    const points = curves.flatMap((curve) => curve.filter((point) => point.step === step));
    const average = (key: keyof CostPoint): number => mean(points.map((point) => point[key]));
    return points.length < curves.length
      ? []
      : { ...eachCost(average), step, value: average('value'), accuracy: average('value') };
  });
}

/** Empty unless a target is given, or some side was evaluated between its first step and its last. */
export function efficiencyOf(
  store: Store,
  all: readonly Side[],
  measure: Measure,
  rewards: string | undefined,
  asked?: number,
): Efficiency[] {
  const [{ bench, metric }, sides] = [measure, all.filter(({ model }) => !model)];
  const byRun = sides.map((side) => curvesOf(store, side, measure, rewards));
  const curves = byRun.map(meanCurve);
  // A side that has other rewards has no curve by these.
  if (metric === 'reward' && curves.some(({ length }) => length === 0)) return [];
  const target = asked ?? curves[0]?.at(-1)?.value;
  if (target === undefined || (asked === undefined && curves.every(({ length }) => length <= 2))) return [];
  return sides.map(({ name }, at) => ({
    subject: name,
    bench,
    metric,
    curve: curves[at]!,
    target,
    reached: costToReach(curves[at]!, target),
    by_run: byRun[at]!.map((curve) => costToReach(curve, target)),
  }));
}
