import assert from 'node:assert/strict';
import { test } from 'node:test';
import { create, scoreWith, userError, values } from './support.js';

test("overlong and cosine-length take the rollouts' limit, and are missing without one", async (t) => {
  const rows = [{ text: '\\boxed{1}', answer: '1', tokens: Array(90).fill(0) }];
  assert.deepEqual(values(await scoreWith(t, 'overlong', {}, rows, { maxTokens: 100 })), [-0.5]);
  assert.deepEqual(values(await scoreWith(t, 'cosine-length', {}, rows, { maxTokens: 180 })), [0.75]);
  for (const type of ['overlong', 'cosine-length']) {
    const [{ value, reason }] = await scoreWith(t, type, {}, rows);
    assert.equal(value, null);
    assert.match(reason, /set max_tokens/);
  }
  await assert.rejects(create(t, 'overlong', { max_tokens: 10, buffer: 11 }), userError(/buffer of 11/));
});
