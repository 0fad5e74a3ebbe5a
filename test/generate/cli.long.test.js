// `rlr generate`, `rlr chat` and `rlr completion` as processes, on a model that has learnt to call a tool.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../../dist/util/collections.js';
import { residentWorkspace } from '../support/cli.js';
import { familyFolder } from '../support/families.js';
import { needs, root } from '../support/needs.js';
import { chatModel, jsonLines, rowsIn, spelled } from './support.js';

const CALL = '<tool_call>{"name":"c","arguments":{"expression":"6*7"}}</tool_call>';
const ANSWER = 'é\x1b[2J語';
const said = (content) => ({ role: 'assistant', content });
const EPISODE = [said(CALL), { role: 'user', content: '<tool_response>\n42\n</tool_response>' }, said(ANSWER)];
const space = residentWorkspace({
  'lessons.jsonl': jsonLines([{ prompt: 'q', completion: EPISODE }]),
  'many.jsonl': jsonLines(range(400).map((id) => ({ prompt: `${id}?` }))),
  'base.yaml':
    'type: sft\nmodel: {shape: {layers: 2, width: 32, heads: 2, mlp: 64, context: 512, init_std: 0.1}}\ndataset: many.jsonl',
  'agent.yaml': `stages:
  - {type: sft, model: ./start, train: {steps: 150, batch: 1, lr: 0.01}}
model: sft
dataset: {source: lessons.jsonl, system: S}
tools: [{type: calculator, name: c}]
environment: {type: answer, protocol: chat, describe_tools: false}
rewards: [{type: random}]
rollout: {prompts: 1, group: 2, max_tokens: 128}
train: {steps: 1, lr: 1.0e-9}
`,
  'bin/rlr': `#!/bin/sh\nexec "${process.execPath}" "${join(root, 'bin/rlr.js')}" "$@"\n`,
});
const at = (name) => join(space.folder, name);
const ONE = ['--threads', '1'];
await space.json(
  'train',
  'base.yaml',
  '--name',
  'base',
  '--set',
  'dataset=lessons.jsonl',
  '--set',
  'train.steps=1',
  ...ONE,
);
await space.json('export', 'base@0', '--out', 'start');
chatModel(at('start'));
await space.json('train', 'agent.yaml', '--name', 'agent', '--group', "it's $(touch made)", ...ONE);

test('generate and chat run the tools, and show control characters as text', async () => {
  const { completions } = await space.json('generate', 'agent', '--prompt', 'q', '--out', 'episode.jsonl', ...ONE);
  assert.equal(spelled(completions[0].prompt_ids), 'system:S|user:q|assistant:');
  assert.deepEqual(rowsIn(at('episode.jsonl'))[0].completion, EPISODE);
  const chat = space.start('chat', 'agent', ...ONE);
  chat.stdin.end('\uFEFFq\r\n\r\n/clear\r\nq');
  const { code, stdout } = await chat.done;
  assert.deepEqual([code, stdout], [0, `${CALL}\n-> 42\né\\x1b[2J語\n`.repeat(2)]);
});

test('Ctrl-C stops a reply, and with none under way the chat', async () => {
  const endless = chatModel(familyFolder('llama3', { max_position_embeddings: 60_000 }));
  const chat = space.start('chat', endless, '--max-tokens', '50000', ...ONE);
  chat.stdin.write('hi\n');
  await once(chat.stdout, 'data');
  chat.kill('SIGINT');
  await sleep(300);
  assert.equal(chat.exitCode, null);
  chat.stdin.write('more\n');
  await once(chat.stdout, 'data');
  const again = setInterval(() => chat.kill('SIGINT'), 200);
  const { code, stderr } = await chat.done.finally(() => clearInterval(again));
  assert.deepEqual([code, stderr], [130, 'Interrupted.\n']);
});

test('a job that is killed again and again ends with the same file', async () => {
  const command = (out) => [
    'generate',
    'base',
    '--file',
    'many.jsonl',
    '--samples',
    '3',
    '--max-tokens',
    '24',
    '--out',
    out,
    ...ONE,
  ];
  await space.json(...command('whole.jsonl'));
  const size = () => statSync(at('killed.jsonl'), { throwIfNoEntry: false })?.size ?? 0;
  for (const signal of ['SIGKILL', 'SIGINT']) {
    const [before, child] = [size(), space.start(...command('killed.jsonl'))];
    while (size() <= before && child.exitCode === null) await sleep(1);
    child.kill(signal);
    await child.done;
  }
  const { resumed } = await space.json(...command('killed.jsonl'));
  assert.ok(resumed > 0 && resumed < 1200, `${resumed}`);
  assert.deepEqual(readFileSync(at('killed.jsonl')), readFileSync(at('whole.jsonl')));
});

const hasBash = spawnSync('bash', ['--version']).status === 0;

test('bash completes commands, flags and names, creates no store and runs nothing', needs(hasBash, 'bash'), () => {
  execFileSync('chmod', ['+x', at('bin/rlr')]);
  const env = { ...space.environment, PATH: `${at('bin')}:${process.env.PATH}` };
  writeFileSync(at('rlr.bash'), execFileSync('rlr', ['completion', 'bash'], { env }));
  const script = `source rlr.bash; COMP_LINE=$1; COMP_POINT=\${#1}; COMP_WORDS=($1); COMP_CWORD=$3; _rlr rlr "$2"; printf '%s\\n' "\${COMPREPLY[@]}"`;
  const answer = (line, piece = line.split(/[ =:]/).at(-1)) => {
    const given = ['-c', script, 'bash', line, piece, `${line.split(' ').length - 1}`];
    return execFileSync('bash', given, { env, cwd: space.folder, encoding: 'utf8' }).trim().split('\n').join(' ');
  };
  assert.equal(answer('rlr gen'), 'generate');
  assert.equal(answer('rlr chat agent@'), 'agent@best agent@0 agent@1 agent@sft');
  assert.equal(answer('rlr compare base '), `base agent it\\'s\\ \\$\\(touch\\ made\\)`);
  assert.equal(answer('rlr train --device=c'), 'cpu cuda');
  assert.equal(answer('rlr eval base --bench math500,gsm8k:v'), 'validation');
  assert.match(answer('rlr train lab --with '), /\breverse-curriculum\b/);
  assert.equal(answer('rlr resume --store nowhere '), '');
  assert.deepEqual([existsSync(at('nowhere')), existsSync(at('made'))], [false, false]);
});
