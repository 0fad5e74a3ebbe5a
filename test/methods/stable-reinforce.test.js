import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { contextOf, lossOf, partsOf, rolloutsOf, standIn, withAdvantages } from '../parts/algorithm/harness.js';
import { examplesFrom } from '../parts/loop.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { trainSmall } from './demo.js';

const reward = (score) => `export default { seam: 'reward', create: () => ({ score: (all) => all.map(${score}) }) };`;
const folder = scratch({
  'rare.mjs': reward('(_, index) => (index === 0 ? 100 : 0)'),
  'agrees.mjs': reward('({ sample }) => (sample % 2 ? -1 : 1)'),
  'tidy.mjs': reward('() => 1'),
});
const firstStep = async (set) => (await trainSmall('lab', { with: ['stable-reinforce'], steps: 1, set })).steps[0];
const parts = await partsOf([], ['stable-reinforce']);

test('the one odd return in sixteen is zeroed, and the rest keep their advantage', async () => {
  const sampled = range(16).map(() => [-1]);
  const rollouts = rolloutsOf(sampled, 1, (index) => ({ reward: Number(index === 0) }));
  const context = contextOf({ reference: standIn('logProbs', sampled) });
  const found = (await examplesFrom(parts, rollouts, context)).map(({ advantages }) => advantages[0]);
  assertClose(found, [0, ...Array(15).fill(-1 / Math.sqrt(15))], 1e-6);
  assert.equal(context.logged.outliers, 1 / 16);
});

test('a log-ratio of 20 with an advantage of -1 costs 1000, and neither extreme has a gradient', async () => {
  for (const [advantage, logProb, expected] of [
    [-1, -1, 1000],
    [1, -41, -0.001],
  ]) {
    const examples = withAdvantages(rolloutsOf([[-21]], 1), [[advantage]]);
    const { value, gradients } = await lossOf(parts.losses, examples, { logProbs: [[logProb]] }, contextOf());
    assertClose([value / expected, gradients.logProbs[0][0]], [1, 0], 1e-6);
  }
});

test("on the demo, advantages are the batch's whitened returns; a rare reward is dropped", async () => {
  const rare = `rewards=[math, ${join(folder, 'rare.mjs')}]`;
  for (const set of [[], [rare]]) {
    const { rollouts, metrics } = await firstStep(set);
    const returns = rollouts.flatMap(({ tokens, reward }) => tokens.map(() => reward));
    const centre = mean(returns);
    const deviation = Math.sqrt(mean(returns.map((value) => (value - centre) ** 2)));
    const expected = returns.map((value) => (value - centre) / deviation).map((z) => (Math.abs(z) > 3 ? 0 : z));
    assertClose(
      rollouts.flatMap(({ advantages }) => advantages),
      expected,
      1e-5,
    );
    assert.equal(metrics.outliers > 0, set.length > 0);
  }
});

test("a referee of the user's own gives the paper's reward", async () => {
  const own = (name) => `type: ${join(folder, name)}.mjs, weight: 0.5`;
  const { rollouts } = await firstStep([`rewards=[math, {${own('agrees')}, when: outcome > 0}, {${own('tidy')}}]`]);
  for (const { correct, sample, reward } of rollouts) assert.equal(reward, correct ? [2, 1][sample % 2] : 0.5);
  assert.equal(new Set(rollouts.map(({ reward }) => reward)).size, 3);
});
