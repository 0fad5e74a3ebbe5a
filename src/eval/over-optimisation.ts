// True reward against distance from the starting policy, as in Scaling Laws for Reward Model Overoptimization (Gao et
// al. 2023). The distance is the root of the KL divergence of a whole completion, in nats.
import type { Stage } from '../recipe/schema.js';
import type { StepRecord } from '../store/steps.js';
import { groupBy } from '../util/collections.js';
import { mean, sum } from '../util/numbers.js';

const STRETCHES = 12;

export interface DistancePoint {
  distance: number;
  proxy: number;
  accuracy: number;
}

export interface Fit {
  a: number;
  b: number;
  /** The distance at which the fitted gain is highest. Null where it rises without end. */
  peak: number | null;
}

/** The name of the first reward that a model or a judge gives, and that is paid. */
export function learnedReward(stage: Stage): string | undefined {
  const rewards = stage.type === 'rl' ? stage.rewards : [];
  return rewards.find(({ type, weight }) => ['model', 'judge'].includes(type) && weight !== 0)?.name;
}

export const distanceOfBestOf = (n: number): number => Math.sqrt(Math.log(n) - (n - 1) / n);

/** Least squares for gain = d * (a - b * d) after best-of-n, and d * (a - b * ln d) after RL. */
export function fitGain(points: readonly { distance: number; gain: number }[], after: 'best-of-n' | 'rl'): Fit | null {
  const rows = points
    .filter(({ distance }) => distance > 0)
    .map(({ distance: d, gain }) => ({ x: d, y: -d * (after === 'rl' ? Math.log(d) : d), gain }));
  const dot = (one: 'x' | 'y', other: 'x' | 'y' | 'gain'): number => sum(rows.map((row) => row[one] * row[other]));
  const determinant = dot('x', 'x') * dot('y', 'y') - dot('x', 'y') ** 2;
  if (rows.length < 2 || !(determinant > 1e-12)) return null;
  const a = (dot('x', 'gain') * dot('y', 'y') - dot('y', 'gain') * dot('x', 'y')) / determinant;
  const b = (dot('y', 'gain') * dot('x', 'x') - dot('x', 'gain') * dot('x', 'y')) / determinant;
  const peak = after === 'rl' ? Math.exp(a / b - 1) : Math.max(0, a / (2 * b));
  return { a, b, peak: b > 0 && Number.isFinite(peak) ? peak : null };
}

/** Of a whole completion: from the reward `kl`, or else from the loss or shaper, which give it for a token. NaN with none. */
const klOf = (metrics: StepRecord['metrics']): number => metrics['reward/kl'] ?? metrics.kl! * metrics.length!;

/** Means over stretches of steps, of one run or several, by distance. Empty where `kl` or `accuracy` was not logged. */
export function distanceCurve(steps: readonly StepRecord[], proxy: string): DistancePoint[] {
  const usable = steps.filter(
    ({ metrics }) => 'accuracy' in metrics && proxy in metrics && !Number.isNaN(klOf(metrics)),
  );
  const last = usable.reduce((most, { step }) => Math.max(most, step), 0);
  const stretches = groupBy(usable, ({ step }) => Math.floor(((step - 1) * STRETCHES) / last));
  return [...stretches.values()]
    .map((own) => {
      const average = (value: (metrics: StepRecord['metrics']) => number) =>
        mean(own.map(({ metrics }) => value(metrics)));
      return {
        distance: Math.sqrt(Math.max(0, average(klOf))),
        proxy: average((metrics) => metrics[proxy]!),
        accuracy: average(({ accuracy }) => accuracy!),
      };
    })
    .sort((one, other) => one.distance - other.distance);
}
