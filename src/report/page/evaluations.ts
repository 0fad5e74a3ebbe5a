import { describeStops } from '../../eval/stops.js';
import { headlineOf } from '../../store/headline.js';
import { benchLabel } from '../../store/summary.js';
import { mean, variance } from '../../util/numbers.js';
import type { ReportedSubject } from '../gather.js';
import type { Evaluated } from '../history.js';
import { scoresOf } from '../scores.js';
import type { BenchResults, Score } from '../scores.js';
import { badge, colourOf, counted, folded, html, section, table, unitsOf } from './html.js';
import type { Content, Markup } from './html.js';
import { axisUnder, intervalPlot, spanOf, ticksOver } from './intervals.js';

const share = unitsOf('accuracy').value;
const headlineIn = (result: Evaluated): number => headlineOf(result).value;
const titleOf = (result: Evaluated): string => (headlineOf(result).metric === 'reward' ? 'Reward' : 'Accuracy');
const isChecked = ({ accuracy }: Evaluated): boolean => Number.isFinite(accuracy);

/** By subject: its runs' results before training, and their latest. */
const endsOf = ({ evals }: BenchResults): { starts: Evaluated[]; finals: Evaluated[] }[] =>
  evals.map((runs) => ({
    starts: runs.flatMap((own) => own.findLast(({ step }) => step === 0) ?? []),
    finals: runs.flatMap((own) => own.at(-1) ?? []),
  }));

/** An interval for one run, and the standard deviation for several. */
function uncertainty(results: readonly Evaluated[]): string {
  const { metric, interval } = headlineOf(results[0]!);
  const { points } = unitsOf(metric);
  if (results.length === 1) return `[${interval.map(points).join(', ')}]`;
  return `± ${points(Math.sqrt(variance(results.map(headlineIn))))}`;
}

function summaryTable(subjects: readonly ReportedSubject[], bench: BenchResults): Markup {
  const { example } = bench;
  const units = unitsOf(headlineOf(example).metric);
  const ends = endsOf(bench);
  const ticks = ticksOver(
    ends.flatMap(({ starts, finals }) => [
      ...[...starts, ...finals].map(headlineIn),
      ...finals.flatMap((result) => headlineOf(result).interval),
    ]),
  );
  const hasUnscored = ends.some(({ finals }) => finals.some((result) => result.reward_missing));
  const hasSeen = ends.some(({ finals }) => finals.some((result) => result.seen));
  const rows = ends.flatMap(({ starts, finals }, subject): Content[][] => {
    if (finals.length === 0) return [];
    const average = (key: 'lenient_accuracy' | 'truncated' | 'length' | 'reward_missing'): number =>
      mean(finals.map((result) => result[key] ?? 0));
    const before = mean(starts.map(headlineIn));
    return [
      [
        badge(subjects[subject]!.name, subject),
        finals.length,
        [...new Set(spanOf(finals.map(({ step }) => step)))].join('–'),
        units.value(before),
        html`<b>${units.value(mean(finals.map(headlineIn)))}</b> <span class="quiet">${uncertainty(finals)}</span>`,
        intervalPlot(finals.map(headlineOf), ticks, colourOf(subject), before),
        ...(isChecked(example) ? [share(average('lenient_accuracy'))] : []),
        ...(hasUnscored ? [share(average('reward_missing'))] : []),
        share(average('truncated')),
        average('length').toFixed(0),
        ...(hasSeen ? [[...new Set(spanOf(finals.map(({ seen }) => seen?.problems ?? 0)))].join('–')] : []),
      ],
    ];
  });
  const headings = [
    ...['', 'Runs', 'Step', 'Before', titleOf(example), '95% interval of each run'],
    ...(isChecked(example) ? ['Lenient'] : []),
    ...(hasUnscored ? ['Unscored'] : []),
    ...['Truncated', 'Tokens'],
    ...(hasSeen ? ['Trained on, left out'] : []),
  ];
  return table(headings, rows, [1, 2, 3, 4, 6, 7, 8, 9, 10], axisUnder(5, ticks, units.tick));
}

/** A row for each score of the given kinds, and a column for each subject. */
function scoreTable(subjects: readonly ReportedSubject[], bench: BenchResults, kinds: Score['kind'][]): Content {
  const ends = endsOf(bench);
  const scores = ends.flatMap(({ finals }) => finals.flatMap((result) => scoresOf(result).slice(1)));
  const rows = [...new Map(scores.map(({ name, kind }) => [name, kind]))]
    .filter(([, kind]) => kinds.includes(kind))
    .map(([name, kind]) => {
      const average = (results: Evaluated[]): string =>
        unitsOf(kind).value(
          mean(results.flatMap((result) => scoresOf(result).find((one) => one.name === name)?.value ?? [])),
        );
      const cells = ends.map(
        ({ starts, finals }) =>
          html`${starts.length > 0 && finals.some(({ step }) => step > 0) && html`<span class="quiet">${average(starts)} → </span>`}${average(finals)}`,
      );
      return [name, ...cells];
    });
  const headings = ['', ...subjects.map(({ name }, subject) => badge(name, subject))];
  return rows.length > 0 && html`<div class="scores">${table(headings, rows, [...headings.keys()].slice(1))}</div>`;
}

function detailTable(subjects: readonly ReportedSubject[], { example, evals }: BenchResults): Markup {
  const ks = Object.keys(example.pass_at_k).slice(1);
  const columns: [string, (result: Evaluated) => number][] = [
    ...ks.map((k): (typeof columns)[number] => [`pass@${k}`, (result) => result.pass_at_k[k]!]),
    ['Majority', ({ majority }) => majority],
    ['Wrong', ({ wrong }) => wrong],
    ['No answer', ({ unextractable }) => unextractable],
    ['Truncated', ({ truncated }) => truncated],
  ];
  const shown = columns.filter(([, read]) => Number.isFinite(read(example)));
  const rows = subjects.flatMap(({ runs }, subject) =>
    runs.flatMap(({ run }, at) =>
      evals[subject]![at]!.map((result) => [
        badge(run, subject),
        result.step,
        unitsOf(headlineOf(result).metric).value(headlineIn(result)),
        uncertainty([result]),
        ...shown.map(([, read]) => share(read(result))),
      ]),
    ),
  );
  const headings = ['', 'Step', titleOf(example), '95% interval', ...shown.map(([heading]) => heading)];
  return table(headings, rows, [...headings.keys()].slice(1));
}

export function evaluationSection(subjects: readonly ReportedSubject[], benches: readonly BenchResults[]): Content {
  const tables = benches.map((bench) => {
    const { problems, samples, temperature, max_tokens: maxTokens, stop } = bench.example.settings;
    const settings = `${counted(problems, 'problem')} × ${counted(samples, 'sample')}, temperature ${temperature}, up to ${maxTokens} tokens${describeStops(stop)}`;
    const checks = scoreTable(subjects, bench, ['check']);
    return html`<div id="bench-${bench.series}">
      <h3>${benchLabel(bench.example)} <span class="quiet">${settings}</span></h3>
      ${summaryTable(subjects, bench)} ${scoreTable(subjects, bench, ['accuracy', 'reward', 'ifeval'])}
      ${checks && folded('By field or instruction', checks)} ${folded('Every evaluation', detailTable(subjects, bench))}
    </div>`;
  });
  const note =
    'The latest evaluation of each run; ± is the standard deviation between runs. The dashed line is the score before training.';
  return benches.length > 0 && section('evaluations', 'Evaluations', note, tables);
}
