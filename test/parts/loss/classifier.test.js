import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Random } from '../../../dist/util/random.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts.js';
import { outputsFrom, RAGGED } from './support.js';

const random = new Random('losses');
const randomOutputs = outputsFrom(random);

async function classify(labels, scores, options) {
  const outputs = scores.map((score) => ({ logProbs: Float64Array.of(score / 2 - 1, score / 2 - 1) }));
  const loss = await partOf('loss', { type: 'classifier', ...options });
  const examples = labels.map((label) => exampleOf(rolloutOf(label, 2)));
  const term = loss.prepare(examples, contextOf({ current: outputs }));
  return { ...evaluate(term, outputs), touched: labels.filter((_, index) => term.touches(index)).length };
}

test('classifier: a worked example, and ln 2 before the policy moves, with a gradient only in mixed groups', async () => {
  assertClose((await classify([1, 0, 0, 0], [0.3, 0, -0.1, -0.2])).value, 0.5716, 1e-4);
  const [mixed, uniform] = [await classify([1, 0, 0], [0, 0, 0]), await classify([1, 1, 1], [0, 0, 0])];
  assertClose([mixed.value, uniform.value], [Math.LN2, Math.LN2], 1e-12);
  assert.deepEqual([mixed.touched, uniform.touched], [3, 0]);
  assert.equal((await classify([1], [0.3])).value, 0);
  assertClose((await classify([1], [0.3], { baseline: 'none', beta: 2 })).value, Math.log1p(Math.exp(-0.6)), 1e-12);
});

test('classifier: finite differences, through the baseline', async () => {
  for (const options of [{}, { beta: 0.3, balance: false }, { score: 'mean-log-prob' }, { baseline: 'none' }]) {
    const loss = await partOf('loss', { type: 'classifier', ...options });
    await assertDifferentiates(
      (current) => loss.prepare(RAGGED, contextOf({ current })),
      randomOutputs(RAGGED),
      'logProbs',
    );
  }
});
