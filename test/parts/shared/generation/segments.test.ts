import assert from 'node:assert/strict';
import { test } from 'node:test';
import { segmentsOf } from '../../../../src/parts/shared/generation/segments.js';

test('a replay shares no segment with a rollout that happens to have its old number', () => {
  const rollout = { tokens: [1, 2], sampledBy: [0, 0] };
  const membersWith = (origin) => segmentsOf([rollout, { ...rollout, origin }], 'forks').map(({ members }) => members);
  assert.deepEqual(membersWith('branch'), [[0, 1]]);
  assert.deepEqual(membersWith('replay').sort(), [[0], [1]]);
});
