// The numbers behind a report's charts. assets/report/charts.js draws them.
import { benchLabel } from '../store/summary.js';
import { costUpTo } from '../eval/compare/cost.js';
import { distanceCurve, fitGain, learnedReward } from '../eval/over-optimisation.js';
import { groupBy } from '../util/collections.js';
import { mean } from '../util/numbers.js';
import type { BenchResults, Evaluated, ReportedSubject } from './gather.js';
import { componentNames, metricNames, pointsOf } from './metrics.js';

type Point = [x: number, y: number];

export interface Figure {
  title: string;
  /** The id of the element that it goes in. */
  panel: 'held-out' | 'over-optimisation' | 'training' | 'components' | 'other-metrics';
  axis: 'step' | 'k' | 'tokens' | 'seconds' | '√KL';
  /** Whether it is a share of 1, shown as a percentage. */
  share: boolean;
  x: number[];
  /** Each has a value, or null, for every run and x. */
  lines: { subject: number; before: boolean; proxy: boolean; runs: (number | null)[][] }[];
}

interface Line {
  subject: number;
  /** Whether it describes the model before training. */
  before?: boolean;
  /** Whether it is a learned reward, drawn beside the truth on a scale of its own. */
  proxy?: boolean;
  runs: Point[][];
}

const MOST_POINTS = 400;
const MAIN_METRICS = new Map([
  ['reward', 'Reward'],
  ['accuracy', 'Accuracy in training'],
  ['length', 'Completion length (tokens)'],
  ['entropy', 'Entropy (nats per token)'],
  ['signal_free', 'Groups with no signal'],
  ['truncated', 'Truncated completions'],
]);
const isShare = (metric: string): boolean => /^(accuracy$|signal_free$|truncated$|clipped$|missing\/)/.test(metric);

/** Puts every run on one axis. Those of a long run are averaged over stretches of steps. */
function align(lines: readonly Line[]): Pick<Figure, 'x' | 'lines'> {
  const all = [...new Set(lines.flatMap(({ runs }) => runs.flat().map(([x]) => x)))].sort((a, b) => a - b);
  const stretch = Math.ceil(all.length / MOST_POINTS);
  const binOf = new Map(all.map((x, at) => [x, Math.floor(at / stretch)]));
  const x = [...groupBy(all, (value) => binOf.get(value)).values()].map((bin) => bin.at(-1)!);
  const valuesOf = (points: Point[]): (number | null)[] => {
    const bins = groupBy(points, ([at]) => binOf.get(at));
    return x.map((_, bin) => (bins.has(bin) ? Number(mean(bins.get(bin)!.map(([, y]) => y)).toPrecision(5)) : null));
  };
  const aligned = lines.map(({ subject, before = false, proxy = false, runs }) => ({
    subject,
    before,
    proxy,
    runs: runs.filter(({ length }) => length > 0).map(valuesOf),
  }));
  return { x, lines: aligned.filter(({ runs }) => runs.length > 0) };
}

function metricFigures(subjects: readonly ReportedSubject[]): Figure[] {
  const steps = subjects.flatMap(({ runs }) => runs.flatMap((run) => run.steps));
  const figure = (metric: string, title: string, panel: Figure['panel']): Figure => ({
    title,
    panel,
    axis: 'step',
    share: isShare(metric),
    ...align(subjects.map(({ runs }, subject) => ({ subject, runs: runs.map((run) => pointsOf(run.steps, metric)) }))),
  });
  const names = metricNames(steps);
  const isMissed = (name: string): boolean => steps.some(({ metrics }) => metrics[`missing/${name}`]);
  const others = names.filter((name) => !MAIN_METRICS.has(name) && !/^(reward|missing|spread)\//.test(name));
  return [
    ...[...MAIN_METRICS].map(([metric, title]) => figure(metric, title, 'training')),
    ...componentNames(steps).flatMap((name) => [
      figure(`reward/${name}`, name, 'components'),
      ...(isMissed(name) ? [figure(`missing/${name}`, `${name}: missing`, 'components')] : []),
    ]),
    ...others.map((metric) => figure(metric, metric, names.includes('reward') ? 'other-metrics' : 'training')),
  ].filter(({ lines }) => lines.length > 0);
}

/** A subject's runs share one axis: the mean of their costs up to each step. */
function costLines(subjects: readonly ReportedSubject[], { evals }: BenchResults, axis: 'tokens' | 'seconds'): Line[] {
  return evals.map((runs, subject) => {
    const costAt = (step: number): number =>
      Number(mean(subjects[subject]!.runs.map(({ steps }) => costUpTo(steps, step)[axis])).toPrecision(4));
    return { subject, runs: runs.map((own) => own.map(({ step, accuracy }): Point => [costAt(step), accuracy])) };
  });
}

function overOptimisationFigures(subjects: readonly ReportedSubject[]): Figure[] {
  return subjects.flatMap(({ name, runs }, subject): Figure[] => {
    const proxy = learnedReward(runs[0]!.recipe);
    const curve = proxy
      ? distanceCurve(
          runs.flatMap(({ steps }) => steps),
          `reward/${proxy}`,
        )
      : [];
    if (curve.length < 3) return [];
    const line = (key: 'accuracy' | 'proxy'): Line => ({
      subject,
      proxy: key === 'proxy',
      runs: [curve.map((point) => [Number(point.distance.toPrecision(3)), point[key]])],
    });
    const gains = curve.map(({ distance, accuracy }) => ({ distance, gain: accuracy - curve[0]!.accuracy }));
    const peak = fitGain(gains, 'rl')?.peak ?? Infinity;
    const title = `${name}${peak < curve.at(-1)!.distance ? `: the fitted peak is at ${peak.toPrecision(2)}` : ''}`;
    return [
      { title, panel: 'over-optimisation', axis: '√KL', share: true, ...align([line('accuracy'), line('proxy')]) },
    ];
  });
}

function benchFigures(subjects: readonly ReportedSubject[], results: BenchResults, name: string): Figure[] {
  const { evals } = results;
  const lines = (points: (own: Evaluated[]) => Point[], before = false): Line[] =>
    evals.map((runs, subject) => ({ subject, before, runs: runs.map(points) }));
  const passAtK = (result?: Evaluated): Point[] =>
    Object.entries(result?.pass_at_k ?? {}).map(([k, chance]) => [Number(k), chance]);
  const [byStep, byK]: [Figure, Figure] = [
    {
      title: `Accuracy on ${name}`,
      panel: 'held-out',
      axis: 'step',
      share: true,
      ...align(lines((own) => own.map(({ step, accuracy }) => [step, accuracy]))),
    },
    {
      title: `pass@k on ${name}`,
      panel: 'held-out',
      axis: 'k',
      share: true,
      ...align([
        ...lines((own) => passAtK(own.findLast(({ step }) => step > 0))),
        ...lines((own) => passAtK(own.find(({ step }) => step === 0)), true),
      ]),
    },
  ];
  const byCost = (['tokens', 'seconds'] as const).map((axis) => ({
    ...byStep,
    title: `${byStep.title}, by ${axis}`,
    axis,
    ...align(costLines(subjects, results, axis)),
  }));
  // The table already gives accuracy before and after.
  return [...(byStep.x.length > 2 ? [byStep, ...byCost] : []), ...(byK.x.length > 1 ? [byK] : [])];
}

export function figuresOf(subjects: readonly ReportedSubject[], benches: readonly BenchResults[]): Figure[] {
  const nameOf = ({ example }: BenchResults): string => {
    const ambiguous = benches.filter((other) => benchLabel(other.example) === benchLabel(example)).length > 1;
    return `${benchLabel(example)}${ambiguous ? ` (${example.problems} × ${example.samples})` : ''}`;
  };
  return [
    ...benches.flatMap((bench) => benchFigures(subjects, bench, nameOf(bench))),
    ...overOptimisationFigures(subjects),
    ...metricFigures(subjects),
  ];
}
