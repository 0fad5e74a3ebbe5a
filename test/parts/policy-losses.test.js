import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { assertClose } from '../support/numbers.js';
import { context, entropies, LENGTHS, logProbs, rollouts } from './algorithm/batch.js';
import { lossOf, partsOf, withAdvantages } from './algorithm/harness.js';

const examples = withAdvantages(
  rollouts,
  LENGTHS.map((length, row) => Array(length).fill([1.2, -0.7, 0.4, 0, -1.5, 0.9][row])),
);

const lossesOf = async (spec) => (await partsOf([`losses=[${spec}]`])).losses;

const LOSSES = [
  ...['token-mean', 'sequence-mean', 'sequence-sum', 'fixed-length', 'token-sum'].map(
    (mode) => `{type: clipped, aggregate: ${mode}}`,
  ),
  '{type: clipped, dual: 1.3, limit: 1.6, weight: 2}',
  '{type: clipped, widen: {advantage: 0.1, pass_rate: 0.1}}',
  '{type: clipped, ratio: sequence, low: 0.05, high: 0.05}',
  'soft-clipped',
  '{type: geometric, log_low: 0.2, log_high: 0.3}',
  ...['k1', 'k2', 'k3'].map((estimator) => `{type: kl, weight: 1, estimator: ${estimator}}`),
  '{type: entropy, weight: 1}',
  // Its weight carries no gradient, so only where that is held does the value's slope equal the gradient.
  '{type: clipped-weight, min_ratio: 1, max_ratio: 1}',
];

test("every loss's gradient is its value's slope, however the tokens are sliced", async () => {
  const step = 2 ** -10;
  for (const spec of LOSSES) {
    const losses = await lossesOf(spec);
    const outputs = { logProbs, entropies };
    const whole = await lossOf(losses, examples, outputs, context);
    const sliced = await lossOf(losses, examples, outputs, context, 2);
    assert.deepEqual([sliced.gradients, sliced.metrics.clipped], [whole.gradients, whole.metrics.clipped], spec);
    assertClose(sliced.value, whole.value, 1e-12, spec);

    const largest = Math.max(...Object.values(whole.gradients).flat(2).map(Math.abs));
    assert.ok(largest > 0, spec);
    for (const key of Object.keys(outputs)) {
      for (const [row, token] of LENGTHS.flatMap((length, row) => range(length).map((token) => [row, token]))) {
        const valueAt = async (change) => {
          const nudged = outputs[key].with(row, outputs[key][row].with(token, outputs[key][row][token] + change));
          return (await lossOf(losses, examples, { ...outputs, [key]: nudged }, context)).value;
        };
        const slope = ((await valueAt(step)) - (await valueAt(-step))) / (2 * step);
        assertClose(whole.gradients[key][row][token], slope, 2e-3 * largest, `${spec} ${key} ${row} ${token}`);
      }
    }
  }
});

test('a log-probability that is not a number makes the update refuse every policy loss', async () => {
  const broken = logProbs.with(0, [NaN, -1, -1]);
  for (const spec of [
    'clipped',
    '{type: clipped, ratio: sequence}',
    'clipped-weight',
    'soft-clipped',
    'geometric',
    'kl',
  ])
    assert.ok(Number.isNaN((await lossOf(await lossesOf(spec), examples, { logProbs: broken }, context)).value), spec);
});
