import { basename } from 'node:path';
import type { CompareResult, Comparison } from '../../eval/compare.js';
import { concludeControls } from '../../eval/compare/controls.js';
import type { PairedDifference } from '../../eval/statistics.js';
import { differencesBesidesSeed } from '../../recipe/differences.js';
import { withoutSecrets } from '../../recipe/secrets.js';
import { groupBy } from '../../util/collections.js';
import { stringify } from '../../util/libraries/yaml.js';
import type { ReportedSubject } from '../gather.js';
import { badge, colourOf, folded, html, section, table, unitsOf } from './html.js';
import type { Content } from './html.js';
import { axisUnder, intervalPlot, ticksOver } from './intervals.js';

export function comparisonSection(subjects: readonly ReportedSubject[], result: CompareResult): Content {
  const { comparisons, confidence, warnings } = result;
  // A side may be an earlier model of a subject, as `lab-1@0` is, or a model of no run.
  const indexOf = (side: string): number => {
    const own = result.subjects.findIndex(({ name }) => name === side);
    const found = subjects.findIndex(({ name }) => name === result.subjects[own]!.subject);
    return found < 0 ? subjects.length + own : found;
  };
  const level = `${Number((100 * confidence).toFixed(2))}% interval`;
  const measured = comparisons.filter(({ problems }) => problems > 0);
  const tables = [...groupBy(measured, ({ metric }) => metric)].map(([metric, own]) => {
    const { value, signed, tick } = unitsOf(metric);
    const ticks = ticksOver([0, ...own.flatMap(({ interval }) => interval)]);
    const side = (name: string, results: Comparison['a_result']): Content =>
      html`${badge(name, indexOf(name))} <span class="quiet">${value(results[metric]!)}</span>`;
    const rows = own.map(({ a, b, bench, difference, interval, verdict, a_result: baseline, b_result: other }) => [
      basename(bench),
      side(a, baseline),
      side(b, other),
      html`<b>${signed(difference)}</b> <span class="quiet">[${interval.map(signed).join(', ')}]</span>`,
      intervalPlot([{ value: difference, interval }], ticks, colourOf(indexOf(b)), 0),
      html`<span class="verdict ${verdict}">${verdict}</span>`,
    ]);
    const headings = ['Bench', 'Baseline', 'Candidate', `Difference in ${metric}, with its ${level}`, '', 'Verdict'];
    return table(
      headings,
      rows,
      [3],
      axisUnder(4, ticks, (at) => tick(at).replace('%', '')),
    );
  });
  const { signed } = unitsOf('reward');
  const byReward = measured.flatMap(({ a, b, bench, rewards = {} }) =>
    Object.entries(rewards).map(([name, one]) => [
      basename(bench),
      `${a} → ${b}`,
      name,
      [one.a, one.b].map(unitsOf('reward').value).join(' → '),
      html`<b>${signed(one.difference)}</b> <span class="quiet">[${one.interval.map(signed).join(', ')}]</span>`,
    ]),
  );
  const note = [
    'The paired difference, which for accuracy is in points. ',
    comparisons.every(({ compares }) => compares === 'methods')
      ? 'Its interval covers both problems and seeds. '
      : 'With one seed on a side, this compares checkpoints, not methods. ',
    comparisons.length > 1 && `Each interval is widened for ${comparisons.length} comparisons.`,
  ];
  return section('comparison', 'Comparison', note, [
    tables,
    byReward.length > 0 && folded('By reward', table(['Bench', '', 'Reward', 'Mean', 'Difference'], byReward, [3, 4])),
    comparisons.map(
      ({ a, b, bench, metric, seen }) =>
        seen !== undefined &&
        html`<p class="note">
          Apart, on ${seen.problems} problems of ${basename(bench)} that were trained on: ${a}
          ${unitsOf(metric).value(seen.a)}, ${b} ${unitsOf(metric).value(seen.b)}.
        </p>`,
    ),
    warnings.map((warning) => html`<p class="note">${warning}</p>`),
  ]);
}

export function controlsSection({ controls, confidence }: CompareResult): Content {
  if (controls.length === 0) return false;
  const withInterval = (value: number, interval: readonly number[], show: (value: number) => string): Content =>
    html`<b>${show(value)}</b> <span class="quiet">[${interval.map(show).join(', ')}]</span>`;
  const points = (metric: string, measured: PairedDifference | null): Content =>
    measured ? withInterval(measured.difference, measured.interval, unitsOf(metric).signed) : '–';
  const whole = (share: number): string => `${Math.round(100 * share)}%`.replace('-', '−');
  const rows = controls.map(({ bench, metric, subject, kind, gain, control_gain: own, explained, beyond }) => [
    basename(bench),
    subject,
    points(metric, gain),
    kind,
    points(metric, own),
    explained ? withInterval(explained.share, explained.interval, whole) : '–',
    points(metric, beyond),
  ]);
  const conclusions = [...groupBy(controls, ({ bench, subject }) => `${bench}\n${subject}`).values()].map(
    (own) => html`<p class="note">On ${basename(own[0]!.bench)}, ${concludeControls(own)}</p>`,
  );
  const note =
    'The same training with a random reward, or one for format alone. Gains are from step 0, for accuracy in points, with ' +
    `${Number((100 * confidence).toFixed(2))}% intervals. A share is given only of a gain that is shown to be real.`;
  const headings = [
    'Bench',
    'Subject',
    'Its gain',
    'Control',
    "Control's gain",
    'Share explained',
    'Subject minus control',
  ];
  return section('controls', 'Controls', note, [table(headings, rows, [2, 4, 5, 6]), conclusions]);
}

function valueCell(value: unknown): Content {
  if (value === null) return html`<span class="quiet">none</span>`;
  return html`<code
    >${stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim()}</code
  >`;
}

export function recipeSection(subjects: readonly ReportedSubject[]): Content {
  const recipes = subjects.map(({ runs }) => withoutSecrets(runs[0]!.recipe));
  const rows = differencesBesidesSeed(recipes).map(({ path, values }) => [
    html`<code>${path}</code>`,
    ...values.map(valueCell),
  ]);
  const mixed = subjects.flatMap(({ name, runs }) => {
    const paths = differencesBesidesSeed(runs.map(({ recipe }) => recipe)).map(({ path }) => path);
    return paths.length > 0
      ? `The runs of ${name} also differ among themselves, in ${paths.join(', ')}; its first is shown. `
      : [];
  });
  const note = [
    subjects.length > 1 && (rows.length > 0 ? 'What differs, besides the seed. ' : 'Nothing differs but the seed. '),
    mixed,
  ];
  const inFull = subjects.map(({ runs }, at) =>
    folded(`The resolved recipe of ${runs[0]!.run}`, html`<pre class="recipe">${stringify(recipes[at])}</pre>`),
  );
  const headings = ['Key', ...subjects.map(({ name }, subject) => badge(name, subject))];
  return section('recipes', 'Recipes', note, [rows.length > 0 && table(headings, rows), inFull]);
}
