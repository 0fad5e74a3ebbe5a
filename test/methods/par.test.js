import assert from 'node:assert/strict';
import { test } from 'node:test';
import { againstBaseline } from '../../dist/parts/shared/scorer/baseline.js';
import { mean } from '../../dist/util/numbers.js';
import { briefly, scoresOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('par: the chance of beating the references, whatever their offset', () => {
  const settings = { transform: 'sigmoid', slope: 1 };
  assertClose([againstBaseline(1, [-1, 1], settings), againstBaseline(8, [6, 8], settings)], [0.6904, 0.6904], 1e-4);
  assert.equal(againstBaseline(3, [3], settings), 0.5);
  assertClose(
    againstBaseline(1.036 * Math.SQRT2, [-1, 1], { ...settings, transform: 'log-sigmoid' }),
    -Math.LN2,
    1e-12,
  );
});

test("par pays the sigmoid of a score less one reference completion's", async () => {
  const { plain, changed } = await briefly('par');
  const raw = scoresOf(plain);
  const references = changed.steps[0].rollouts.map(({ reward }, at) => raw[at] - Math.log(reward / (1 - reward)));
  assertClose(
    references,
    references.map((_, at) => references[at - (at % 8)]),
    1e-9,
  );
  assertClose(changed.steps[0].metrics['quality/raw'], mean(raw), 1e-9);
  assert.equal(new Set(references.map((score) => score.toFixed(6))).size, 4);
});
