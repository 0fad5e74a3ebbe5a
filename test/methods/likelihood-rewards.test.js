import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { column, stepsOf } from '../support/methods/reward-demos.js';
import { likelihood, measure } from '../support/methods/reward-examples.js';
import { assertClose } from '../support/numbers.js';

test("likelihood-rewards: the card's four measures, its advantages, and RLPR's baseline", async () => {
  const expected = { 'log-probability': -0.9163, 'mean-log-probability': -0.4581, probability: 0.4 };
  for (const [name, value] of Object.entries({ ...expected, 'mean-probability': 0.65 }))
    assertClose((await likelihood([[0.5, 0.8]], measure(name))).rewards, [value], 1e-4, name);
  const group = [[0.4], [0.1], [0.1]];
  assertClose(await (await likelihood(group)).advantages(), [1.3863, -0.6931, -0.6931], 1e-4);
  const jepo = await likelihood(group, measure('group-gain'), 'advantage=returns');
  assertClose(await jepo.advantages(), [0.6931, -0.2231, -0.2231], 1e-4);
  const debias = 'rewards.answer-likelihood.debias=true';
  assertClose(
    (await likelihood([[0.9], [0.1], [0.3], [0.3]], measure('mean-probability'), debias)).rewards,
    [0.6, 0],
    1e-9,
  );
});

test('likelihood-rewards: right working earns most, and only the trace has an advantage', async () => {
  const [{ rollouts, groups, metrics }] = await stepsOf('likelihood-rewards');
  const worked = rollouts.filter(({ text }) => text.includes('='));
  const earned = (right) =>
    mean(
      column(
        worked.filter(({ correct }) => correct === right),
        'reward',
      ),
    );
  assert.ok(earned(true) > -0.1 && earned(false) < -2, `${earned(true)}, ${earned(false)}`);
  for (const own of rollouts) {
    const lead =
      own.reward -
      mean(
        column(
          groups[own.group].filter((other) => other !== own),
          'reward',
        ),
      );
    const trace = own.text.lastIndexOf('A:') + 2;
    assertClose(
      own.advantages,
      own.tokens.map((_, at) => (at < trace ? lead : 0)),
      1e-5,
    );
  }
  const [without] = await stepsOf('likelihood-rewards', ['losses.answer.weight=0']);
  assertClose(metrics.loss - without.metrics.loss, -metrics.reward, 1e-4);
});
