import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { create, score, values } from '../parts/reward/support.js';
import { needsPeers, peerPython as python } from '../support/needs.js';
import { quiet, userError } from './helpers.js';

const source = 'reasoning-gym:countdown';

test("a task's own options make its problems, and its own scorer pays any right answer", needsPeers(), async (t) => {
  const options = {
    size: 40,
    seed: 7,
    min_numbers: 2,
    max_numbers: 2,
    min_target: 20,
    max_target: 150,
    operators: ['+'],
  };
  const task = await loadTask({ source, options, python }, quiet);
  assert.deepEqual([task.train.length, task.validation.length, task.test.length, task.check], [34, 2, 4, null]);
  const asked = [task.train, task.validation, task.test].flat().map(({ prompt }) => prompt.at(-1).content);
  assert.equal(new Set(asked).size, 40);

  const { columns, answer, completion } = task.test[0];
  const [a, b] = columns.metadata.numbers;
  assert.equal(a + b, columns.metadata.target);
  const other = `(${b})+(${a})`;
  assert.notEqual(other, answer);
  const texts = [completion, `<answer>0</answer> No: <answer> ${other} </answer>`, `<answer>${a}-${b}</answer>`, other];
  const rows = [...texts.map((text) => ({ text, columns })), { text: completion }];
  const scores = await score(await create(t, 'reasoning-gym'), rows, { task });
  assert.deepEqual(values(scores), [1, 1, 0.05, 0, null]);
  assert.deepEqual(
    scores.map(({ metrics }) => metrics?.solved),
    [1, 1, 0, 0, undefined],
  );
  const whole = await create(t, 'reasoning-gym', { partial: false, extract: 'lenient', python });
  assert.deepEqual(values(await score(whole, rows)), [1, 1, 0, 1, null]);
});

test('a misspelt option is refused', needsPeers(), async () => {
  const loading = loadTask({ source, options: { min_number: 2 }, python }, quiet);
  await assert.rejects(loading, userError(/no option "min_number". Did you mean "min_numbers"/));
});
