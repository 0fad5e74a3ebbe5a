// The lab is a client of the library, which loads it only when it is named.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../src/data/task.js';
import { createPart } from '../../src/parts/registry.js';
import { resolvePart } from '../../src/recipe/resolve-part.js';
import { silentReporter } from '../../src/util/reporter.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const supervision = { reporter: silentReporter };
const folder = scratch({
  'own.jsonl': '{"question": "What is 2 + 2?", "answer": "4"}\n',
  'hooks.mjs': `export function resolve(specifier, context, next) {
    if (specifier.includes('/lab/')) throw new Error('the lab is loaded');
    return next(specifier, context);
  }`,
});
const own = join(folder, 'own.jsonl');

test("a user's data, a judge and the tools load nothing of the lab", () => {
  const open = (source) => {
    const script = `(await import('node:module')).register(${JSON.stringify(join(folder, 'hooks.mjs'))}, 'file:///');
      await import('./src/index.ts');
      for (const part of ['reward/judge', 'tool/ask', 'tool/search']) await import('./src/parts/' + part + '.ts');
      await (await import('./src/data/task.ts')).loadTask({ source: ${JSON.stringify(source)} }, {});`;
    execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script], {
      cwd: root,
      stdio: 'pipe',
    });
  };
  open(own);
  assert.throws(() => open('lab'), /the lab is loaded/);
});

async function approvalsIn(task) {
  const spec = { type: 'judge', mode: 'yes-no', stand_in: true };
  await resolvePart('reward', spec, 'the reward', undefined);
  const judge = await createPart('reward', spec, { seed: 0, warn() {} });
  const problem = { id: '1', prompt: '20+3-1?', answer: '22', columns: {} };
  const texts = ['20+3=23\n23-1=22\nA:22', '20+3=24\n24-1=23\nA:23'];
  const completions = texts.map((text, sample) => ({ problem, text, group: 0, sample, finish: 'stop' }));
  return (await judge.score(completions, { step: 0, task })).map(({ value }) => value);
}

test("a judge's stand-in is its task's, a part's in a mix, and the lab's outside training", async () => {
  const mix = { own: { source: own, weight: 1 }, chains: { source: 'lab', weight: 1 } };
  assert.deepEqual(await approvalsIn(await loadTask({ source: 'lab' }, supervision)), [1, 0]);
  assert.deepEqual(await approvalsIn(await loadTask({ mix }, supervision)), [1, 0]);
  assert.deepEqual(await approvalsIn(undefined), [1, 0]);
  assert.deepEqual(await approvalsIn(await loadTask({ source: own }, supervision)), [null, null]);
});
