import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { quality, right, setFor } from '../support/methods/mixing-demos.js';
import { rewardsOf, run, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';
import { trainSmall } from './demo.js';

test('trust-grpo discounts a judge that prefers wrong answers, and fades it', async () => {
  const [misled, sound] = [zip([1, 0], [0.4, 0.6]), zip([1, 0], [0.6, 0.4])];
  assertClose((await run('trust-grpo', misled)).score('trust'), 0.8187, 1e-4);
  assertClose(await rewardsOf('trust-grpo', misled), [1.0982, 0.1474], 1e-4);
  assertClose(await rewardsOf('trust-grpo', sound), [1.18, 0.12], 1e-9);
  assertClose(await rewardsOf('trust-grpo', sound, { step: 101 }), [1 + 0.18 * 0.3679, 0.12 * 0.3679], 1e-5);

  const asCode = { set: ['rewards.thinking.constants.judge_wrong=0', 'rewards.trusted.constants.judge_uniform=0'] };
  assertClose(await rewardsOf('trust-grpo', misled, asCode), [1.12, 0], 1e-9);
  assertClose(await rewardsOf('trust-grpo', zip([0, 0], [1, 0.5])), [0.3, 0.15], 1e-9);
  assertClose(await rewardsOf('trust-grpo', zip([1, 1], [1, 0.5]), asCode), [1, 1], 0);
});

test('trust-grpo discounts a judge that has been turned upside down', async () => {
  const set = [...setFor('trust-grpo'), 'rewards.quality.noise.flip=1'];
  const [{ groups, metrics }] = (await trainSmall('lab-judged', { with: ['trust-grpo'], steps: 1, set })).steps;
  const judged = (own) => 1 - quality(own);
  for (const group of groups) {
    const side = (outcome) => mean(group.filter((own) => right(own) === outcome).map(judged));
    const trust = side(1) < side(0) ? Math.exp(side(1) - side(0)) : 1;
    for (const own of group) assertClose(own.reward, right(own) + 0.3 * trust * judged(own), 1e-6);
  }
  assert.ok(metrics['reward/trust'] < 0.9);
});
