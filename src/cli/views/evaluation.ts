import type { EvaluateResult } from '../../eval/request.js';
import { describeStops } from '../../eval/stops.js';
import type { EvalSummary } from '../../store/evaluations.js';
import { fraction, indent, percent, table, withInterval } from '../output.js';

export const seenRows = ({ seen }: Pick<EvalSummary, 'seen'>): string[][] =>
  seen
    ? [
        [
          'trained on',
          `${withInterval(seen.accuracy, seen.interval)}, on ${seen.problems} problems that are left out above`,
        ],
      ]
    : [];

export const allSeen = ({ bench, seen }: Pick<EvalSummary, 'bench' | 'seen'>): string[] => [
  '',
  `${bench}: no held-out accuracy, since all ${seen!.problems} problems were trained on`,
  ...indent([`trained on  ${withInterval(seen!.accuracy, seen!.interval)}`]),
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

function describeBench(result: EvaluateResult['results'][number]): string[] {
  if (result.problems === 0) return allSeen(result);
  const { temperature, max_tokens: maxTokens, stop } = result.settings;
  const failures = [
    `${percent(result.wrong)} wrong`,
    `${percent(result.unextractable)} with no declared answer`,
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
  const rows = [
    ['accuracy', withInterval(result.accuracy, result.interval)],
    ...(result.f1 === undefined ? [] : [['F1', `${fraction(result.f1)}  (accuracy is exact match)`]]),
    ['lenient', withInterval(result.lenient_accuracy, result.lenient_interval)],
    ...checkRows(result),
    ...(result.samples > 1 ? repeatedSampling : []),
    ...(result.swap_consistency === undefined
      ? []
      : [['swapped', `${percent(result.swap_consistency)} of verdicts stand`]]),
    ['the rest', failures.join(', ')],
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

export function describeEvaluation({ run, step, model, results }: EvaluateResult): string[] {
  return [run === null ? model : `${run} at step ${step}`, ...results.flatMap(describeBench)];
}
