import assert from 'node:assert/strict';
import { test } from 'node:test';
import { demo } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test("eaft: each token's weight is about a third of its entropy, which shrinks the loss", async () => {
  const { plain, changed } = await demo('eaft', { steps: 1 });
  const [before, after] = [plain, changed].map(({ steps }) => steps[0].metrics);
  assertClose(after['cross-entropy/weight'] / (before.entropy / 3), 1, 0.03);
  assert.ok(after.loss > 0 && after.loss < before.loss / 2);
});
