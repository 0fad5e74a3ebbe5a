// The TensorFlow device on the back end that needs no download.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OutOfMemory } from '../../../dist/device/out-of-memory.js';
import { javascriptDevice } from '../../../dist/device/tfjs/load.js';
import { Ops } from '../../../dist/device/tfjs/ops.js';
import { deviceSuite } from './suite.js';

deviceSuite(javascriptDevice);

test("a live tensor is never mistaken for a result when the binding's counter comes round", () => {
  // Like the real one, it counts in 32 bits, and answers with the number even if that is taken.
  const held = new Map();
  let counter = 0;
  const insert = (value) => {
    const id = counter;
    counter = (counter + 1) | 0;
    if (!held.has(id)) held.set(id, value);
    return id;
  };
  const ops = new Ops({
    createTensor: (_shape, _type, [value]) => insert(value),
    executeOp: (_name, _attributes, [input], outputs) =>
      Array.from({ length: outputs }, () => ({ id: insert(held.get(input) + 1), shape: [] })),
    deleteTensor: (id) => assert.ok(held.delete(id)),
    tensorDataSync: (id) => held.get(id),
  });
  const weights = [];
  for (let made = 0; made < 20; made++) {
    const tensor = ops.floats([], [100 * made]);
    if (made % 6 === 0) weights.push(tensor);
    else ops.free(tensor);
  }
  counter = -9;
  for (let step = 0; step < 20; step++) {
    const results = () => ops.execute('SplitV', [weights[1]], [], 1 + (step % 3)).map((one) => ops.download(one));
    assert.deepEqual(new Set(ops.scope(results)), new Set([601]));
  }
  assert.deepEqual([...held.values()], [0, 600, 1200, 1800]);
});

test('running out of memory is told from other failures', () => {
  const executeOp = () => {
    throw new Error('Invalid TF_Status: 8\nMessage: OOM when allocating tensor');
  };
  assert.throws(() => new Ops({ executeOp }).run('Exp', []), OutOfMemory);
});
