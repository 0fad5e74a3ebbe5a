// An episode under a chat template must be, id for id, the conversation that transformers renders.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openFolder } from '../../../../dist/checkpoint/source.js';
import { declarationOf } from '../../../../dist/parts/shared/episode/protocol.js';
import { familyFolder } from '../../../support/families.js';
import { quiet } from '../../../support/models.js';
import { partOf } from '../../parts.js';
import { needsPeers } from '../../../support/needs.js';
import { askPeer, pipelineFolder } from '../../../support/pipelines.js';
import { played } from './scripted.js';

const tools = [{ type: 'calculator' }];
const call = (expression) => ({ type: 'function', function: { name: 'calculator', arguments: { expression } } });
const tagged = (expression) =>
  `<tool_call>\n{"name": "calculator", "arguments": {"expression": "${expression}"}}\n</tool_call>`;
const beforeLastTurn = ({ context, tokens, turns }) => [...context, ...tokens.slice(0, turns.at(-1).start)];

test("calls and results in Qwen's and Llama's templates agree with transformers", needsPeers(), async () => {
  const both = { line: `${tagged('6*7')}\n${tagged('1+1')}`, asked: ['6*7', '1+1'], results: ['42', '2'] };
  const bare = { line: '{"name": "calculator", "parameters": {"expression": "6*7"}}', asked: ['6*7'], results: ['42'] };
  const cases = Object.entries({ 'qwen2.5': both, qwen3: both, 'llama3.1': bare }).map(([name, own]) => ({
    ...own,
    folder: pipelineFolder(name),
  }));
  const variables = { tools: (await partOf('tool', { ...tools[0] })).functions.map(declarationOf) };
  const expected = askPeer(
    'tokenize_texts.py',
    cases.map(({ folder, asked, results }) => {
      const messages = [
        { role: 'user', content: 'Q?' },
        { role: 'assistant', content: '', tool_calls: asked.map(call) },
        ...results.map((content) => ({ role: 'tool', content })),
      ];
      return { folder, texts: ['a'], chats: [{ messages, variables }] };
    }),
  );
  for (const [at, { folder, line, results }] of cases.entries()) {
    const { tokenizer } = await openFolder(folder, true, quiet);
    const episode = await played({ tools, environment: { turn_tokens: 500 } }, [line, 'Done.'], { tokenizer });
    assert.equal(episode.turns[0].observation, results.join('\n'));
    assert.deepEqual(beforeLastTurn(episode), expected[at].chats[0].ids);
  }
});

test('a template that takes no tools gets tags by default, and on request a system message and JSON calls', async () => {
  const folder = familyFolder('qwen3');
  const template = '{% for m in messages %}[{{ m.role }}]{{ m.content }}<|end|>{% endfor %}[assistant]';
  writeFileSync(join(folder, 'chat_template.jinja'), template);
  const { tokenizer } = await openFolder(folder, true, quiet);
  const byTags = await played({ tools }, ['<calculator>6*7</calculator>', '.'], { tokenizer });
  assert.equal(byTags.turns[0].observation, '42');

  const chat = { tools, environment: { protocol: 'chat', max_turns: 9 } };
  const lines = [
    tagged('6*7'),
    '<tool_call>{"name": "nothing"}</tool_call><tool_call>?</tool_call>',
    `<think>${tagged('1')}</think>Done.`,
  ];
  const episode = await played(chat, lines, { tokenizer });
  assert.match(tokenizer.decode(episode.context), /^\[system\]You can call these functions:\n\{"type":"function"/);
  assert.deepEqual(
    episode.tokens.slice(0, episode.turns[1].start),
    tokenizer.encode(`${lines[0]}<|end|>[user]<tool_response>\n42\n</tool_response><|end|>[assistant]`),
  );
  assert.deepEqual(
    episode.turns.map(({ observation }) => observation),
    ['42', 'Error: the tools are calculator.\nError: the call could not be read.', ''],
  );

  assert.equal((await played(chat, [`<think>${tagged('1')}`], { tokenizer })).turns.length, 1);

  // A turn that a stop text ended is closed for the policy.
  const stopped = await played({ environment: { tag: 'a', reminder: 'Act.', turn_tokens: 2 } }, ['long'], {
    tokenizer,
  });
  assert.deepEqual(
    stopped.tokens.slice(0, stopped.turns[1].start),
    tokenizer.encode('lo<|end|>[user]Act.<|end|>[assistant]'),
  );
});
