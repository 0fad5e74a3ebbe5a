import assert from 'node:assert/strict';
import { test } from 'node:test';
import { recall, remember } from '../../../dist/parts/shared/history.js';
import { range } from '../../../dist/util/collections.js';
import { copyUnsealed } from '../../../dist/util/sealed.js';

test('a copy of a history shares its pages, and no later change reaches it', () => {
  const keys = [...range(2000), '__proto__', 'constructor'];
  const first = {};
  for (const key of keys) remember(first, key, { key });
  // As a resume gives it back.
  const history = JSON.parse(JSON.stringify(first));
  for (const key of keys) assert.deepEqual(recall(history, key), { key });
  const state = { history, drawn: [1] };
  const [copy, json] = [copyUnsealed(state), JSON.stringify(state)];
  remember(history, 7, { key: 'changed' });
  state.drawn.push(2);
  assert.equal(JSON.stringify(copy), json);
  assert.equal(Object.keys(history).filter((page) => history[page] !== copy.history[page]).length, 1);
  assert.throws(() => (recall(history, 8).key = 0), TypeError);
});
