import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { needsSandbox } from '../code/support.js';
import { create, score, values } from '../parts/reward/support.js';
import { needsPeers, peerPython as python } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { quiet, userError } from './helpers.js';

const source = 'reasoning-gym:countdown';
const needsBoth = needsPeers().skip ? needsPeers() : needsSandbox();

test("a task's own options make its problems, and its own scorer pays any right answer", needsBoth, async (t) => {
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
  const whole = await create(t, 'reasoning-gym', { partial: false, extract: 'lenient', sandbox: { python } });
  assert.deepEqual(values(await score(whole, rows)), [1, 1, 0, 1, null]);
});

test('an answer that the scorer evaluates runs in the sandbox, and never without one', needsBoth, async (t) => {
  const task = await loadTask({ source, options: { size: 10 }, python, sandbox: { seconds: 2 } }, quiet);
  const [problem] = task.train;
  const file = join(scratch(), 'escaped');
  const rowsOf = (...answers) => answers.map((answer) => ({ facts: problem, text: `<answer>${answer}</answer>` }));
  const writing = `__import__('os').mknod('${file}')`;
  const rows = rowsOf(writing, '9**9**9', "__import__('sys').exit()", problem.answer);
  const scores = await score(await create(t, 'reasoning-gym'), rows, { task });
  assert.equal(existsSync(file), false);
  assert.deepEqual(values(scores), [0.01, 0, 0, 1]);
  assert.match(scores[1].reason, /sandbox.seconds/);

  const { PATH } = process.env;
  t.after(() => (process.env.PATH = PATH));
  process.env.PATH = scratch();
  const refused = score(await create(t, 'reasoning-gym'), rowsOf(writing), { task });
  await assert.rejects(refused, userError(/only in a sandbox, and there is none/));
  assert.equal(existsSync(file), false);
  // This shows that the answer does run.
  await score(await create(t, 'reasoning-gym', { sandbox: { isolation: 'none' } }), rowsOf(writing), { task });
  assert.equal(existsSync(file), true);
});

test('a misspelt option is refused', needsPeers(), async () => {
  const loading = loadTask({ source, options: { min_number: 2 }, python }, quiet);
  await assert.rejects(loading, userError(/no option "min_number". Did you mean "min_numbers"/));
});
