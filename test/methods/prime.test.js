import assert from 'node:assert/strict';
import { test } from 'node:test';
import { implicitLoss } from '../../dist/parts/reward/implicit.js';
import { sum } from '../../dist/util/numbers.js';
import { assertDifferentiates, rolloutOf } from '../parts/parts.js';
import { advantagesBy, partsOf, stageOf } from '../parts/shared/steps/support.js';
import { ownDemo } from '../support/methods/step-demos.js';
import { tokenScored } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('prime: returns from both sources, each against the others of its group', async () => {
  const of = (first, second) =>
    advantagesBy('prime', [[tokenScored(1, 'implicit', first), tokenScored(0, 'implicit', second)]]);
  assertClose((await of([0.2, 0.4], [-0.1, -0.1])).flat(), [7 / 3, 2, -7 / 3, -5 / 3], 1e-5);
  assert.deepEqual(await of([0, 0], [0]), [[1, 1], [-1]]);
  const [filter] = await partsOf('filter', (await stageOf('prime')).filters);
  const groups = [0, 1, 2, 8, 9].map((right) =>
    Array.from({ length: 10 }, (_, at) => rolloutOf(Number(at < right), 1)),
  );
  assert.deepEqual(filter.keep(groups, { step: 1 }), groups.slice(2, 4));
});

test("prime: the second model's loss, and its gradient", async () => {
  assertClose(implicitLoss([{ total: 0.6, label: 1 }], 0.05).value, 0.6783, 1e-4);
  const outputs = [
    [0.2, 0.4],
    [-3, 1, 5],
  ].map((logProbs) => ({ logProbs: Float64Array.from(logProbs) }));
  const termAt = ([{ logProbs: a }, { logProbs: b }]) => {
    const cases = [
      { total: sum(a), label: 1 },
      { total: b[0] + b[2], label: 0, written: [1, 0, 1] },
    ];
    const { value, objective } = implicitLoss(cases, 0.5);
    return { offset: value, touches: () => true, objective };
  };
  await assertDifferentiates(termAt, outputs, 'logProbs');
});

test('prime starts as RLOO, then learns token rewards that favour right completions', async () => {
  const options = { steps: 2, set: ['rollout.retries=0', 'rollout.prompts=8'] };
  const [first, second] = await ownDemo('prime', options);
  const varies = ({ advantages }) => new Set(advantages).size > 1;
  assert.ok(first.rollouts.every(({ scores }) => scores.implicit.value === 0) && !first.rollouts.some(varies));
  assertClose(first.metrics['implicit/loss'], Math.LN2, 1e-9);
  assert.ok(second.rollouts.some(varies));
  assert.ok(second.metrics['implicit/pair_accuracy'] > 0.5);
});
