import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Random } from '../../../dist/util/random.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts.js';
import { logs, outputsFrom, RAGGED } from './support.js';

const random = new Random('losses');
const randomOutputs = outputsFrom(random);

test('cross-entropy by entropy: worked examples, with no gradient through the weight', async () => {
  async function at(top, options = {}) {
    const loss = await partOf('loss', { type: 'cross-entropy', entropy_weight: options });
    const term = loss.prepare([exampleOf(rolloutOf(1, 1))], contextOf());
    const { value, gradients } = evaluate(term, [{ logProbs: logs(top[0]), alternativeLogProbs: logs(...top) }]);
    assert.ok(gradients[0].alternativeLogProbs.every((slope) => slope === 0));
    return [term.metrics()['cross-entropy/weight'], value];
  }
  assertClose((await at(Array(25).fill(0.04)))[0], 0.9986, 1e-4);
  assertClose(await at([0.5, 0.5, ...Array(18).fill(0)]), [0.231, 0.1602], 1e-4);
  assertClose(await at([0.5, 0.5], { power: 0 }), [1, Math.LN2], 1e-7);
});

test('cross-entropy: finite differences, plain and by entropy', async () => {
  for (const options of [{}, { entropy_weight: { top: 3, power: 0.5 } }]) {
    const loss = await partOf('loss', { type: 'cross-entropy', ...options });
    await assertDifferentiates(() => loss.prepare(RAGGED, contextOf()), randomOutputs(RAGGED, 4), 'logProbs');
  }
});
