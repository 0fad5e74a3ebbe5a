import { componentNames, loggedNames, metricNames, pointsOf, sameCurves, valuesOf } from '../../report/metrics.js';
import { scoresOf, seriesOf } from '../../report/scores.js';
import type { ShowResult } from '../../report/show.js';
import { steeringNotes } from '../../report/steering.js';
import type { StepRecord } from '../../store/steps.js';
import { benchLabel } from '../../store/summary.js';
import { groupBy, range } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import type { CommonFlags } from '../flags.js';
import { duration, fraction, percent, storeFlag, table } from '../output.js';
import { chart } from './chart.js';
import { evaluationTable } from './evaluation.js';

const RL_CURVES = { reward: 'reward', accuracy: 'accuracy in training', length: 'length (tokens)', entropy: 'entropy' };
const OTHER_CURVES = { loss: 'loss', grad_norm: 'gradient norm', pair_accuracy: 'pair accuracy', margin: 'margin' };
const AXIS_WIDTH = 12;

export function heading(result: ShowResult, flags: CommonFlags & { follow?: boolean }): string[] {
  const { run, group, status, error, steps, stage, stages, total_steps: total } = result;
  const time = duration(sum(steps.map(({ seconds }) => seconds)));
  const where = stages.length > 1 ? `stage ${stage}, ` : '';
  const progress = steps.length > 0 ? `step ${steps.at(-1)!.step} of ${total} (${time})` : 'no steps on record';
  const lines = [`${run}${group === null ? '' : ` (group ${group})`}: ${status}, ${where}${progress}`];
  if (result.trained_by) lines.push(`The stage came from the cache. These are the steps of ${result.trained_by}.`);
  lines.push(...steeringNotes(result));
  if (error !== null) lines.push(error);
  if (status === 'interrupted') lines.push(`Continue with: rlr resume ${run}${storeFlag(flags)}`);
  if (steps.length > 0 || stages.length === 1 || flags.follow) return lines;
  return [
    ...lines,
    stage === stages.at(-1)
      ? `See an earlier stage with: rlr show ${run} --stage ${stages[0]}${storeFlag(flags)}`
      : 'A stage that comes from the cache has its steps in the run that first trained it.',
  ];
}

/** Two to a row where the terminal is wide enough. */
export function curves(steps: readonly StepRecord[], height?: number): string[] {
  const columns = Math.min(process.stdout.columns || 80, 140);
  const perRow = columns >= 80 ? 2 : 1;
  const cell = Math.floor(columns / perRow);
  const titles: Record<string, string> = steps.some(({ metrics }) => 'reward' in metrics) ? RL_CURVES : OTHER_CURVES;
  const charts = sameCurves(steps, Object.keys(titles))
    .map((names) =>
      chart([{ label: '', points: pointsOf(steps, names[0]!) }], {
        title: names.map((name) => titles[name]).join(' = '),
        width: Math.max(10, cell - AXIS_WIDTH),
        height,
      }),
    )
    .filter(({ length }) => length > 0);
  return range(Math.ceil(charts.length / perRow)).flatMap((row) => {
    const beside = charts.slice(row * perRow, (row + 1) * perRow);
    const lines = range(Math.max(...beside.map(({ length }) => length))).map((line) =>
      beside.map((own) => (own[line] ?? '').padEnd(cell)).join(''),
    );
    return ['', ...lines.map((line) => line.trimEnd())];
  });
}

export function components(steps: readonly StepRecord[]): string[] {
  const window = Math.ceil(steps.length / 10);
  const average = (values: number[]): string => (values.length > 0 ? fraction(mean(values)) : '-');
  const ends = (metric: string): string[] =>
    [steps.slice(0, window), steps.slice(-window)].map((part) => average(valuesOf(part, metric)));
  const rows = [
    ...componentNames(steps).map((name) => [
      name,
      ...ends(`reward/${name}`),
      percent(mean(valuesOf(steps, `missing/${name}`))),
    ]),
    ...loggedNames(metricNames(steps)).map((name) => [name, ...ends(name)]),
  ];
  const span = window === 1 ? 'step' : `${window} steps`;
  return rows.length > 0 ? ['', ...table([['reward', `first ${span}`, `last ${span}`, 'missing'], ...rows])] : [];
}

/** By field or instruction, and IFEval's figures: each bench's first evaluation beside its latest. */
function parts(evals: ShowResult['evals']): string[] {
  return [...groupBy(evals, seriesOf).values()].flatMap((series) => {
    const ends = [...new Set([series[0]!, series.at(-1)!])];
    const columns = ends.map((result) => new Map(scoresOf(result).map(({ name, value }) => [name, fraction(value)])));
    const rows = scoresOf(ends.at(-1)!)
      .filter(({ kind }) => kind === 'ifeval' || kind === 'check')
      .map(({ name }) => [name, ...columns.map((column) => column.get(name) ?? '-')]);
    return rows.length > 0
      ? ['', ...table([[benchLabel(ends[0]!), ...ends.map(({ step }) => `step ${step}`)], ...rows])]
      : [];
  });
}

export function describeRun(result: ShowResult, flags: CommonFlags): string[] {
  const { steps, evals, warnings } = result;
  return [
    ...heading(result, flags),
    ...curves(steps),
    ...components(steps),
    ...(evals.length > 0 ? ['', ...evaluationTable(evals)] : []),
    ...parts(evals),
    ...warnings.flatMap(({ message, advice }) => ['', `Warning: ${message}`, `  ${advice}`]),
    ...(warnings.length === 0 && steps.length > 0 ? ['', 'No warnings.'] : []),
  ];
}
