import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needsSandbox } from '../../code/support.js';
import { partOf } from '../parts.js';

test('the tool shows output, a last value and errors', needsSandbox(), async () => {
  const [{ call }] = (await partOf('tool', { type: 'python' })).functions;
  const run = (code) => call({ code }, { problem: {} });
  assert.equal(await run('```python\nprint("a")\n6 * 7\n```'), 'a\n42');
  assert.equal(await run('x = 1'), '(no output)');
  assert.deepEqual(await run('print(1)\nx'), { text: "NameError: name 'x' is not defined (line 2)\n1", failed: true });
});
