import type { RunEvent } from '../../report/follow.js';
import type { History } from '../../report/history.js';
import { scoresOf } from '../../report/scores.js';
import type { ShowResult } from '../../report/show.js';
import { headlineOf } from '../../store/headline.js';
import { benchLabel } from '../../store/summary.js';
import { mean } from '../../util/numbers.js';
import { printable } from '../../util/terminal-text.js';
import type { CommonFlags } from '../flags.js';
import { duration, fraction, interval, widthOf } from '../output.js';
import { components, curves, heading } from './show.js';

const LINE_METRICS = ['reward', 'accuracy', 'length', 'entropy', 'loss', 'pair_accuracy', 'grad_norm'];
const CHART_HEIGHTS = [8, 6, 4, 3, 2];
const RECENT_STEPS = 20;

export function describeEvent(event: RunEvent, { stages }: History): string {
  const { train } = stages.find(({ stage }) => stage.name === event.stage)!.stage;
  const place = `${event.stage} ${event.step}/${train.steps}`;
  if (event.event === 'step') {
    const { metrics, seconds } = event;
    const values = LINE_METRICS.flatMap((name) =>
      name in metrics ? `${name} ${Number(metrics[name]!.toPrecision(3))}` : [],
    );
    return [place, ...values, `${seconds.toFixed(2)}s`].join('  ');
  }
  const { metric, value, interval: bounds } = headlineOf(event);
  const others = scoresOf(event).filter(({ name, kind }) => name !== metric && kind !== 'check');
  return [
    place,
    `on ${benchLabel(event)}: ${metric} ${fraction(value)} ${interval(bounds)}`,
    ...others.map((score) => `${score.name} ${fraction(score.value)}`),
  ].join('  ');
}

/** The last column stays empty, since writing in it wraps the line on some terminals. */
function clipped(line: string, columns: number): string {
  const whole = printable(line).replace(/[\t\n]/g, ' ');
  const characters = [...whole].slice(0, columns);
  while (characters.length > 0 && widthOf(characters.join('')) >= columns) characters.pop();
  const kept = characters.join('');
  // Half of a number would be read as another.
  return /^\S/.test(whole.slice(kept.length)) ? kept.replace(/ +\S*$/, '') : kept;
}

/** No larger than the window: the curves shrink first, and then go. */
export function describeScreen(
  history: History,
  result: ShowResult,
  flags: CommonFlags,
  size: { columns: number; rows: number },
): string[] {
  const [columns, rows] = [size.columns || 80, size.rows || 24];
  const { run, stage, steps, total_steps: total, evals, warnings } = result;
  const last = steps.at(-1);
  const left = last && mean(steps.slice(-RECENT_STEPS).map(({ seconds }) => seconds)) * (total - last.step);
  const stages = history.stages.map(
    ({ stage: own, steps: done, trainedBy }) =>
      `${own.name} ${trainedBy ? 'cached' : `${done.length}/${own.train.steps}`}`,
  );
  const top = [
    `${heading(result, flags)[0]}${left ? `, about ${duration(left)} left` : ''}`,
    ...(stages.length > 1 ? [`Stages: ${stages.join(', ')}`] : []),
    ...(last ? [describeEvent({ event: 'step', run, stage, ...last }, history)] : []),
  ];
  const latest = new Map(evals.filter(({ trial }) => !trial).map((one) => [one.bench, one]));
  const news = [
    ...[...latest.values()].map((one) => describeEvent({ event: 'evaluation', run, stage, ...one }, history)),
    ...warnings.map(({ message }) => `Warning: ${message}`),
  ];
  const bottom = news.length > 0 ? ['', ...news] : [];
  const room = rows - top.length - bottom.length;
  let charts: string[] = [];
  const fits = CHART_HEIGHTS.some((height) => (charts = curves(steps, height)).length <= room);
  const middle = fits ? charts : [];
  const rewards = components(steps);
  if (middle.length + rewards.length <= room) middle.push(...rewards);
  return [...top, ...middle, ...bottom].slice(0, rows).map((line) => clipped(line, columns));
}
