// Checks what a reward pays for each of some texts.
import assert from 'node:assert/strict';
import { scoreWith } from './support.js';

/** `table` pairs each completion with the value that it should earn. */
export async function assertPays(t, type, options, row, table) {
  const scores = await scoreWith(
    t,
    type,
    options,
    table.map(([text]) => ({ ...row, text })),
  );
  assert.deepEqual(
    table.map(([text], index) => [text, scores[index].value]),
    table,
  );
  for (const { reason } of scores) assert.ok(reason);
  return scores;
}
