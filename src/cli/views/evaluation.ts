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
    ...indent([...table(rows), ...breakdowns]),
  ];
}

export function describeEvaluation({ run, step, model, results }: EvaluateResult): string[] {
  return [run === null ? model : `${run} at step ${step}`, ...results.flatMap(describeBench)];
}
