// How a stage that samples no bench did on its held-out pairs, steps or completions.
import { accuracyInterval } from '../../eval/estimates.js';
import { range } from '../../util/collections.js';
import { fraction, interval } from '../output.js';

type Metric = (name: string) => number | undefined;

function ofPairs(metric: Metric, split: string): string[] {
  const [accuracy, pairs, longer] = [metric('pair_accuracy'), metric('pairs'), metric('longer_accuracy')];
  if (accuracy === undefined) return [];
  const verdicts = range(pairs ?? 0).map((at) => Number(at < Math.round(accuracy * pairs!)));
  return [
    `Pair accuracy on ${split}: ${fraction(accuracy)}` +
      (pairs ? ` ${interval(accuracyInterval(verdicts, 1))} of ${pairs} pairs` : '') +
      (longer === undefined ? '' : `; the longer completion wins ${fraction(longer)}`),
  ];
}

function ofLabels(metric: Metric, split: string, unit: 'step' | 'reply'): string[] {
  const shares = ['right', 'wrong'].flatMap((kind) => {
    const accuracy = metric(`${unit}_accuracy_${kind}`);
    return accuracy === undefined ? [] : `${fraction(accuracy)} of the ${kind}`;
  });
  const labels = `${metric(`${unit}_labels`)} ${unit === 'step' ? 'steps' : 'completions'}`;
  return shares.length === 0 ? [] : [`Accuracy on ${labels} of ${split}: ${shares.join(', ')}`];
}

export function describeHeldOut(metrics: Record<string, number> = {}): string[] {
  return ['validation', 'test'].flatMap((split) => {
    const metric: Metric = (name) => metrics[`${split}/${name}`];
    return [...ofPairs(metric, split), ...ofLabels(metric, split, 'step'), ...ofLabels(metric, split, 'reply')];
  });
}
