import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { scratch } from '../../support/scratch.js';
import { eventually, isRunning, pidsIn, spawnScorer } from './processes.js';
import { create, score, scoreWith, userError, values } from './support.js';

const folder = scratch({
  'half.ts': 'export const half = (value: number): number => value / 2;',
  'typed.ts': `import { half } from './half.ts';
    interface Row { text: string }
    export default async function (rows: Row[], { step }: { step: number }) {
      if (rows.some(({ text }) => text === 'bad')) throw new Error('no good');
      return rows.map(({ text }) => half(text.length + step));
    }`,
  'common.cjs': 'Object.assign(module.exports, { ["o" + "ne"]: (rows) => rows.map(() => 1) });',
  'broken.mjs': 'export const = 1;',
  'rewards.mjs': `import { existsSync, writeFileSync } from 'node:fs';
    export const evaluate = (rows) => rows.map(({ text }) => eval(text));
    export const single = () => [1];
    export const scalar = () => 1;
    export const pid = (rows) => rows.map(() => process.pid);
    export const spin = ([{ text }]) => { writeFileSync(text, String(process.pid)); for (;;); };
    export const wait = ([{ text }]) => { writeFileSync(text, String(process.pid)); while (!existsSync(text + '.go')); return [1]; };`,
});
const source = (name) => ({ source: join(folder, name) });

test('a TypeScript function scores, and its error names the line and spares the other rows', async (t) => {
  const rows = ['ab', 'bad', 'abcd'].map((text) => ({ text, group: 0 }));
  const scores = await scoreWith(t, 'module', source('typed.ts'), rows, { step: 4 });
  assert.deepEqual(values(scores), [3, null, 4]);
  assert.equal(scores[1].reason, 'typed.ts:4: Error: no good');
});

test('a CommonJS function scores', async (t) => {
  assert.deepEqual(values(await scoreWith(t, 'module', source('common.cjs:one'), [''])), [1]);
});

test('whatever is not a score is missing, and says what it was', async (t) => {
  const rows = ['true', 'null', 'NaN', '"1"', '1n', 'Promise.reject("no")', '({ value: 1, perToken: [1] })'];
  const detailed = { value: 2, reason: 'why', extracted: 'x', perToken: [0, 1] };
  const scores = await scoreWith(t, 'module', source('rewards.mjs:evaluate'), [
    ...rows,
    { text: `(${JSON.stringify(detailed)})`, tokens: [5, 6] },
  ]);
  assert.deepEqual(values(scores), [1, null, null, null, null, null, null, 2]);
  assert.equal(scores[2].reason, 'returned NaN, not a finite number');
  assert.deepEqual(scores.at(-1), detailed);
});

test('a wrong number of scores is an error', async (t) => {
  const rows = ['a', 'b', 'c'];
  await assert.rejects(
    scoreWith(t, 'module', source('rewards.mjs:single'), rows),
    userError(/rewards.mjs:single.* 1 score for 3 completions/),
  );
  await assert.rejects(
    scoreWith(t, 'module', source('rewards.mjs:scalar'), rows),
    userError(/returned 1 for 3 .* a list/),
  );
});

test('a missing file, a missing function or a syntax error fails at once', async (t) => {
  await assert.rejects(create(t, 'module', source('absent.mjs')), userError(/absent.mjs does not exist/));
  await assert.rejects(create(t, 'module', source('rewards.mjs:singel')), userError(/Did you mean "single"/));
  await assert.rejects(create(t, 'module', source('rewards.mjs')), userError(/name the reward function/));
  await assert.rejects(create(t, 'module', source('broken.mjs')), userError(/broken.mjs: SyntaxError/));
});

test('an endless loop and a crash each cost one row, and the next call works', async (t) => {
  const reward = await create(t, 'module', { ...source('rewards.mjs:evaluate'), timeout: 0.5 });
  const scores = await score(reward, ['1', 'for (;;);', '2', 'process.exit(7)', '3']);
  assert.deepEqual(values(scores), [1, null, 2, null, 3]);
  assert.equal(scores[1].reason, 'timed out after 0.5 s');
  assert.equal(scores[3].reason, 'the worker exited with code 7');
  assert.deepEqual(values(await score(reward, ['4'])), [4]);
});

test('workers last from call to call, and are gone after close', async (t) => {
  const reward = await create(t, 'module', { ...source('rewards.mjs:pid'), batch_size: 1 });
  const pids = new Set(values(await score(reward, ['', '', '', ''])));
  assert.equal(pids.size, 2);
  assert.deepEqual(new Set(values(await score(reward, ['', '']))), pids);
  assert.ok([...pids].every(isRunning));
  await reward.close();
  assert.ok(![...pids].some(isRunning));
});

test('an aborted signal interrupts a call and kills its worker', async (t) => {
  const file = join(scratch(), 'pid');
  const controller = new AbortController();
  const scoring = scoreWith(t, 'module', { ...source('rewards.mjs:spin'), timeout: 3600 }, [file], {
    signal: controller.signal,
  });
  const [pid] = await pidsIn(file);
  controller.abort();
  await assert.rejects(scoring, { name: 'Interrupted' });
  await eventually(() => !isRunning(pid));
});

test('Ctrl-C does not reach a worker, and an idle one does not hold rlr open', async () => {
  const file = join(scratch(), 'pid');
  const scorer = spawnScorer('module', source('rewards.mjs:wait'), [file]);
  const [pid] = await pidsIn(file);
  process.kill(-scorer.pid, 'SIGINT');
  writeFileSync(`${file}.go`, '');
  const [output] = await Promise.all([text(scorer.stdout), once(scorer, 'exit')]);
  assert.equal(output, '[1]\n');
  await eventually(() => !isRunning(pid));
});
