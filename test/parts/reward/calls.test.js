// ToolRL's reward, and the files that hold reference calls.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../../dist/data/task.js';
import { gradeCalls } from '../../../dist/grade/calls.js';
import { dryRun, score } from '../../../dist/index.js';
import { scratch } from '../../support/scratch.js';

const quiet = { reporter: { info() {}, warn() {} } };
const fileOf = (rows) =>
  join(scratch({ 'rows.jsonl': rows.map((row) => `${JSON.stringify(row)}\n`).join('') }), 'rows.jsonl');
const taskOf = (rows, spec) => loadTask({ source: fileOf(rows), ...spec }, quiet);

const call = (parameters, name = 'f') => JSON.stringify({ name, parameters });
const block = (...calls) => `<tool_call>\n${calls.join('\n')}\n</tool_call>`;
const reply = (...calls) => `<think> hm </think>\n${block(...calls)}`;
const RIGHT = call({ a: 1, b: { x: [2], y: 3 } });
const RESPONSE = '<think> hm </think>\n<response> Hello. </response>';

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

test("a reply is right with the reference's calls, in any order and in a chat template's blocks", () => {
  const hermes = `${block('{\n "name": "g",\n "arguments": {}\n}')}\n${block('{"name": "f", "arguments": "{\\"a\\": 1}"}')}`;
  assert.ok(gradeCalls(hermes, reply(call({ a: 1 }), call({}, 'g'))).correct);
  assert.ok(gradeCalls('Hello.', RESPONSE).correct);
  const deep = block(`{"name": "f", "parameters": {"a": ${'['.repeat(1e5)}${']'.repeat(1e5)}}}`);
  for (const wrong of [reply(RIGHT, RIGHT), `<tool_call>\n${RIGHT}`, block('null'), block(''), deep])
    assert.equal(gradeCalls(wrong, reply(RIGHT)).correct, false);
});

test("ToolRL's rows keep their prompts and references, raw or prepared", async () => {
  const output = reply(call({ text: '#### \\boxed{1}' }));
  const prompt = [
    { role: 'system', content: 'Tools.' },
    { role: 'user', content: 'Go.' },
  ];
  const prepared = await taskOf([{ prompt, reward_model: { style: 'rule', ground_truth: output } }]);
  const raw = await taskOf([
    { instruction: 'Tools.', input: 'Go.', output },
    { instruction: 'Tools.', input: 'Hi.', output: RESPONSE },
  ]);
  assert.deepEqual(
    [prepared.checker, prepared.train.at(0).prompt, prepared.train.at(0).answer],
    ['calls', prompt, output],
  );
  assert.deepEqual([raw.checker, raw.train.at(0).answer, raw.train.at(1).answer], ['calls', output, RESPONSE]);
});

const tools = [{ type: 'function', function: { name: 'f', parameters: { type: 'object' } } }];
const calling = (args) => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id: 'c', type: 'function', function: { name: 'f', arguments: args } }],
});

test("OpenAI's conversations are written out, with their tools and earlier calls", async () => {
  const opening = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'Go.' },
  ];
  const task = await taskOf([
    { tools, messages: [...opening, calling('{"a": 1}'), { role: 'tool', content: '7' }, calling('{"a": 7}')] },
    {
      tools,
      messages: [
        { role: 'user', content: 'Hi.' },
        { role: 'assistant', content: 'Hello.' },
      ],
    },
    { tools, messages: [{ role: 'user', content: 'Broken.' }, calling('{"a":')] },
  ]);
  const [first, second] = [task.train.at(0), task.train.at(1)];
  assert.match(
    first.prompt[0].content,
    /^Be brief\.\n[^]*\{"name":"f","parameters":\{"type":"object"\}\}[^]*<tool_call>/,
  );
  assert.deepEqual(
    first.prompt.slice(1).map(({ content }) => content),
    ['Go.', `<think></think>\n${block(call({ a: 1 }))}`, '<obs>7</obs>'],
  );
  assert.ok(task.check(reply(call({ a: 7 })), first).correct && !task.check(reply(call({ a: 1 })), first).correct);
  assert.equal(second.answer, '<think></think>\n<response>Hello.</response>');
  assert.deepEqual(
    task.rejected.map(({ line, reason }) => [line, /reference call is not JSON/.test(reason)]),
    [[3, true]],
  );
});

test('calls beside a thought are kept, and results in a row are one message', async () => {
  const results = ['7', '8'].map((content) => ({ role: 'tool', content }));
  const thinking = { ...calling('{"a": 7}'), content: '<think>So.</think>' };
  const legacy = { role: 'assistant', content: null, function_call: { name: 'f', arguments: '{"a": 7}' } };
  const { train } = await taskOf([
    { tools, messages: [{ role: 'user', content: 'Go.' }, calling('{}'), ...results, thinking] },
    { functions: tools, messages: [{ role: 'user', content: 'Old.' }, legacy] },
  ]);
  assert.deepEqual(train.at(0).prompt.slice(3), [{ role: 'user', content: '<obs>7</obs>\n<obs>8</obs>' }]);
  assert.equal(train.at(0).answer, `<think>So.</think>\n${block(call({ a: 7 }))}`);
  assert.equal(train.at(1).answer, `<think></think>\n${block(call({ a: 7 }))}`);
});

test('a column tool_calls is the reference, unless the file has answers of its own', async () => {
  const { tool_calls: calls } = calling({ a: 1 });
  const { train } = await taskOf([
    { question: 'Go.', tools, tool_calls: JSON.stringify(calls) },
    { question: 'Hi.', tools, tool_calls: null },
  ]);
  assert.deepEqual(
    [train.at(0).answer, train.at(1).answer],
    [block(call({ a: 1 })), '<response></response>'].map((own) => `<think></think>\n${own}`),
  );
  const answered = await taskOf([{ question: '1+1?', answer: '2', tools, tool_calls: calls }]);
  assert.deepEqual([answered.checker, answered.train.at(0).prompt[0].content], ['math', '1+1?']);
});

test('toolrl refuses data with no reference calls', async () => {
  await assert.rejects(
    dryRun({ recipe: 'lab-guessing', with: ['toolrl'], set: ['dataset.limit=1'], threads: 1 }),
    /needs reference calls, and lab-guessing has none/,
  );
});
