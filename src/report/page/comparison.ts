import { basename } from 'node:path';
import type { CompareResult } from '../../eval/compare.js';
import { concludeControls } from '../../eval/compare/controls.js';
import type { PairedDifference } from '../../eval/statistics.js';
import { differencesBesidesSeed } from '../../recipe/differences.js';
import { groupBy } from '../../util/collections.js';
import { stringify } from '../../util/libraries/yaml.js';
import type { ReportedSubject } from '../gather.js';
import { badge, colourOf, html, percent, section, table } from './html.js';
import type { Content } from './html.js';
import { intervalPlot, spanOf } from './intervals.js';

const signed = (share: number): string => `${share < 0 ? '−' : '+'}${Math.abs(100 * share).toFixed(1)}`;

export function comparisonSection(subjects: readonly ReportedSubject[], result: CompareResult): Content {
  const { comparisons, confidence, warnings } = result;
  // A side may be a subject at an earlier step, as in `lab-1@0`.
  const indexOf = (side: string): number =>
    Math.max(
      0,
      subjects.findIndex(({ name }) => name === side),
      subjects.findIndex(({ name }) => name === side.replace(/@\d+$/, '')),
    );
  const scale = spanOf([0, ...comparisons.flatMap(({ interval }) => interval)]);
  const rows = comparisons
    .filter(({ problems }) => problems > 0)
    .map(({ a, b, bench, difference, interval, verdict, a_result: baseline, b_result: other }) => [
      basename(bench),
      html`${badge(a, indexOf(a))} <span class="quiet">${percent(baseline.accuracy)}</span>`,
      html`${badge(b, indexOf(b))} <span class="quiet">${percent(other.accuracy)}</span>`,
      html`<b>${signed(difference)}</b> <span class="quiet">[${interval.map(signed).join(', ')}]</span>`,
      intervalPlot([{ value: difference, interval }], scale, colourOf(indexOf(b)), 0),
      html`<span class="verdict ${verdict}">${verdict}</span>`,
    ]);
  const level = `${Number((100 * confidence).toFixed(2))}% interval`;
  const note = [
    'The paired difference in accuracy, in points. ',
    comparisons.every(({ compares }) => compares === 'methods')
      ? 'Its interval covers both problems and seeds. '
      : 'With one seed on a side, this compares checkpoints, not methods. ',
    comparisons.length > 1 && `Each interval is widened for ${comparisons.length} comparisons.`,
  ];
  return section('comparison', 'Comparison', note, [
    table(['Bench', 'Baseline', 'Candidate', `Difference, with its ${level}`, '', 'Verdict'], rows, [3]),
    comparisons.map(
      ({ a, b, bench, seen }) =>
        seen !== undefined &&
        html`<p class="note">
          Apart, on ${seen.problems} problems of ${basename(bench)} that were trained on: ${a} ${percent(seen.a)}, ${b}
          ${percent(seen.b)}.
        </p>`,
    ),
    warnings.map((warning) => html`<p class="note">${warning}</p>`),
  ]);
}

export function controlsSection({ controls, confidence }: CompareResult): Content {
  if (controls.length === 0) return false;
  const withInterval = (value: number, interval: readonly number[], show: (value: number) => string): Content =>
    html`<b>${show(value)}</b> <span class="quiet">[${interval.map(show).join(', ')}]</span>`;
  const points = (measured: PairedDifference | null): Content =>
    measured ? withInterval(measured.difference, measured.interval, signed) : '–';
  const whole = (share: number): string => `${Math.round(100 * share)}%`.replace('-', '−');
  const rows = controls.map(({ bench, subject, kind, gain, control_gain: own, explained, beyond }) => [
    basename(bench),
    subject,
    points(gain),
    kind,
    points(own),
    explained ? withInterval(explained.share, explained.interval, whole) : '–',
    points(beyond),
  ]);
  const conclusions = [...groupBy(controls, ({ bench, subject }) => `${bench}\n${subject}`).values()].map(
    (own) => html`<p class="note">On ${basename(own[0]!.bench)}, ${concludeControls(own)}</p>`,
  );
  const note =
    'The same training with a random reward, or one for format alone. Gains are in points from step 0, with ' +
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
  const recipes = subjects.map(({ runs }) => runs[0]!.recipe);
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
  const inFull = subjects.map(
    ({ runs: [first] }) =>
      html`<details>
        <summary>The resolved recipe of ${first!.run}</summary>
        <pre class="recipe">${stringify(first!.recipe)}</pre>
      </details>`,
  );
  const headings = ['Key', ...subjects.map(({ name }, subject) => badge(name, subject))];
  return section('recipes', 'Recipes', note, [rows.length > 0 && table(headings, rows), inFull]);
}
