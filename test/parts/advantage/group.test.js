import { test } from 'node:test';
import { assertClose } from '../../support/numbers.js';
import { context, rollouts } from '../algorithm/batch.js';
import { partsOf } from '../algorithm/harness.js';
import { examplesFrom } from '../loop.js';

test('a reward that is missing for a group, or whose condition fails, is compared as such on its own', async () => {
  const parts = await partsOf(['advantage={type: group, per_reward: true, scale: none}']);
  const scores = (...values) => values.map((value) => ({ value }));
  const components = [
    { weight: 1, open: Array(6).fill(true), scores: scores(1, 0, 1, 1, 0, 0) },
    { weight: 2, scores: scores(3, 9, 6, null, null, null), open: [true, false, true, true, false, false] },
  ];
  const mixed = parts.mixer.mix(components, rollouts).map((mixture, index) => ({ ...rollouts[index], ...mixture }));
  const found = await examplesFrom(parts, mixed, context);
  assertClose(
    found.map(({ advantages }) => advantages[0]),
    [1 / 3 + 2 * 0, -2 / 3 + 2 * -3, 1 / 3 + 2 * 3, 2 / 3, -1 / 3, -1 / 3],
    1e-6,
  );
});
