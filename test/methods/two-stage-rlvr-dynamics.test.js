import assert from 'node:assert/strict';
import { test } from 'node:test';
import { advantagesOf, demo } from '../support/methods/objective-demos.js';
import { assertClose } from '../support/numbers.js';

test("two-stage: the demo's negative advantages stay, and its positive ones become 0", async () => {
  const { plain, changed } = await demo('two-stage-rlvr-dynamics');
  const before = advantagesOf(plain.steps[0]);
  assert.ok(before.some((advantage) => advantage > 0));
  assertClose(
    advantagesOf(changed.steps[0]),
    before.map((advantage) => Math.min(advantage, 0)),
    0,
  );
});
