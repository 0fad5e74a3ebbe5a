// The difference between two methods, with the uncertainty of both the problems and the seeds. See docs/evaluating.md.
import { createRequire } from 'node:module';
import type { Interval } from '../store/evaluations.js';
import { UserError } from '../util/errors.js';
import { greatest, least, mean, sum, variance } from '../util/numbers.js';

const load = createRequire(import.meta.url);

export function tQuantile(probability: number, degrees: number): number {
  // jstat ships no types, and most commands never need it.
  const { studentt } = load('jstat') as { studentt: { inv: typeof tQuantile } };
  return studentt.inv(probability, degrees);
}

/** [seed][problem]: the share of that run's samples of that problem that were right, or their mean reward. */
export type Scores = readonly (readonly number[])[];

export type Verdict = 'better' | 'worse' | 'inconclusive';

export interface DifferenceOptions {
  /** The samples behind each score. By default 1. */
  samples?: number;
  /** How many comparisons share the 5% chance of a false alarm. By default 1. */
  comparisons?: number;
  /** The scores are on any scale, as rewards are, and not from 0 to 1. */
  unbounded?: boolean;
}

export interface PairedDifference {
  /** b minus a. */
  difference: number;
  /** Like `p_value`, corrected for the number of comparisons. */
  interval: Interval;
  p_value: number;
  /** Of b: `inconclusive` whenever the interval holds 0. */
  verdict: Verdict;
}

/** One gain as a share of another. It may lie outside 0 to 1. */
export interface Share {
  share: number;
  interval: Interval;
}

export const FALSE_ALARM_RATE = 0.05;
// A small spread between few seeds is often luck, so this share of the per-problem noise, over the root of the degrees
// of freedom, is left in it. Set by simulation: at 0, three equal seeds raise false alarms over 7% of the time.
const FEW_SEEDS_CAUTION = 0.6;
const SMALLEST_P_VALUE = 1e-9;
const BISECTIONS = 40;

/** One source of uncertainty in the difference, and the degrees of freedom that it was estimated with. */
interface Source {
  variance: number;
  degrees: number;
}

interface Side {
  seeds: number;
  byProblem: number[];
  /** The variance of the runs' accuracies, and the part of it that per-problem noise alone would give. */
  between: number;
  noise: number;
}

function describeSide(scores: Scores): Side {
  const [seeds, problems] = [scores.length, scores[0]!.length];
  const byProblem = new Array<number>(problems).fill(0);
  const accuracies = scores.map((run) => {
    let right = 0;
    for (let problem = 0; problem < problems; problem++) {
      right += run[problem]!;
      byProblem[problem]! += run[problem]! / seeds;
    }
    return right / problems;
  });
  if (seeds < 2) return { seeds, byProblem, between: 0, noise: 0 };
  const overall = mean(accuracies);
  let residual = 0;
  scores.forEach((run, seed) => {
    const lead = accuracies[seed]! - overall;
    let squares = 0;
    for (let problem = 0; problem < problems; problem++) squares += (run[problem]! - byProblem[problem]! - lead) ** 2;
    residual += squares / (seeds - 1) / (problems - 1);
  });
  return { seeds, byProblem, between: variance(accuracies), noise: residual / problems };
}

/**
 * The variance of the mean of per-problem differences. Two imagined problems, one won by each side, join the spread,
 * so that a few problems that happen to agree do not pass for certainty. They are won by `margin`, and fade as each
 * problem gets more trials.
 */
function fromProblems(differences: readonly number[], trials: number, margin = 1): Source {
  const [problems, weight] = [differences.length, 1 / trials];
  const centre = sum(differences) / (problems + 2 * weight);
  const squares = sum(differences.map((value) => (value - centre) ** 2)) + 2 * weight * (margin ** 2 + centre ** 2);
  return { variance: squares / (problems - 1) / problems, degrees: problems - 1 };
}

/** What the runs' accuracies vary by, beyond the per-problem noise that `fromProblems` has already counted. */
function fromSeeds(sides: readonly Side[], coefficients: readonly number[]): Source[] {
  const seeded = sides
    .map((side, at) => ({ ...side, weight: coefficients[at]! ** 2 / side.seeds }))
    .filter(({ seeds, weight }) => seeds > 1 && weight > 0);
  if (seeded.length === 0) return [];
  const total = (term: (side: Side & { weight: number }) => number): number => sum(seeded.map(term));
  // Satterthwaite's degrees of freedom for sides of equal spread, which equal methods have.
  const degrees = total(({ weight }) => weight) ** 2 / total(({ weight, seeds }) => weight ** 2 / (seeds - 1));
  const counted = 1 - FEW_SEEDS_CAUTION / Math.sqrt(degrees);
  return [
    {
      variance: Math.max(
        0,
        total(({ between, noise, weight }) => (between - counted * noise) * weight),
      ),
      degrees,
    },
  ];
}

/** Half the interval's width: each source's own t margin, added in quadrature. */
function margin(sources: readonly Source[], falseAlarmRate: number): number {
  return Math.sqrt(sum(sources.map((source) => tQuantile(falseAlarmRate / 2, source.degrees) ** 2 * source.variance)));
}

/** The false-alarm rate at which the interval just reaches zero. */
function pValue(sources: readonly Source[], difference: number): number {
  let [low, high] = [SMALLEST_P_VALUE, 1];
  while (high / low > 1.0001) {
    const middle = Math.sqrt(low * high);
    if (margin(sources, middle) < Math.abs(difference)) high = middle;
    else low = middle;
  }
  return high;
}

function checkScores(a: Scores, b: Scores, unbounded = false): void {
  const problems = a[0]?.length;
  if (!problems || b.length === 0) throw new UserError('each side needs at least one run and one problem.');
  for (const run of [...a, ...b]) {
    if (run.length !== problems) throw new UserError('every run needs a score for each of the same problems.');
    if (unbounded && !run.every(Number.isFinite)) throw new UserError('scores must be finite numbers.');
    if (!unbounded && !run.every((score) => score >= 0 && score <= 1))
      throw new UserError('scores must be from 0 to 1.');
  }
}

const rangeOf = (sides: readonly Scores[]): number => greatest(sides.flat(2)) - least(sides.flat(2));

/** Problems are paired by index. Seeds are not paired, and the sides may have different numbers of them. */
export function pairedDifference(a: Scores, b: Scores, options: DifferenceOptions = {}): PairedDifference {
  const { samples = 1, comparisons = 1, unbounded } = options;
  checkScores(a, b, unbounded);
  const most = unbounded ? Infinity : 1;
  const sides = [describeSide(a), describeSide(b)] as const;
  const differences = sides[1].byProblem.map((score, problem) => score - sides[0].byProblem[problem]!);
  const difference = mean(differences);
  if (differences.length < 2) return { difference, interval: [-most, most], p_value: 1, verdict: 'inconclusive' };

  // With no bound to go by, the imagined problems are won by as much as any real one, or else by the scores' range.
  // Scores that never vary show no scale, and are no proof that they cannot.
  const won = (unbounded && (greatest(differences.map(Math.abs)) || rangeOf([a, b]))) || 1;
  const sources = [
    fromProblems(differences, samples * Math.min(a.length, b.length), won),
    ...fromSeeds(sides, [-1, 1]),
  ];
  const reach = margin(sources, FALSE_ALARM_RATE / comparisons);
  const interval: Interval = [Math.max(-most, difference - reach), Math.min(most, difference + reach)];
  return {
    difference,
    interval,
    p_value: Math.min(1, comparisons * pValue(sources, difference)),
    verdict: interval[0] > 0 ? 'better' : interval[1] < 0 ? 'worse' : 'inconclusive',
  };
}

/**
 * (control - start) / (method - start), or null unless the method is better than the start. The interval is Fieller's:
 * the shares s for which control - start - s (method - start) cannot be told from 0.
 */
export function shareOfGain(
  start: Scores,
  control: Scores,
  method: Scores,
  options: DifferenceOptions = {},
): Share | null {
  checkScores(start, control, options.unbounded);
  const { difference: gain, verdict } = pairedDifference(start, method, options);
  if (verdict !== 'better') return null;
  const { samples = 1, comparisons = 1 } = options;
  const sides = [start, control, method].map(describeSide);
  const trials = samples * Math.min(start.length, control.length, method.length);
  const won = options.unbounded ? rangeOf([start, control, method]) : 1;
  const isPlausible = (share: number): boolean => {
    // Scaled so that a problem's term has the bounds that a difference has.
    const scale = Math.max(1, share, 1 - share);
    const coefficients = [share - 1, 1, -share].map((coefficient) => coefficient / scale);
    const terms = start[0]!.map((_, problem) =>
      sum(sides.map(({ byProblem }, at) => coefficients[at]! * byProblem[problem]!)),
    );
    const sources = [fromProblems(terms, trials, won), ...fromSeeds(sides, coefficients)];
    return Math.abs(mean(terms)) <= margin(sources, FALSE_ALARM_RATE / comparisons);
  };
  const share = (mean(sides[1]!.byProblem) - mean(sides[0]!.byProblem)) / gain;
  // A gain that is barely shown puts a limit arbitrarily far away, so the search is over the angle whose tangent it is.
  const limitTowards = (outside: number): number => {
    let inside = Math.atan(share);
    for (let round = 0; round < BISECTIONS; round++) {
      const middle = (inside + outside) / 2;
      if (isPlausible(Math.tan(middle))) inside = middle;
      else outside = middle;
    }
    return Math.tan(inside);
  };
  return { share, interval: [limitTowards(-Math.PI / 2), limitTowards(Math.PI / 2)] };
}
