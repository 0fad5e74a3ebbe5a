import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkLabSteps } from '../../dist/lab/chains/working.js';
import { balanceOf } from '../../dist/parts/shared/batch/balance.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { contextOf, partOf, rolloutOf } from '../parts/parts.js';
import { specOf, textsOf, trained, trainFew } from '../support/methods/iterated-demos.js';
import { assertClose } from '../support/numbers.js';
import { demoOf } from './demo.js';

test("b-star's balance, threshold and cap", async () => {
  const sample = (right, wrong) => [
    ...range(right).map(() => rolloutOf(1, 1)),
    ...range(wrong).map(() => rolloutOf(0, 1)),
  ];
  const balance = (...counts) => balanceOf(sample(...counts), { enough: 8, success_threshold: 0.5 });
  assert.deepEqual([balance(3, 1), balance(8, 2), balance(8, 0), balance(0, 0)], [0.28125, 0.8, 1, 0]);

  const reply = (outcome, reward, text) => rolloutOf(outcome, 1, { reward, text });
  const groups = [
    [reply(0, 0.15, 'a'), reply(1, 0.9, 'b'), reply(1, 1.1, 'c'), reply(1, 1.1, 'c'), reply(1, 0.8, 'd')],
    [reply(0, 0.1, 'e'), reply(1, 1, 'f')],
  ];
  async function kept(options) {
    const context = contextOf();
    const filter = await partOf('filter', { ...(await specOf('b-star', 'filters', 'best')), ...options });
    return [filter.keep(groups, context).map((group) => group.map(({ text }) => text).join('')), context.logged];
  }
  assert.deepEqual(await kept({}), [['cbd', 'f'], { 'best/threshold': 0.15, 'best/balance': 0.25, 'best/kept': 2 }]);
  assert.deepEqual((await kept({ fill: 1.5 }))[0], ['cb', 'f']);
});

test('b-star samples a round at the temperature whose probes held the most right completions', async () => {
  const temperatures = [5, 1, 0.01];
  const set = [`rollout.temperatures=[${temperatures}]`, 'rollout.reference=false', 'rollout.max_tokens=48'];
  const { steps } = await trainFew(demoOf('b-star'), { with: ['b-star'], set });
  const distinctRight = (rollouts) => [...new Set(rollouts.filter(({ correct }) => correct).map(({ text }) => text))];
  const found = temperatures.map((_, at) =>
    sum(steps[0].groups.map((group) => distinctRight(group.slice(8 + 8 * at, 16 + 8 * at)).length)),
  );
  assert.ok(found[1] > Math.max(found[0], found[2]), `${found}`);
  assert.deepEqual(
    steps.map(({ metrics }) => [metrics.temperature, metrics.generated_replies]),
    [
      [1, 128],
      [1, 32],
    ],
  );
  for (const group of steps[1].groups) {
    assert.deepEqual(textsOf({ rollouts: trained(group) }).sort(), distinctRight(group).sort());
    for (const { reward, correct, text, problem } of group)
      assertClose(reward, correct + 0.2 * checkLabSteps(text, problem).every(Boolean), 1e-9);
  }
});
