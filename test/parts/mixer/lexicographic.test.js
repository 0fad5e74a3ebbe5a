import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rewardsOf, run, zip } from '../../support/methods/mixing-examples.js';

test('the lexicographic mixer stays within groups, leaves out what is missing, and adds the other rewards', async () => {
  const rows = zip([1, 0, 1, 1], [0.2, 0.9, null, 0.5], [{}, {}, {}, { group: 1 }]);
  assert.deepEqual(await rewardsOf('heron', rows), [1, 0, null, 0.5]);
  assert.deepEqual(await rewardsOf('heron', rows, { set: ['mixer.missing=zero', 'mixer.margin=0'] }), [1, 0, 0.5, 0.5]);
  assert.deepEqual(await rewardsOf('heron', rows, { set: ['mixer.order=[quality]'] }), [1, 1, null, 1.5]);
  await assert.rejects(run('heron', rows, { set: ['mixer.order=[qualty]'] }), /Did you mean "quality"/);
});
