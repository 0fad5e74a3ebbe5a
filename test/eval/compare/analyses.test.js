import assert from 'node:assert/strict';
import { test } from 'node:test';
import { costToReach } from '../../../dist/eval/compare/cost.js';
import { answerEntropy, coverageOf, supportRates } from '../../../dist/eval/compare/coverage.js';
import { distanceOfBestOf, fitGain } from '../../../dist/eval/over-optimisation.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';

const near = (actual, expected, within = 1e-4) => assert.ok(Math.abs(actual - expected) < within, `${actual}`);
/** One run: a string of 0s and 1s for each problem. */
const run = (...problems) => [problems.map((marks) => [...marks].map((mark) => ({ correct: +mark, extracted: mark })))];

test('invisible-leash: the rates of support, and the entropy of answers', () => {
  const rates = supportRates({ both: 90, lost: 6, gained: 2 });
  [0.9375, 0.02174, 0.04249, -0.04082].forEach((expected, at) => near(Object.values(rates)[at], expected));
  assert.equal(supportRates({ both: 0, lost: 0, gained: 0 }).retention, null);
  near(answerEntropy([...'aabc'].map((extracted) => ({ correct: 0, extracted }))), 1.0397);
  assert.equal(answerEntropy(['0.5', '1/2'].map((extracted) => ({ correct: 1, extracted }))), 0);
});

test('rlvr-vs-distillation: accuracy can rise while pass@k falls, by (gained - lost) / problems', () => {
  const { pass_at_k: curve, both, lost, gained, neither } = coverageOf(run('1010', '0100'), run('1111', '0000'));
  assert.deepEqual(
    [curve[0], curve.at(-1)],
    [
      { k: 1, a: 0.375, b: 0.5 },
      { k: 4, a: 1, b: 0.5 },
    ],
  );
  assert.deepEqual([both, lost, gained, neither], [1, 1, 0, 0]);
  assert.equal(coverageOf(run('10'), run('11')), null);
});

test('a model compared with fresh samples of itself shows no gain on hard problems, and luck explains its losses', () => {
  const sampled = (seed, count) => {
    const random = new Random(seed);
    return run(
      ...range(3000).map(() =>
        range(count)
          .map(() => Number(random.uniform() < 0.2))
          .join(''),
      ),
    );
  };
  const { by_difficulty: bins, by_chance: luck } = coverageOf(sampled(1, 8), sampled(2, 8));
  assert.equal(bins[0].up_to, 0);
  for (const accuracy of bins[0].accuracy) near(accuracy, 0.2, 0.02);
  near(luck / 3000, 0.8 ** 4 * (1 - 0.8 ** 4), 0.02);
  assert.equal(
    bins[0].moved_to.reduce((a, b) => a + b),
    bins[0].problems,
  );
});

test('the cost of reaching an accuracy lies between the two evaluations around it', () => {
  const curve = [0.1, 0.2, 0.6, 0.3].map((accuracy, at) => ({
    step: 10 * at,
    tokens: 100 * at,
    replies: at,
    seconds: 2 * at,
    accuracy,
  }));
  const { step, tokens } = costToReach(curve, 0.3);
  near(step, 12.5);
  near(tokens, 125);
  assert.equal(costToReach(curve, 0.05).tokens, 0);
  assert.equal(costToReach(curve, 0.7), null);
});

test('overoptimization-scaling-laws: both forms are recovered from their own curves, with their peaks', () => {
  near(distanceOfBestOf(16), 1.3547);
  const curve = (gain) => [0, 0.5, 1, 2, 4].map((distance) => ({ distance, gain: gain(distance) }));
  const rl = fitGain(
    curve((d) => d * (1 - 0.5 * Math.log(d))),
    'rl',
  );
  [1, 0.5, Math.E].forEach((expected, at) => near(Object.values(rl)[at], expected));
  near(
    fitGain(
      curve((d) => d * (1 - 0.25 * d)),
      'best-of-n',
    ).peak,
    2,
  );
  assert.equal(
    fitGain(
      curve((d) => d * d),
      'best-of-n',
    ).peak,
    null,
  );
});
