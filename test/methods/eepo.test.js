import assert from 'node:assert/strict';
import { test } from 'node:test';
import { unlikelihood } from '../../dist/parts/rollout/forgetting.js';
import { assertDifferentiates, evaluate } from '../parts/parts.js';
import { plain, run, textsOf } from '../support/methods/sampling-demos.js';
import { assertClose } from '../support/numbers.js';

test('eepo: the cost of a likely token and of an unlikely one', async () => {
  const termOf = (outputs) => ({
    touches: () => true,
    objective: unlikelihood(outputs.map(({ logProbs }) => ({ tokens: logProbs }))),
  });
  const outputsOf = (...rows) => rows.map((row) => ({ logProbs: row.map(Math.log) }));
  const cost = (outputs) => evaluate(termOf(outputs), outputs).value;
  assertClose(
    [0.9, 0.1, 1].map((chance) => cost(outputsOf([chance]))),
    [2.3026, 0.1054, 13.8155],
    1e-4,
  );
  assertClose(cost(outputsOf([0.9], [0.1, 0.1])), (2.3026 + 0.1054) / 2, 1e-4);
  await assertDifferentiates(termOf, outputsOf([0.8], [0.1, 0.5]), 'logProbs');
});

test('eepo changes the second half of each group, and with its gate shut is GRPO exactly', async () => {
  const [[changed], [before]] = [
    (await run('eepo', { steps: 1, set: ['rollout.entropy=9', 'rollout.lr=0.05'] })).steps,
    (await plain()).steps,
  ];
  const half = ({ rollouts }, second) => textsOf(rollouts.filter(({ sample }) => sample >= 4 === second));
  assert.deepEqual(half(changed, false), half(before, false));
  assert.notDeepEqual(half(changed, true), half(before, true));
  assert.equal(changed.metrics.logprob_gap, 0);
  assert.equal((await run('eepo', { set: ['rollout.entropy=0'] })).weights, (await plain()).weights);
});
