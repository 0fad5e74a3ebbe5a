// Which curves a report has. Metrics that are equal share a plot, and one that never changes has none.
import { tokensOf } from '../eval/compare/cost.js';
import { distanceCurve, fitGain, learnedReward } from '../eval/over-optimisation.js';
import type { StepRecord } from '../store/steps.js';
import { benchLabel } from '../store/summary.js';
import { mean } from '../util/numbers.js';
import { plotId } from './figures.js';
import type { Line, Plot, Point } from './figures.js';
import type { ReportedSubject } from './gather.js';
import type { Evaluated } from './history.js';
import { constantOf, loggedNames, metricNames, pointsOf, sameCurves } from './metrics.js';
import { scoresOf } from './scores.js';
import type { BenchResults } from './scores.js';

export interface StagePlots {
  /** Undefined for the last stage, whatever each run calls it. */
  name?: string;
  /** The runs whose steps stand for a stage that came from the cache. */
  trainedBy: string[];
  main: Plot[];
  rewards: Plot[];
  others: Plot[];
  constants: [metric: string, value: number][];
}

export interface Plots {
  /** The last stage comes first. */
  stages: StagePlots[];
  heldOut: Plot[];
  /** By field, or by kind of instruction. */
  checks: Plot[];
  overOptimisation: Plot[];
}

const MAIN_METRICS = new Map([
  ['reward', 'Reward'],
  ['accuracy', 'Accuracy in training'],
  ['length', 'Completion length (tokens)'],
  ['entropy', 'Entropy (nats per token)'],
  ['signal_free', 'Groups with no signal'],
  ['truncated', 'Truncated completions'],
]);
const isShare = (metric: string): boolean => /^(accuracy$|signal_free$|truncated$|clipped$|missing\/)/.test(metric);

/** `steps` are by subject, then by run. */
function stagePlots(steps: StepRecord[][][], name?: string, trainedBy: string[] = []): StagePlots {
  const all = ([] as StepRecord[]).concat(...steps.flat());
  const found = metricNames(all).filter((metric) => !metric.startsWith('spread/'));
  const logged = loggedNames(found);
  const isOfReward = (metric: string): boolean => /^(reward|missing)\//.test(metric) || logged.includes(metric);
  const isRl = found.includes('reward');
  const leading = (isRl ? [...MAIN_METRICS.keys()] : ['loss']).filter((metric) => found.includes(metric));
  const names = [...new Set([...leading, ...found.filter(isOfReward), ...found])];
  const values = new Map(names.map((metric) => [metric, constantOf(all, metric)]));
  const drawn = names.filter((metric) => metric === leading[0] || values.get(metric) === undefined);
  const plots: StagePlots = {
    name,
    trainedBy,
    main: [],
    rewards: [],
    others: [],
    constants: names.flatMap((metric) => (drawn.includes(metric) ? [] : [[metric, values.get(metric)!]])),
  };
  for (const [metric, ...same] of sameCurves(all, drawn) as [string, ...string[]][]) {
    const panel = MAIN_METRICS.has(metric) || !isRl ? 'main' : isOfReward(metric) ? 'rewards' : 'others';
    plots[panel].push({
      id: plotId('stage', name ?? '', metric),
      title: MAIN_METRICS.get(metric) ?? metric,
      same,
      axis: 'step',
      share: isShare(metric),
      sparse: false,
      lines: () => steps.map((runs, subject) => ({ subject, runs: runs.map((own) => pointsOf(own, metric)) })),
    });
  }
  return plots;
}

/** A stage that several runs took from the cache is drawn once, for the first of them. */
function earlierStages(subjects: readonly ReportedSubject[]): StagePlots[] {
  const earlier = subjects.map(({ runs }) => runs.flatMap(({ stages }) => stages.slice(0, -1)));
  return [...new Set(earlier.flat().map(({ stage }) => stage.name))].map((name) => {
    const named = earlier.map((stages) => stages.filter(({ stage }) => stage.name === name));
    const firsts = named.flat().filter(({ steps }, at, all) => all.findIndex((one) => one.steps === steps) === at);
    return stagePlots(
      named.map((stages) => stages.filter((one) => firsts.includes(one)).map(({ steps }) => steps)),
      name,
      [...new Set(named.flat().flatMap(({ trainedBy }) => trainedBy ?? []))],
    );
  });
}

/** What a subject's runs had spent by each step, on average. */
function costsOf({ runs }: ReportedSubject, axis: 'tokens' | 'seconds'): (step: number) => number {
  const totals = runs.map(({ steps }) => {
    let total = 0;
    return [0, ...steps.map((record) => (total += axis === 'tokens' ? tokensOf(record) : record.seconds))];
  });
  return (step) => Number(mean(totals.map((own) => own[step] ?? own.at(-1)!)).toPrecision(4));
}

function benchPlots(
  subjects: readonly ReportedSubject[],
  { series, example, evals }: BenchResults,
  bench: string,
): Pick<Plots, 'heldOut' | 'checks'> {
  const asStep = (result: Evaluated): StepRecord => ({
    step: result.step,
    seconds: 0,
    metrics: Object.fromEntries(scoresOf(result).map(({ name, value }) => [name, value])),
  });
  const steps = evals.map((runs) => runs.map((own) => own.map(asStep)));
  const all = steps.flat(2);
  const kinds = new Map(evals.flat(2).flatMap((result) => scoresOf(result).map(({ name, kind }) => [name, kind])));
  const plots: Pick<Plots, 'heldOut' | 'checks'> = { heldOut: [], checks: [] };
  // The tables already give the scores before and after.
  const hasCurve = !example.trial && new Set(all.map(({ step }) => step)).size > 2;
  const groups = hasCurve ? sameCurves(all, [...kinds.keys()]) : [];
  for (const [name, ...same] of groups as [string, ...string[]][]) {
    const isHeadline = name === groups[0]![0];
    for (const axis of isHeadline ? (['step', 'tokens', 'seconds'] as const) : (['step'] as const)) {
      const lineOf = (runs: StepRecord[][], subject: number): Line => {
        const xOf = axis === 'step' ? Number : costsOf(subjects[subject]!, axis);
        return { subject, runs: runs.map((own) => pointsOf(own, name).map(([step, y]) => [xOf(step), y])) };
      };
      plots[kinds.get(name) === 'check' ? 'checks' : 'heldOut'].push({
        id: plotId(series, name, axis),
        title: `${name.replace(/^(accuracy|reward)$/, (word) => word[0]!.toUpperCase() + word.slice(1))} on ${bench}`,
        same,
        axis,
        byCost: isHeadline,
        share: kinds.get(name) !== 'reward',
        sparse: true,
        lines: () => steps.map(lineOf),
      });
    }
  }
  const passAtK = (before: boolean): Line[] =>
    evals.map((runs, subject) => {
      const results = runs.map((own) => own.findLast(({ step }) => (step === 0) === before)?.pass_at_k ?? {});
      return {
        subject,
        before,
        runs: results.map((own) => Object.entries(own).map(([k, y]): Point => [Number(k), y])),
      };
    });
  if (Object.keys(example.pass_at_k).length > 1) {
    const lines = (): Line[] => [...passAtK(false), ...passAtK(true)];
    plots.heldOut.push({
      id: plotId(series),
      title: `pass@k on ${bench}`,
      axis: 'k',
      share: true,
      sparse: true,
      lines,
    });
  }
  return plots;
}

function overOptimisationPlots({ name, runs }: ReportedSubject, subject: number): Plot[] {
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
  const lines = (): Line[] => [line('accuracy'), line('proxy')];
  return [{ id: plotId('proxy', name), title, axis: '√KL', share: true, sparse: true, lines }];
}

/** With its size, where another of `benches` has the same name. */
export function benchName({ example }: BenchResults, benches: readonly BenchResults[]): string {
  const ambiguous = benches.filter((other) => benchLabel(other.example) === benchLabel(example)).length > 1;
  return `${benchLabel(example)}${ambiguous ? ` (${example.problems} × ${example.samples})` : ''}`;
}

export function plotsOf(subjects: readonly ReportedSubject[], benches: readonly BenchResults[]): Plots {
  const byBench = benches.map((bench) => benchPlots(subjects, bench, benchName(bench, benches)));
  return {
    stages: [stagePlots(subjects.map(({ runs }) => runs.map(({ steps }) => steps))), ...earlierStages(subjects)],
    heldOut: byBench.flatMap(({ heldOut }) => heldOut),
    checks: byBench.flatMap(({ checks }) => checks),
    overOptimisation: subjects.flatMap(overOptimisationPlots),
  };
}

export const everyPlot = ({ stages, heldOut, checks, overOptimisation }: Plots): Plot[] => [
  ...stages.flatMap(({ main, rewards, others }) => [...main, ...rewards, ...others]),
  ...heldOut,
  ...checks,
  ...overOptimisation,
];
