import assert from 'node:assert/strict';
import { test } from 'node:test';
import { combineMembers } from '../../dist/parts/shared/scorer/ensemble.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { briefly, scoresOf } from '../support/methods/reward-models.js';
import { assertClose } from '../support/numbers.js';

test('rm-ensembles-wco-uwo and brme: how members combine', () => {
  const combined = (combine, caution = 0.5) => combineMembers([1, 2, 3], undefined, { combine, caution });
  assert.deepEqual([combined('mean'), combined('min'), combined('penalised')], [2, 1, 1.5]);
  assertClose(
    combineMembers([1, 0.2, 0.6], [0.3, 0.5, 0.1].map(Math.log), { combine: 'robust', caution: 0.4 }),
    0.44,
    1e-12,
  );
  assert.equal(combineMembers([7], undefined, { combine: 'penalised', caution: 1 }), 7);
});

test("rm-ensembles-wco-uwo pays at most the first member's z-score", async () => {
  const { plain, changed } = await briefly('rm-ensembles-wco-uwo');
  const raw = scoresOf(plain);
  const gaps = scoresOf(changed).map((worst, at) => (raw[at] - mean(raw)) / standardDeviation(raw) - worst);
  assert.ok(gaps.every((gap) => gap > -1e-9) && gaps.some((gap) => gap > 0.1));
});
