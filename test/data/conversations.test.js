// All of a row reaches its problem: system messages, earlier turns, tools, reasoning, pairs and options.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withNativeCalls } from '../../dist/data/calls.js';
import { conversationOf } from '../../dist/data/judge-prompt.js';
import { loadTask } from '../../dist/data/task.js';
import { openBench } from '../../dist/eval/benches.js';
import { bodyOf } from '../../dist/parts/shared/judge/chat-protocol.js';
import { inCallForms } from '../../dist/train/call-forms.js';
import { fileWith, jsonl, quiet, taskOf } from './helpers.js';

const turn = (role) => (content, more) => ({ role, content, ...more });
const [system, user, assistant, tool] = ['system', 'user', 'assistant', 'tool'].map(turn);
const said = (from, value) => ({ from, value });

const bare = { name: 'weigh', parameters: { type: 'object', properties: { item: { type: 'string' } } } };
const wrapped = { type: 'function', function: bare };
const call = { type: 'function', function: { name: 'weigh', arguments: { item: 'pear' } } };
const callAsText = { ...call, function: { name: 'weigh', arguments: '{"item": "pear"}' } };
const [ask, again] = [user('Pear?'), user('Plum?')];
const asksWithTools = user('Pear?', { variables: { tools: [wrapped] } });
const usesTool = [assistant('', { tool_calls: [call] }), tool('90'), assistant('90 g.')];
const withTool = { prompt: [asksWithTools], completion: '90 g.', completionMessages: usesTool };
const thinks = {
  prompt: [ask],
  completion: '90 g.',
  completionMessages: [assistant('90 g.', { reasoning_content: 'Hm.' })],
};
const twoTurns = { prompt: [ask, assistant('90 g.'), again], completion: '40 g.' };
const pair = { completion: 'Good.', preference: { chosen: 'Good.', rejected: 'Bad.' } };

/** Its fields, but for those that every problem has. */
async function read(row, spec) {
  const problem = (await taskOf([row], spec)).train.at(0);
  const fields = Object.entries(problem).filter(([key, value]) => !['id', 'columns'].includes(key) && value !== null);
  return Object.fromEntries(fields);
}

// prettier-ignore
for (const [name, row, expected, spec] of [
  ['plain text, as no more than that', { prompt: 'Pear?', response: '90 g.', system: '', history: [], tools: '' },
    { prompt: 'Pear?', completion: '90 g.' }],
  ['a system column', { system_prompt: 'Be brief.', question: 'Pear?' }, { prompt: [system('Be brief.'), ask] }],
  ['a system column that the chat repeats', { system: 'Be brief.', messages: [system('Be brief.'), ask] },
    { prompt: [system('Be brief.'), ask] }],
  ['a system column that the recipe replaces', { system: 'Be brief.', tools: [bare], question: 'Pear?' },
    { prompt: [system('Be kind.'), asksWithTools] }, { system: 'Be kind.' }],
  ['a system column that the template places', { system: 'Be brief.', question: 'Pear?' },
    { prompt: 'Pear? Be brief.' }, { template: '{question} {system}' }],
  ['labels named system and tools', { system: 'metric', tools: ['scales'], question: 'Pear?' }, { prompt: 'Pear?' }],
  ["Alpaca's history", { history: [['Pear?', '90 g.']], instruction: 'Plum?', output: '40 g.' },
    { ...twoTurns, teachesPrompt: true }],
  ['a whole conversation beside its first turn', { prompt: 'Pear?', messages: [...twoTurns.prompt, assistant('40 g.')] },
    { ...twoTurns, teachesPrompt: true }],
  ['cells as pandas prints them', { history: "[['Pear?', '90 g.']]", output: '40 g.',
    instruction: `[{'role': 'user', 'content': "Plum?", 'name': None}]` }, { ...twoTurns, teachesPrompt: true }],
  ['a bare chat list', [...twoTurns.prompt, assistant('40 g.')], { ...twoTurns, teachesPrompt: true }],
  ['a prompt and its completion', { prompt: twoTurns.prompt, completion: [assistant('40 g.')] }, twoTurns],
  ['a conversation that ends with the user', { messages: twoTurns.prompt }, { prompt: twoTurns.prompt, teachesPrompt: true }],
  ['worked examples before a question', { messages: twoTurns.prompt, answer: 40 }, { prompt: twoTurns.prompt, answer: '40' }],
  ['the start of a reply', { prompt: [ask, assistant('About')], answer: 90 }, { prompt: [ask, assistant('About')], answer: '90' }],
  ['a reference reply, none of which is in the prompt', { tools: [wrapped], messages: [ask, ...usesTool], answer: 90 },
    { ...withTool, answer: '90' }],
  ["OpenAI's calls", { tools: JSON.stringify([wrapped]),
    messages: [ask, assistant(null, { tool_calls: [callAsText] }), tool(90), assistant('90 g.')] }, withTool],
  ["OpenAI's older calls", { functions: [bare],
    messages: [ask, assistant(null, { function_call: { name: 'weigh', arguments: JSON.stringify(callAsText.function.arguments) } }), turn('function')('90'), assistant('90 g.')] }, withTool],
  ["ShareGPT's calls", { tools: JSON.stringify([bare]), conversations: [said('human', 'Pear?'),
    said('function_call', JSON.stringify(call.function)), said('observation', '90'), said('gpt', '90 g.')] }, withTool],
  ['calls as parts', { tools: [bare], messages: [ask, assistant([{ type: 'tool_call', value: JSON.stringify(call.function) }]),
    user([{ type: 'tool_result', content: [{ type: 'text', text: '90' }] }]), assistant('90 g.')] }, withTool],
  ["Parquet's nulls", {
    tools: [{ ...bare, parameters: { type: 'object', properties: { item: { type: 'string', default: null }, city: null } } }],
    messages: [ask, assistant(null, { tool_calls: [{ id: null, function: { name: 'weigh', arguments: { item: 'pear', city: null } } }] }),
      tool('90'), assistant('90 g.')].map((message) => ({ tool_calls: null, name: null, thinking: null, ...message })) }, withTool],
  ['a completion of several messages', { tools: [bare], prompt: 'Pear?', completion: [ask, ...usesTool] }, withTool],
  ['tools that the system message lists', { tools: [bare], messages: [system(JSON.stringify(bare)), ask] },
    { prompt: [system(JSON.stringify(bare)), ask] }],
  ["the template's variables", { prompt: 'Pear?', chat_template_kwargs: { enable_thinking: false, effort: null } },
    { prompt: [user('Pear?', { variables: { enable_thinking: false } })] }],
  ['reasoning', { messages: [ask, assistant('90 g.', { thinking: 'Hm.' })] }, thinks],
  ['reasoning as a part', { messages: [user([{ type: 'text', value: 'Pear?' }]),
    assistant([{ type: 'thinking', thinking: 'Hm.' }, { type: 'text', text: '90 g.' }])] }, thinks],
  ['reasoning as a column', { prompt: [ask], reasoning_content: 'Hm.', response: '90 g.' }, thinks],
  ['a turn that is not to be learnt', { messages: [ask, assistant('9 g.', { loss: false }), again, assistant('40 g.', { weight: 1 })] },
    { prompt: [ask, assistant('9 g.', { weight: 0 }), again], completion: '40 g.', teachesPrompt: true }],
  ['a reply that is JSON with a role', { prompt: 'Who?', response: '{"role": "cook"}' }, { prompt: 'Who?', completion: '{"role": "cook"}' }],
  ['a pair of single messages', { system: 'Be brief.', conversations: [said('human', 'Pear?')],
    chosen: said('gpt', 'Good.'), rejected: said('gpt', 'Bad.') }, { prompt: [system('Be brief.'), ask], ...pair }],
  ["OpenAI's pair", { input: { messages: [ask], tools: [wrapped] }, preferred_output: [assistant('Good.')],
    non_preferred_output: [assistant('Bad.')] }, { prompt: [asksWithTools], ...pair }],
  ["ms-swift's pair", { messages: [ask, assistant('Good.')], rejected_response: 'Bad.' }, { prompt: [ask], ...pair }],
  ['a pair of several turns', { tools: [bare], chosen: [ask, ...usesTool], rejected: [ask, assistant('Bad.')] }, { ...withTool,
    preference: { chosen: '90 g.', rejected: 'Bad.', messages: { chosen: usesTool, rejected: [assistant('Bad.')] } } }],
]) {
  test(`reads ${name}`, async () => assert.deepEqual(await read(row, spec), expected));
}

test('options are found in one string, in numbered columns, inside the question and by their scores', async () => {
  const choices = ['Vitamin B.', '1,5 (a) g', 'c'];
  const [a, b, c] = choices;
  const labelled = choices.map((text, at) => ({ text, label: String(3 - at) }));
  for (const row of [
    { question: 'Q', options: `A. ${a} B. ${b} C. ${c}`, Answer: 'C' },
    { Problem: 'Q', options: `a ) ${a} , b ) ${b} , c ) ${c}`, correct: 'c' },
    { question: 'Q', options: `(A) ${a}\n(B) ${b}\n(C) ${c}`, label: ['C'] },
    { question: 'Q', choices: choices.join('\n'), answer: 'C' },
    { question: 'Q', option1: a, option2: b, option3: c, answer: '3' },
    { question: { stem: 'Q', choices: labelled }, answerKey: '1' },
  ]) {
    assert.deepEqual(await read(row), { prompt: `Q\nA. ${a}\nB. ${b}\nC. ${c}`, answer: 'C', choices });
  }
  const scored = [...'stuvwxyz'].map((input) => ({ input, target_scores: { ripe: 1, green: 0 }, target: 'Because.' }));
  const { train } = await taskOf(scored);
  assert.ok(train.every(({ answer, choices }) => choices['AB'.indexOf(answer)] === 'ripe'));
  assert.equal(new Set(train.map(({ answer }) => answer)).size, 2);
});

test('a row is left out, with the reason, if a part of it cannot be shown', async () => {
  const { rejected } = await taskOf([
    { messages: [ask], tools: [bare], history: [['Hi.', 'Hello.']] },
    { messages: [user([{ type: 'image_url', image_url: { url: 'pear.png' } }])] },
    { messages: [user('<image>Pear?')], images: ['pear.png'] },
    { messages: [ask], tools: '[{"name": ' },
    { messages: [ask], history: [['Hi.']] },
  ]);
  const reasons = [/"image_url".*text alone/, /<image>.*text alone/, /a tool is not JSON/, /"history" is not/];
  assert.equal(rejected.length, reasons.length);
  for (const [at, reason] of reasons.entries()) assert.match(rejected[at].reason, reason);
});

test('reference calls are written out for their checker, and kept as calls for imitation', async () => {
  for (const row of [
    { tools: [bare], messages: [ask, usesTool[0]] },
    { tools: [bare], question: 'Pear?', tool_calls: [callAsText] },
  ]) {
    const problem = (await taskOf([row])).train.at(0);
    assert.match(problem.prompt[0].content, /"weigh"/);
    assert.deepEqual(problem.prompt[1], ask);
    const { prompt, completionMessages } = withNativeCalls({ train: [problem] }).train.at(0);
    assert.deepEqual([prompt, completionMessages], [[asksWithTools], [usesTool[0]]]);
  }
});

test('a stage that teaches calls natively is evaluated so, then and later', async () => {
  const rows = ['Pear?', 'Plum?'].map((question) => ({ tools: [bare], question, tool_calls: [callAsText] }));
  const stageOf = (type, more) => ({ type, dataset: { source: fileWith('a.jsonl', jsonl(rows)), test: 1, ...more } });
  const benchOf = ({ dataset }) => openBench('test', {}, quiet, { dataset });
  const isWritten = ({ prompt }) => JSON.stringify(prompt).includes('You can call these tools');
  for (const [stages, expected] of [
    [[stageOf('sft')], false],
    [[stageOf('sft'), stageOf('rl')], true],
    [[stageOf('sft'), stageOf('rl', { calls: 'native' })], false],
  ]) {
    const data = [];
    for (const stage of stages)
      data.push({ task: await loadTask(stage.dataset, quiet), benches: [await benchOf(stage)] });
    for (const [at, { task, benches }] of inCallForms(stages, data, false).entries()) {
      const asked = [task.train.at(0), benches[0].problems[0], (await benchOf(stages[at])).problems[0]];
      assert.deepEqual(asked.map(isWritten), Array(3).fill(expected));
      assert.match(asked[1].answer, /"weigh"/);
    }
  }
});

test('a question is held out with every start of its completion', async () => {
  const rows = [ask, again].flatMap((asked) =>
    [...'abcd'].map((start) => ({ prompt: [asked, assistant(start)], answer: 1 })),
  );
  const { train, validation } = await taskOf(rows, { validation: 0.5 });
  const questions = (problems) => [...new Set(problems.map(({ prompt }) => prompt[0].content))];
  assert.deepEqual([...questions(train), ...questions(validation)].sort(), ['Pear?', 'Plum?']);
});

test('a task names the columns that it does not use', async () => {
  const row = { id: 'a', system: 'Be brief.', question: 'Pear?', answer: 90, hint: 'Weigh it.', note: '', level: 2 };
  assert.deepEqual((await taskOf([row])).unusedColumns, ['hint', 'level']);
  const source = fileWith('rows.jsonl', jsonl([row]));
  const mix = { fruit: { source, weight: 1, template: '{question} {hint}' } };
  assert.deepEqual((await loadTask({ mix }, quiet)).unusedColumns, ['fruit/level']);
  const checked = { prompt: 'No commas.', instruction_id_list: ['punctuation:no_comma'], kwargs: [{}], level: 2 };
  assert.deepEqual((await taskOf([checked])).unusedColumns, ['level']);
});

test('a server gets tools, calls and variables in the fields of its API, and a judge sees the calls', () => {
  const variables = { tools: [wrapped], enable_thinking: false };
  const messages = [user('Pear?', { variables }), ...usesTool.slice(0, 2), assistant('About')];
  const body = bodyOf({ messages, temperature: 0, maxTokens: 8, seed: 0 }, { model: 'm' });
  const { id } = body.messages[1].tool_calls[0];
  assert.match(id, /^\w{9}$/);
  const sent = { ...call, id, function: { name: 'weigh', arguments: '{"item":"pear"}' } };
  assert.deepEqual(body, {
    ...{ model: 'm', max_tokens: 8, temperature: 0, tools: [wrapped] },
    chat_template_kwargs: { enable_thinking: false },
    ...{ continue_final_message: true, add_generation_prompt: false },
    messages: [ask, assistant('', { tool_calls: [sent] }), tool('90', { tool_call_id: id }), assistant('About')],
  });
  assert.match(conversationOf({ prompt: messages }), /assistant: <tool_call>.*"pear".*\n\ntool: 90/s);
});
