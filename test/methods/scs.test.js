import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRewards, brief, column, stepsOf } from '../support/methods/reward-demos.js';
import { decode, encode, endId, RIGHT, said, under } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test("scs: the card's bonuses, from endings of the sampled ids", async () => {
  const endings = ['2', '2', '2', '2', '2', '3', '2', '4', '2', '2', 'x', 'y'];
  let requests;
  const generate = async (given) => (
    (requests = given),
    endings.map((text) => ({ tokens: [...encode(text), endId], logProbs: [0, 0], entropies: [0, 0], finish: 'stop' }))
  );
  const batch = [0, 1, 2].map((sample) => said(`\n${RIGHT}`, { sample }));
  const { rewards } = await under('scs', batch, { models: { policy: { generate } } });
  assertClose(rewards, [1 + 1.2, 1 + 0.6, 1 + 0.9], 1e-12);
  assert.ok(requests.every(({ context, maxTokens }) => decode(context) === 'Q?\nA:4' && maxTokens === 60));
  assert.equal(new Set(requests.map(({ seed }) => seed)).size, 12);
});

const plainRollouts = async () => (await trainSmall('lab', brief([], [], 1))).steps[0].rollouts;

test('scs: the endings earn a bonus, and are neither stored nor trained on', async () => {
  const [step] = await stepsOf('scs', ['rewards.consistency.keep=0.7']);
  assert.deepEqual(column(step.rollouts, 'tokens'), column(await plainRollouts(), 'tokens'));
  assertRewards(step, ({ correct, scores }) => correct + 0.3 * scores.consistency.value);
  assert.ok(new Set(column(step.rollouts, ({ scores }) => scores.consistency.value)).size > 2);
});
