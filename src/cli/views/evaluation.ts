import type { EvaluateResult } from '../../eval/request.js';
import { describeStops } from '../../eval/stops.js';
import type { EvalSummary, MeanScore } from '../../store/evaluations.js';
import { benchLabel } from '../../store/summary.js';
import type { RunSummary } from '../../store/summary.js';
import { fraction, indent, interval, percent, table, withInterval } from '../output.js';

const isChecked = ({ accuracy }: { accuracy: number }): boolean => Number.isFinite(accuracy);

export const seenRows = ({ seen }: Pick<EvalSummary, 'seen'>): string[][] =>
  seen
    ? [
        [
          'trained on',
          `${isChecked(seen) ? `${withInterval(seen.accuracy, seen.interval)}, on ` : ''}${seen.problems} problems that are left out above`,
        ],
      ]
    : [];

export const allSeen = ({ bench, seen }: Pick<EvalSummary, 'bench' | 'seen'>): string[] => [
  '',
  `${bench}: no held-out ${isChecked(seen!) ? 'accuracy' : 'reward'}, since all ${seen!.problems} problems were trained on`,
  ...indent(isChecked(seen!) ? [`trained on  ${withInterval(seen!.accuracy, seen!.interval)}`] : []),
];

const MOST_CHECKS = 40;

function checkRows({ checks, ifeval }: EvalSummary): string[][] {
  if (!checks) return [];
  if (!ifeval) return [['fields', `${fraction(checks.accuracy)}, lenient ${fraction(checks.lenient_accuracy)}`]];
  const both = (level: 'prompt' | 'inst'): string =>
    `strict ${fraction(ifeval[`${level}_level_strict_acc`])}, loose ${fraction(ifeval[`${level}_level_loose_acc`])}`;
  return [
    ['prompt-level', both('prompt')],
    ['instruction-level', both('inst')],
  ];
}

function checkTable({ checks, ifeval }: EvalSummary): string[] {
  if (!checks) return [];
  const all = Object.entries(checks.by_name);
  const commonest = all.toSorted(([, a], [, b]) => b.count - a.count).slice(0, MOST_CHECKS);
  const rows = all
    .filter((entry) => commonest.includes(entry))
    .map(([name, one]) => [name, String(one.count), fraction(one.accuracy), fraction(one.lenient_accuracy)]);
  return [
    '',
    ...table([
      ifeval ? ['instruction', 'count', 'strict', 'loose'] : ['field', 'count', 'accuracy', 'lenient'],
      ...rows,
    ]),
    ...(all.length > rows.length ? [`--json has ${all.length - rows.length} more.`] : []),
  ];
}

function rewardRows({
  reward,
  reward_interval: bounds,
  reward_missing: unscored,
  rewards = {},
}: EvalSummary): string[][] {
  const describe = ({ mean, interval, missing }: MeanScore): string => {
    if (Number.isNaN(mean)) return 'no completion was scored';
    const figure = Number.isNaN(interval[0]) ? fraction(mean) : withInterval(mean, interval);
    return missing > 0 ? `${figure}, without the ${percent(missing)} that got no score` : figure;
  };
  const each = Object.entries(rewards);
  if (reward === undefined) return each.map(([name, score]) => [`reward ${name}`, describe(score)]);
  const parts = each.length === 1 && each[0]![1].mean === reward ? [] : each;
  return [
    ['reward', describe({ mean: reward, interval: bounds!, missing: unscored! })],
    ...parts.map(([name, score]) => [`  ${name}`, describe(score)]),
  ];
}

function describeBench(result: EvaluateResult['results'][number]): string[] {
  if (result.problems === 0) return allSeen(result);
  const { temperature, max_tokens: maxTokens, stop } = result.settings;
  const failures = [
    ...(isChecked(result)
      ? [`${percent(result.wrong)} wrong`, `${percent(result.unextractable)} with no declared answer`]
      : []),
    `${percent(result.truncated)} truncated`,
    ...(result.too_long > 0 ? [`${percent(result.too_long)} beyond the model's context`] : []),
  ];
  const repeatedSampling = [
    [
      'pass@k',
      Object.entries(result.pass_at_k)
        .map(([k, value]) => `@${k} ${fraction(value)}`)
        .join('  '),
    ],
    ['majority', fraction(result.majority)],
  ];
  const verdicts = [
    ['accuracy', withInterval(result.accuracy, result.interval)],
    ...(result.f1 === undefined ? [] : [['F1', `${fraction(result.f1)}  (accuracy is exact match)`]]),
    ['lenient', withInterval(result.lenient_accuracy, result.lenient_interval)],
    ...checkRows(result),
    ...(result.samples > 1 ? repeatedSampling : []),
    ...(result.swap_consistency === undefined
      ? []
      : [['swapped', `${percent(result.swap_consistency)} of verdicts stand`]]),
    ['the rest', failures.join(', ')],
  ];
  const checked = isChecked(result) ? verdicts : [['cut short', failures.join(', ')]];
  const rows = [
    ...(result.metric ? [...rewardRows(result), ...checked] : [...checked, ...rewardRows(result)]),
    ['length', `${result.length.toFixed(0)} tokens`],
    ...(result.copies ? [['copies', `${result.copies} rows repeat a problem, and count with it`]] : []),
    ...seenRows(result),
  ];
  const breakdowns = Object.entries(result.breakdown).flatMap(([column, classes]) => [
    '',
    ...table([
      [column, 'problems', 'accuracy'],
      ...Object.entries(classes).map(([value, { problems, accuracy }]) => [
        value,
        String(problems),
        fraction(accuracy),
      ]),
    ]),
  ]);
  const samples = result.samples > 1 ? ` x ${result.samples} samples` : '';
  return [
    '',
    `${result.bench}: ${result.problems} problems${samples}, temperature ${temperature}, up to ${maxTokens} tokens${describeStops(stop)}`,
    ...indent([...table(rows), ...checkTable(result), ...breakdowns]),
  ];
}

type Listed = RunSummary['evals'][number];

const MOST_REWARD_COLUMNS = 4;
const known = (value?: number): string => (Number.isFinite(value) ? fraction(value!) : '');
const knownInterval = (bounds?: Listed['interval']): string => (Number.isFinite(bounds?.[0]) ? interval(bounds!) : '');

/** A run's evaluations, in the columns that any of them fills. */
export function evaluationTable(evals: readonly Listed[]): string[] {
  const names = [...new Set(evals.flatMap(({ rewards = {} }) => Object.keys(rewards)))];
  const saysMore = evals.some(({ reward, accuracy, metric }) => metric || Math.abs(reward! - accuracy) > 1e-9);
  type Column = [heading: string, cell: (result: Listed) => string];
  const rewards: Column[] = [
    ['reward', ({ reward }) => known(reward)],
    ['95% interval', ({ reward_interval: bounds, metric }) => (metric ? knownInterval(bounds) : '')],
    ['unscored', ({ reward_missing: missing }) => (missing ? percent(missing) : '')],
    ...(names.length > 1 ? names : [])
      .slice(0, MOST_REWARD_COLUMNS)
      .map((name): Column => [name, ({ rewards }) => known(rewards?.[name]?.mean)]),
  ];
  const all: Column[] = [
    ['bench', benchLabel],
    ['step', ({ step }) => String(step)],
    ['problems', ({ problems, samples }) => `${problems}${samples > 1 ? ` x ${samples}` : ''}`],
    ['accuracy', ({ accuracy }) => known(accuracy)],
    ['95% interval', (result) => knownInterval(result.interval)],
    ['F1', ({ f1 }) => known(f1)],
    ['lenient', (result) => known(result.lenient_accuracy)],
    ['fields', ({ checks, ifeval }) => (ifeval ? '' : known(checks?.accuracy))],
    ['instructions', ({ ifeval }) => known(ifeval?.inst_level_strict_acc)],
    ...(saysMore ? rewards : []),
    ['length', ({ length }) => length.toFixed(0)],
    [
      'trained on, apart',
      ({ seen }) => (seen ? `${isChecked(seen) ? `${fraction(seen.accuracy)} of ` : ''}${seen.problems}` : ''),
    ],
  ];
  const columns = all.filter(([, cell]) => evals.some(cell));
  const more = saysMore ? names.slice(MOST_REWARD_COLUMNS) : [];
  return [
    ...table([columns.map(([heading]) => heading), ...evals.map((result) => columns.map(([, cell]) => cell(result)))]),
    ...(more.length > 0 ? [`The reward also includes ${more.join(', ')}; \`rlr compare\` shows each.`] : []),
  ];
}

export function describeEvaluation({ run, step, model, results }: EvaluateResult): string[] {
  return [step === null ? model : `${run} at step ${step}`, ...results.flatMap(describeBench)];
}
