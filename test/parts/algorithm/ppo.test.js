import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, standardDeviation } from '../../../dist/util/numbers.js';
import { trainSmall } from '../../methods/demo.js';
import { SMALL } from '../../support/methods/turn-demos.js';
import { assertClose } from '../../support/numbers.js';

test('ppo trains its critic on episodes, whose observations get no advantage', async () => {
  const { steps } = await trainSmall('lab-guessing', {
    steps: 2,
    set: [...SMALL, 'algorithm={type: ppo, minibatches: 1}'],
  });
  for (const { metrics, rollouts } of steps) {
    assert.ok(metrics.value_grad_norm > 0 && metrics.grad_norm > 0 && metrics.logprob_gap === 0);
    const [given, own] = [0, 1].map((mark) =>
      rollouts.flatMap(({ advantages, written }) => advantages.filter((_, at) => written[at] === mark)),
    );
    assert.deepEqual([...new Set(given)], [0]);
    assertClose([mean(own), standardDeviation(own)], [0, 1], 1e-4);
  }
});
