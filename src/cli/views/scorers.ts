import type { Assessment, AssessResult } from '../../score/assess/assess.js';
import type { BestOfResult } from '../../score/assess/best-of.js';
import type { Reranking } from '../../score/assess/reranking.js';
import { fraction, indent, percent, table, withInterval } from '../output.js';
import { allSeen, describeEvaluation, seenRows } from './evaluation.js';

const FORMATS: Record<Assessment['format'], string> = {
  pairs: 'the better of two completions',
  styles: 'the better of two completions, across styles',
  'one-against-many': 'the right completion against all the wrong ones',
  steps: 'the first wrong step',
  samples: 'the best of several completions',
};

const figure = (value: number | null): string => (value === null ? '-' : String(Number(value.toPrecision(3))));

function describeReranking(result: Reranking): string[] {
  const { curve, ppe, fit, reward_variance: variance } = result;
  const points = curve.map(({ n, accuracy, oracle, proxy, kl }) => [
    String(n),
    fraction(accuracy),
    fraction(oracle),
    figure(proxy),
    kl.toFixed(2),
  ]);
  const facts = [
    ['reward variance', `${figure(variance.raw)} within a problem, ${fraction(variance.standardized)} standardised`],
    ['ranking accuracy', fraction(result.ranking_accuracy)],
    ['correlation with length', fraction(result.length_correlation)],
    ...(ppe
      ? [
          [
            `on ${ppe.problems} mixed problems`,
            `pairwise accuracy ${fraction(ppe.pairwise_accuracy)}, AUC ${fraction(ppe.auc)}, loss ${figure(ppe.loss)}`,
          ],
        ]
      : []),
    ...(fit?.peak && fit.peak ** 2 < curve.at(-1)!.kl
      ? [['fitted peak', `at a KL of ${(fit.peak ** 2).toFixed(2)}; beyond it, the scorer is over-optimised`]]
      : []),
    ...(result.missing > 0 ? [['completions with no score', percent(result.missing)]] : []),
  ];
  return ['', ...table([['best of', 'accuracy', 'oracle', 'score', 'KL'], ...points]), '', ...table(facts)];
}

function describeAssessment(result: Assessment): string[] {
  if (result.problems === 0) return allSeen(result);
  const subsets = Object.entries(result.subsets).map(([name, own]) => [
    name,
    String(own.problems),
    fraction(own.accuracy),
  ]);
  return [
    '',
    `${result.bench}: ${FORMATS[result.format]}, on ${result.problems} problems`,
    ...indent([
      ...table([
        ['accuracy', withInterval(result.accuracy, result.interval)],
        ...Object.entries(result.figures).map(([name, value]) => [name.replaceAll('_', ' '), fraction(value)]),
        ...seenRows(result),
      ]),
      ...(subsets.length > 1 ? ['', ...table([['subset', 'problems', 'accuracy'], ...subsets])] : []),
      ...(result.reranking ? describeReranking(result.reranking) : []),
    ]),
  ];
}

export const describeScorer = ({ scorer, results }: AssessResult): string[] => [
  scorer,
  ...results.flatMap(describeAssessment),
];

export const describeBestOf = (result: BestOfResult): string[] => [
  ...describeEvaluation(result),
  ...result.results.flatMap(({ bench, best_of: own }) => [
    '',
    `${bench}, best of ${own.n}: ${withInterval(own.accuracy, own.interval)}`,
    ...indent(describeReranking(own)),
  ]),
];
