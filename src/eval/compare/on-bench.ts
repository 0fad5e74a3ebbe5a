// Each side against the first, on one bench.
import type { EvalSettings, Evaluation } from '../../store/evaluations.js';
import type { Metric } from '../../store/headline.js';
import type { Store } from '../../store/store.js';
import { pairedDifference } from '../statistics.js';
import type { PairedDifference } from '../statistics.js';
import { coverageOf } from './coverage.js';
import type { Coverage } from './coverage.js';
import { missAlike, rewardDifference } from './rewards.js';
import { scoreSide } from './scores.js';
import type { BenchResult, problemsToScore } from './scores.js';
import { seedsOf } from './sides.js';
import type { Side, Warn } from './sides.js';

export interface Comparison extends PairedDifference {
  a: string;
  b: string;
  bench: string;
  /** What the difference and the verdict are of. Accuracy counts only declared answers. */
  metric: Metric;
  /** `methods` needs at least two seeds on each side. */
  compares: 'methods' | 'checkpoints';
  /** Null where nothing checks answers. */
  lenient: PairedDifference | null;
  /** Where all sides were scored by the same rewards: of their weighted sum. */
  reward?: PairedDifference;
  /** Likewise of each one, with both sides' means. Their intervals hold all at once. */
  rewards?: Record<string, PairedDifference & { a: number; b: number }>;
  a_result: BenchResult;
  b_result: BenchResult;
  settings: EvalSettings;
  /** The different problems that no subject was trained on, which all figures are of. With none, the results are NaN. */
  problems: number;
  /** The problems that some subject was trained on, if there are any. They have no say in the verdict. */
  seen?: { problems: number; a: number; b: number };
  /** Null with fewer than 4 samples of each problem, and where nothing checks answers. */
  coverage: Coverage | null;
}

/** How the sides are measured on one bench. */
export interface Measure {
  bench: string;
  settings: EvalSettings;
  metric: Metric;
  /** How many share the 5% chance of a false alarm. */
  comparisons: number;
  /** The evaluations' scores are all by the same rewards. */
  rewarded: boolean;
}

const NO_DIFFERENCE: PairedDifference = { difference: 0, interval: [0, 0], p_value: 1, verdict: 'inconclusive' };

/** With no problem to go by. */
const UNKNOWN: PairedDifference = { ...NO_DIFFERENCE, interval: [-1, 1] };

/** `evaluations` are by side. */
export function compareOnBench(
  store: Store,
  sides: readonly Side[],
  evaluations: readonly Evaluation[][],
  { unseen, seen }: Awaited<ReturnType<typeof problemsToScore>>,
  { bench, settings, metric, comparisons, rewarded }: Measure,
  warn: Warn,
): Comparison[] {
  const [a, ...others] = sides.map((side, at) => {
    const scored = (problems: typeof seen) => scoreSide(store, evaluations[at]!, problems, rewarded);
    const onSeen = seen.length > 0 ? scored(seen).result[metric]! : NaN;
    return { name: side.name, seeds: seedsOf(side).length, onSeen, ...scored(unseen) };
  });
  const [{ samples }, isChecked] = [settings, settings.checker !== 'none'];
  return others.map((b) => {
    const identical = a!.identity === b.identity;
    if (identical) warn(`${a!.name} and ${b.name} have the very same weights, so they cannot differ.`);
    const ofAccuracy = (extract: 'strict' | 'lenient'): PairedDifference =>
      identical
        ? NO_DIFFERENCE
        : unseen.length === 0
          ? UNKNOWN
          : pairedDifference(a![extract], b[extract], { samples, comparisons });
    const ofReward = (name?: string) => {
      const [first, second] = [a!.rewardsOf(name), b.rewardsOf(name)];
      if (!missAlike(first, second)) {
        const shares = [first, second].map(({ missing }) => `${Math.round(100 * missing)}%`);
        warn(
          `On ${bench}, the reward${name ? ` "${name}"` : ''} is missing for ${shares[0]} of the completions of ${a!.name} and ${shares[1]} of ${b.name}, so it gives no verdict.`,
        );
      }
      const count = comparisons * (name === undefined ? 1 : a!.names.length);
      const difference = identical ? NO_DIFFERENCE : rewardDifference(first, second, { samples, comparisons: count });
      return { ...difference, ...(name !== undefined && { a: first.mean, b: second.mean }) };
    };
    const reward = a!.result.reward === undefined ? undefined : ofReward();
    const rewards = Object.fromEntries(a!.names.map((name) => [name, ofReward(name)])) as Comparison['rewards'];
    return {
      ...{ a: a!.name, b: b.name, bench, metric },
      ...(metric === 'reward' ? reward! : ofAccuracy('strict')),
      compares: Math.min(a!.seeds, b.seeds) > 1 ? 'methods' : 'checkpoints',
      lenient: isChecked ? ofAccuracy('lenient') : null,
      ...(rewarded && { reward, rewards }),
      a_result: a!.result,
      b_result: b.result,
      settings,
      problems: unseen.length,
      ...(seen.length > 0 && { seen: { problems: seen.length, a: a!.onSeen, b: b.onSeen } }),
      coverage: isChecked && unseen.length > 0 ? coverageOf(a!.replies, b.replies) : null,
    };
  });
}
