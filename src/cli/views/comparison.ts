import { basename, isAbsolute } from 'node:path';
import type { BenchResult, ComparedSubject, CompareResult, Comparison, ControlResult } from '../../eval/compare.js';
import { concludeControls } from '../../eval/compare/controls.js';
import type { PairedDifference } from '../../eval/statistics.js';
import { groupBy } from '../../util/collections.js';
import { duration, fraction, indent, percent, table } from '../output.js';
import { describeCoverage, describeEfficiency } from './analyses.js';
import { chart } from './chart.js';

const LONGEST_VALUE = 60;

const signed = (value: number): string =>
  Number.isNaN(value) ? '?' : value < -1e-12 ? fraction(value) : `+${fraction(Math.abs(value))}`;
const estimate = ({ difference, interval }: PairedDifference): string =>
  `${signed(difference)} [${interval.map(signed).join(', ')}]`;

const benchLabel = (bench: string): string => (isAbsolute(bench) ? basename(bench) : bench);

function describeValue(value: unknown): string {
  const text =
    value === null ? '-' : typeof value === 'string' && !value.includes('\n') ? value : JSON.stringify(value);
  if (text.length <= LONGEST_VALUE) return text;
  return isAbsolute(text) ? `...${text.slice(3 - LONGEST_VALUE)}` : `${text.slice(0, LONGEST_VALUE - 3)}...`;
}

function describeRecipes({ subjects, recipe_differences: differences }: CompareResult): string[] {
  if (subjects.filter(({ runs }) => runs.length > 0).length < 2) return [];
  if (differences.length === 0) return ['The recipes are the same, seeds aside.', ''];
  const rows = differences.map(({ path, values }) => [path, ...values.map(describeValue)]);
  return ['What differs', ...indent(table([['', ...subjects.map(({ name }) => name)], ...rows])), ''];
}

function describeCosts(all: readonly ComparedSubject[]): string[] {
  const subjects = all.filter(({ runs }) => runs.length > 0);
  if (subjects.length === 0) return [];
  const relative = (subject: ComparedSubject, key: 'tokens' | 'seconds'): string =>
    subject === subjects[0] || subjects[0]![key] === 0 ? '' : ` (${(subject[key] / subjects[0]![key]).toFixed(2)}x)`;
  const rows = subjects.map((subject) => [
    subject.name,
    subject.seeds.join(','),
    [...new Set(subject.runs.map(({ step }) => step))].join(','),
    Math.round(subject.tokens).toLocaleString('en') + relative(subject, 'tokens'),
    duration(subject.seconds) + relative(subject, 'seconds'),
  ]);
  return ['Training, for each run', ...indent(table([['', 'seeds', 'steps', 'tokens', 'time'], ...rows])), ''];
}

function describeCurves(subjects: readonly ComparedSubject[]): string[] {
  const seriesOf = (metric: string) =>
    subjects
      .map(({ name, curves }) => ({ label: name, points: curves[metric] ?? [] }))
      .filter(({ points }) => points.length > 1);
  // Rewards differ between recipes, so accuracy is the fair curve wherever there is one.
  const main = ['accuracy', 'reward', 'loss'].find((metric) => seriesOf(metric).length > 0);
  if (!main) return [];
  return [main, 'length'].flatMap((metric) => [
    ...chart(seriesOf(metric), { title: `Training ${metric} by step`, height: 8 }),
    '',
  ]);
}

/** Where they say more than the verdict does. */
function describeRewards(comparisons: readonly Comparison[]): string[] {
  const { a, metric, rewards = {}, a_result: baseline } = comparisons[0]!;
  const names = Object.keys(rewards);
  if (names.length === 0 || (names.length === 1 && Math.abs(rewards[names[0]!]!.a - baseline[metric]!) < 1e-9))
    return [];
  const rows = comparisons.flatMap(({ b, b_result: result, reward, rewards: each }) => {
    const mixed = metric === 'accuracy' &&
      reward && { 'weighted sum': { ...reward, a: baseline.reward!, b: result.reward! } };
    return Object.entries({ ...mixed, ...each }).map(([name, one], at) => [
      ...[at === 0 ? b : '', name],
      ...[`${fraction(one.a)} to ${fraction(one.b)}`, estimate(one), one.verdict],
    ]);
  });
  return ['', ...table([[`minus ${a}`, 'reward', 'mean', 'difference', 'verdict'], ...rows])];
}

function describeBench(comparisons: readonly Comparison[], confidence: number): string[] {
  const { a, a_result: baseline, bench, settings, problems, seen, metric, lenient } = comparisons[0]!;
  const [byReward, isChecked] = [metric === 'reward', lenient !== null];
  const resultRow = (name: string, result: BenchResult): string[] => [
    name,
    ...(byReward ? [fraction(result.reward!)] : []),
    ...(isChecked ? [result.accuracy, result.lenient_accuracy].map(fraction) : []),
    percent(result.truncated),
    result.length.toFixed(0),
    result.accuracies.length > 1 ? (byReward ? result.run_rewards! : result.accuracies).map(fraction).join(' ') : '',
  ];
  const results = [resultRow(a, baseline), ...comparisons.map(({ b, b_result }) => resultRow(b, b_result))];
  const bySeed = results.some((row) => row.at(-1)) ? 'by seed' : '';
  const level = `${+(100 * confidence).toFixed(2)}%`;
  const samples = settings.samples > 1 ? ` x ${settings.samples} samples` : '';
  const onSeen = seen
    ? [
        `Apart, on ${seen.problems} problems that were trained on: ` +
          [`${a} ${fraction(seen.a)}`, ...comparisons.map((row) => `${row.b} ${fraction(row.seen!.b)}`)].join(', '),
      ]
    : [];
  if (problems === 0)
    return [`${benchLabel(bench)}: no problem is held out, so there is no verdict`, ...indent(onSeen), ''];
  return [
    `${benchLabel(bench)}: ${problems} problems${samples}, ` +
      `temperature ${settings.temperature}, up to ${settings.max_tokens} tokens`,
    ...indent([
      ...table([
        [
          '',
          ...(byReward ? ['reward'] : []),
          ...(isChecked ? ['accuracy', 'lenient'] : []),
          'truncated',
          'length',
          bySeed,
        ],
        ...results,
      ]),
      '',
      ...table([
        [
          `minus ${a}`,
          `${byReward ? 'reward ' : ''}difference [${level} interval]`,
          'verdict',
          byReward ? '' : 'lenient difference',
        ],
        ...comparisons.map((row) => [
          row.b,
          estimate(row),
          row.verdict.toUpperCase(),
          byReward ? '' : estimate(row.lenient!),
        ]),
      ]),
      ...describeRewards(comparisons),
      ...onSeen,
    ]),
    '',
  ];
}

function describeControls(rows: readonly ControlResult[]): string[] {
  const { subject, bench, gain, metric } = rows[0]!;
  const whole = (share: number): string => `${Math.round(100 * share)}%`;
  const cells = rows.map(({ kind, seeds, accuracy, reward = accuracy, control_gain: own, explained, beyond }) => [
    kind,
    seeds.join(','),
    fraction(reward),
    own ? estimate(own) : '-',
    explained ? `${whole(explained.share)} [${explained.interval.map(whole).join(', ')}]` : '-',
    estimate(beyond),
  ]);
  return [
    `Controls of ${subject} on ${benchLabel(bench)}` + (gain ? `, where it gained ${estimate(gain)} from step 0` : ''),
    ...indent([
      ...table([['control', 'seeds', metric, 'gain', 'share explained', `${subject} minus it`], ...cells]),
      concludeControls(rows),
    ]),
    '',
  ];
}

function describeScope({ comparisons, subjects }: CompareResult): string[] {
  const lone = [...new Set(subjects.filter(({ seeds }) => seeds.length === 1).map(({ name }) => name))];
  const formatOnly = comparisons.filter(
    ({ metric, verdict, lenient }) => metric === 'accuracy' && ![lenient!.verdict, 'inconclusive'].includes(verdict),
  );
  return [
    lone.length === 0
      ? `The intervals cover ${subjects.some(({ seeds }) => seeds.length > 0) ? 'both problems and seeds' : 'the choice of problems'}.`
      : `With one seed (${lone.join(', ')}), this compares checkpoints, not methods: another seed may give another ` +
        'verdict.\nTo compare methods, train several seeds: rlr sweep <recipe> --seeds 1,2,3',
    ...(comparisons.length > 1
      ? [`The intervals are widened so that all ${comparisons.length} hold at once with 95% confidence (Bonferroni).`]
      : []),
    ...[...new Set(formatOnly.map(({ b }) => b))].map(
      (name) => `Lenient grading does not confirm the verdict on ${name}: the difference may be one of answer format.`,
    ),
  ];
}

export function describeComparison(result: CompareResult): string[] {
  const byBench = [...groupBy(result.comparisons, ({ bench }) => bench).values()];
  return [
    ...describeCurves(result.subjects),
    ...describeRecipes(result),
    ...describeCosts(result.subjects),
    ...byBench.flatMap((comparisons) => describeBench(comparisons, result.confidence)),
    ...result.comparisons.flatMap(describeCoverage),
    ...[...groupBy(result.efficiency, ({ bench }) => bench).values()].flatMap(describeEfficiency),
    ...[...groupBy(result.controls, ({ bench, subject }) => `${bench}\n${subject}`).values()].flatMap(describeControls),
    ...describeScope(result),
  ];
}
