import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { randomFloats } from '../device/twins.js';
import { assertClose } from '../support/numbers.js';
import { contextOf, examplesFrom, lossOf, partsOf, rolloutsOf, standIn, withAdvantages } from './algorithm/harness.js';

const LENGTHS = [3, 1, 6, 2, 5, 4];
const draw = (seed, scale, centre = 0) =>
  LENGTHS.map((length, row) => [...randomFloats(length, 10 * seed + row, scale)].map((value) => centre + value));
const [sampled, reference, logProbs, entropies] = [
  draw(1, 0.3, -2),
  draw(2, 0.3, -2),
  draw(3, 0.3, -2),
  draw(4, 0.3, 2),
];
const rollouts = rolloutsOf(sampled, 3, (index) => ({
  outcome: Number(index % 2 === 0),
  written: index === 2 ? Uint8Array.of(1, 0, 0, 1, 1, 1) : undefined,
}));
const examples = withAdvantages(
  rollouts,
  LENGTHS.map((length, row) => Array(length).fill([1.2, -0.7, 0.4, 0, -1.5, 0.9][row])),
);
const context = contextOf({ reference: standIn('logProbs', reference) }, { maxTokens: 8 });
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

test('a reward on a token that the policy did not write goes to the last that it did', async () => {
  const { estimator } = await partsOf(['advantage={type: returns, gamma: 0.5}']);
  const rollout = { tokens: [0, 0, 0, 0], written: [1, 0, 1, 0], reward: 4, tokenRewards: [0, 1, 0, 0] };
  assert.deepEqual([...estimator.estimate([[rollout]], context)[0]], [1 + 0.5 * 4, 0, 4, 0]);
});

test('a batch of equal rewards gets advantages of exactly 0, and so does a group whose probe has no reward', async () => {
  const equal = rollouts.map((rollout) => ({ ...rollout, reward: 0.35 }));
  const probes = [0.35, null].map((reward, group) => ({ group, reward }));
  for (const algorithm of ['reinforce++', 'reinforce++-baseline', 'opo', 'rloo', 'remax']) {
    const found = await examplesFrom(await partsOf([`algorithm=${algorithm}`]), equal, { ...context, probes });
    const written = found.flatMap(({ advantages, mask }) => [...advantages].filter((_, at) => mask?.[at] !== 0));
    assertClose(written, Array(19).fill(0), 0, algorithm);
  }
});

test('a reward that is missing for a group, or whose condition fails, is compared as such on its own', async () => {
  const parts = await partsOf(['advantage={type: group, per_reward: true, scale: none}']);
  const scores = (...values) => values.map((value) => ({ value }));
  const components = [
    { weight: 1, open: Array(6).fill(true), scores: scores(1, 0, 1, 1, 0, 0) },
    { weight: 2, scores: scores(3, 9, 6, null, null, null), open: [true, false, true, true, false, false] },
  ];
  const mixed = parts.mixer.mix(components, rollouts).map((mixture, index) => ({ ...rollouts[index], ...mixture }));
  const found = await examplesFrom(parts, mixed, context);
  assertClose(
    found.map(({ advantages }) => advantages[0]),
    [1 / 3 + 2 * 0, -2 / 3 + 2 * -3, 1 / 3 + 2 * 3, 2 / 3, -1 / 3, -1 / 3],
    1e-6,
  );
});
