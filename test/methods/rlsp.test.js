import { test } from 'node:test';
import { assertPays, right, size } from '../support/methods/mixing-demos.js';
import { lengths, rewardsOf, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('rlsp pays for length with diminishing returns, and never more than for being right', async () => {
  const rows = zip([1, 1, 0, 1], [0, 0, 0, 0], lengths(500, 2000, 2000, 1));
  assertClose(await rewardsOf('rlsp', rows, { maxTokens: 4000 }), [0.4, 0.7, -0.1, 0.4], 1e-9);
});

test('rlsp charges short completions, right or wrong', () =>
  assertPays('rlsp', (own) => 0.8 * right(own) - 0.2 * Math.min(2, 16 / size(own))));
