// Ways to turn the log-probabilities of a gold answer's tokens into a reward.
import { mean, populationDeviation, sum } from '../../../util/numbers.js';
import { logSumExp, softmax } from '../../../util/softmax.js';

/** `slopes` is the derivative, in each of the rollout's log-probabilities, of the sum of its group's objectives. */
export interface Measured {
  value: number;
  slopes: number[];
}

/** `group` is [rollout][token]: one answer, after each rollout's trace. */
type Measure = (group: readonly number[][], spreadScale: number) => Measured[];

const each =
  (measure: (logProbs: number[]) => Measured): Measure =>
  (group) =>
    group.map(measure);

const evenly = (logProbs: number[], value: number, slope: number): Measured => ({
  value,
  slopes: logProbs.map(() => slope),
});

const logMeanExp = (values: number[]): number => logSumExp(values) - Math.log(values.length);

/** Every rollout's objective is the group's log mean probability, and its reward is what it adds to that. */
const groupGain: Measure = (group) => {
  const totals = group.map(sum);
  const [whole, shares] = [logMeanExp(totals), softmax(totals)];
  return group.map((logProbs, index) => {
    const gain = group.length > 1 ? whole - logMeanExp(totals.toSpliced(index, 1)) : 0;
    return evenly(logProbs, gain, group.length * shares[index]!);
  });
};

/** The weights count as constants. */
const spreadWeighted: Measure = (group, scale) => {
  const spreads = group[0]!.map((_, token) => populationDeviation(group.map((logProbs) => logProbs[token]!)));
  const slopes = softmax(spreads.map((spread) => spread / scale));
  return group.map((logProbs) => ({ value: sum(logProbs.map((logProb, at) => slopes[at]! * logProb)), slopes }));
};

export const MEASURES = {
  'log-probability': each((own) => evenly(own, sum(own), 1)),
  'mean-log-probability': each((own) => evenly(own, mean(own), 1 / own.length)),
  probability: each((own) => evenly(own, Math.exp(sum(own)), Math.exp(sum(own)))),
  'mean-probability': each((own) => ({
    value: mean(own.map(Math.exp)),
    slopes: own.map((logProb) => Math.exp(logProb) / own.length),
  })),
  'group-gain': groupGain,
  'spread-weighted': spreadWeighted,
} satisfies Record<string, Measure>;

export function rangeOf(measure: keyof typeof MEASURES, debias: boolean): [number, number] {
  if (measure === 'probability' || measure === 'mean-probability') return [0, 1];
  return debias ? [0, Infinity] : [-Infinity, measure === 'group-gain' ? Infinity : 0];
}
