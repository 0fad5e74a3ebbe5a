import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { block, call, fileOf, reply, RESPONSE } from '../parts/reward/call-rows.js';

const quiet = { reporter: { info() {}, warn() {} } };
const taskOf = (rows, spec) => loadTask({ source: fileOf(rows), ...spec }, quiet);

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
