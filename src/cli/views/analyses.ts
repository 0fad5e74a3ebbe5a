// The parts of a comparison that go beyond final accuracy.
import { basename } from 'node:path';
import type { Comparison, Cost, Efficiency } from '../../eval/compare.js';
import { binName } from '../../eval/compare/coverage.js';
import { duration, fraction, indent, table } from '../output.js';
import { chart } from './chart.js';

const whole = (value: number): string => Math.round(value).toLocaleString('en');
const count = (value: number): string => String(Number(value.toFixed(1)));
const rate = (value: number | null): string => (value === null ? '-' : fraction(value));

export function describeCoverage({ a, b, bench, coverage }: Comparison): string[] {
  if (!coverage) return [];
  const { k, pass_at_k: curve, answer_entropy: entropy } = coverage;
  const sides = [a, b].map((name, side) => [
    name,
    ...curve.map((point) => fraction(side === 0 ? point.a : point.b)),
    fraction(entropy[side]!),
  ]);
  const bins = coverage.by_difficulty.map(({ up_to: edge, problems, accuracy, pass_at_k: solved }) => [
    binName(edge),
    String(problems),
    ...[accuracy, solved].map((pair) => pair.map(fraction).join(' to ')),
  ]);
  return [
    `What changed from ${a} to ${b} on ${basename(bench)}`,
    ...indent([
      ...table([['', ...curve.map((point) => `pass@${point.k}`), 'answer entropy'], ...sides]),
      '',
      `Problems solved within ${k} samples: ${count(coverage.both)} by both, ${count(coverage.gained)} gained, ` +
        `${count(coverage.lost)} lost, ${count(coverage.neither)} by neither.`,
      `Retention ${rate(coverage.retention)}, discovery ${rate(coverage.discovery)}. Between two halves of the ` +
        `samples of ${a}, luck alone gains and loses ${count(coverage.by_chance)}.`,
      '',
      ...table([[`accuracy of ${a}`, 'problems', 'accuracy', `pass@${Math.floor(k / 2)}`], ...bins]),
    ]),
    '',
  ];
}

export function describeEfficiency(rows: readonly Efficiency[]): string[] {
  const { bench, metric, target, reached: baseline } = rows[0]!;
  const cell = (row: Efficiency, key: keyof Cost, show: (value: number) => string): string => {
    if (!row.reached) return key === 'step' ? 'never' : '';
    const relative = row !== rows[0] && baseline?.[key] ? ` (${(row.reached[key] / baseline[key]).toFixed(2)}x)` : '';
    return show(row.reached[key]) + (key === 'step' ? '' : relative);
  };
  const cells = rows.map((row) => [
    row.subject,
    ...(['step', 'tokens', 'replies'] as const).map((key) => cell(row, key, whole)),
    cell(row, 'seconds', duration),
    `${row.by_run.filter(Boolean).length} of ${row.by_run.length}`,
  ]);
  const curves = (['tokens', 'seconds'] as const).flatMap((key) => {
    const series = rows
      .filter(({ curve }) => curve.length > 1)
      .map(({ subject, curve }) => ({
        label: subject,
        points: curve.map((point): [number, number] => [Number(point[key].toPrecision(3)), point.accuracy]),
      }));
    return series.length > 0
      ? [
          ...chart(series, {
            title: `${metric === 'reward' ? 'Reward' : 'Accuracy'} on ${basename(bench)} by ${key}`,
            height: 8,
          }),
          '',
        ]
      : [];
  });
  return [
    ...curves,
    `To reach ${metric === 'reward' ? 'a reward' : 'an accuracy'} of ${fraction(target)} on ${basename(bench)}`,
    ...indent(table([['', 'steps', 'tokens', 'completions', 'time', 'runs that did'], ...cells])),
    '',
  ];
}
