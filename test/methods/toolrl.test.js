import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun, score } from '../../dist/index.js';
import { block, call, fileOf, reply, RESPONSE, RIGHT } from '../parts/reward/call-rows.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { demo } from './demo.js';

test('toolrl gives part credit for calls that the exact reward calls wrong', async () => {
  const { plain, changed } = await demo('toolrl', { steps: 1 });
  const { rollouts } = changed.steps[0];
  const readable = rollouts.flatMap(({ text, problem, reward }) => {
    const [, thought, name, a, b] =
      /^(<think><\/think>\n)?<tool_call>\n\{"name":"(\w+)","parameters":\{"a":"(\w)"(?:,"b":"(\w)")?\}\}\n<\/tool_call>$/.exec(
        text,
      ) ?? [];
    if (!name) return [];
    const points =
      name === problem.columns.name ? 1 + (b ? 1 : 0.5) + (a === problem.prompt[2]) + (b === problem.prompt[3]) : 0;
    assertClose(reward, (thought ? 1 : 0) + (6 * points) / 4 - 3, 1e-9);
    return reward;
  });
  assert.ok(readable.length > rollouts.length / 2 && new Set(readable).size > 3);
  assert.deepEqual([...new Set(plain.steps[0].rollouts.map(({ reward }) => reward))].sort(), [0, 1]);
});

test('toolrl pays for the format, the names, the keys and the values', async () => {
  const cases = [
    [reply(RIGHT), reply(RIGHT), 4],
    [reply(call({ b: { y: 3, x: [2] }, a: 1 })), reply(RIGHT), 4],
    [reply(call({ a: 1, b: 2 })), reply(RIGHT), 1 + 1.5],
    [reply(RIGHT, call({}, 'g')), reply(RIGHT), 1 + 2.25],
    [reply(call({ a: '1' })), reply(RIGHT), 1 + (6 * 1.5) / 4 - 3],
    [reply(call({ a: 1 }, 'g')), reply(RIGHT), 1 - 3],
    [reply(RIGHT, '{"name": "f"'), reply(RIGHT), 1 - 3],
    [RESPONSE, reply(RIGHT), -3],
    [block(RIGHT), reply(RIGHT), 3],
    [`${reply(RIGHT)} Done.`, reply(RIGHT), 3],
    [`${reply(RIGHT)}\n<response>a</response>`, `${reply(RIGHT)}\n<response>b</response>`, 4],
    [`${RESPONSE}\n${block(RIGHT)}`, `${reply(RIGHT)}\n<response>b</response>`, 3],
    [RESPONSE, RESPONSE, 1],
    [reply(RIGHT), `<think>Use <tool_call>, not <response>.</think>\n${block(RIGHT)}`, 4],
    [`<think>${block(RIGHT)}</think>`, reply(RIGHT), -3],
    [reply(RIGHT), RESPONSE, 0],
    // The first reference call takes the one that the second would have matched in full: (1/2 + 2) of 7.
    [reply(call({ a: 1, b: 2 })), reply(call({ a: 1, b: 9 }), call({ a: 1, b: 2 })), 1 + (6 * 2.5) / 7 - 3],
  ];
  const subject = fileOf(cases.map(([completion, answer]) => ({ completion, answer })));
  const recipe = join(scratch({ 'mine.yaml': 'extends: lab-calls\nwith: [toolrl]\n' }), 'mine.yaml');
  const { rows } = await score({ subject, recipe });
  assert.deepEqual(
    rows.map(({ total }) => total.toFixed(9)),
    cases.map(([, , total]) => total.toFixed(9)),
  );
});

test('toolrl refuses data with no reference calls', async () => {
  await assert.rejects(
    dryRun({ recipe: 'lab-guessing', with: ['toolrl'], set: ['dataset.limit=1'], threads: 1 }),
    /needs reference calls, and lab-guessing has none/,
  );
});
