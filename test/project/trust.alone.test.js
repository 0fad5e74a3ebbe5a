// What comes from elsewhere stays data, and secrets stay out of all that rlr stores or prints.
// It runs alone, as a process remembers every secret that it was given.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { fetchHubFile } from '../../dist/data/hub-file.js';
import { loadRecipe, report, resume, train } from '../../dist/index.js';
import { compileTemplate } from '../../dist/model/chat-template.js';
import { openFolder, openModelSource } from '../../dist/checkpoint/source.js';
import { hideSecrets } from '../../dist/util/secrets.js';
import { isolate, jsonl, quiet, taskOf, userError } from '../data/helpers.js';
import { smallModel } from '../support/models.js';
import { TINY, workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

test('a chat template cannot reach JavaScript, and the text of a row is never run as a template', async () => {
  for (const object of ['range', 'messages', 'messages[0]', '"a"', 'raise_exception', 'namespace()'])
    for (const key of ['constructor', '__proto__', 'prototype'])
      assert.equal(compileTemplate(`{{ ${object}.${key} is defined }}`)({ messages: [{}] }), 'False');
  assert.equal(compileTemplate('{{ process is defined }} {{ constructor is defined }}')({}), 'False False');

  const prompt = '{{ 6 * 7 }} {answer} ${HOME}';
  const row = JSON.parse(`{"prompt": "${prompt}", "answer": 1, "__proto__": {"polluted": true}}`);
  const { train } = await taskOf([row], { template: 'Q: {prompt}' });
  assert.equal(compileTemplate('{{ text }}')({ text: train[0].prompt }), `Q: ${prompt}`);
  assert.equal({}.polluted, undefined);
});

test("a model's own code and its pickled weights are never loaded", async () => {
  const folder = scratch({ 'model.py': 'open(__file__ + ".ran", "w")', 'pytorch_model.bin': 'pickle' });
  await (await smallModel()).save(folder);
  const config = { ...JSON.parse(readFileSync(join(folder, 'config.json'))), auto_map: { AutoModel: 'model.Own' } };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  await (await openFolder(folder, true, quiet)).openWeights();
  assert.equal(existsSync(join(folder, 'model.py.ran')), false);
  rmSync(join(folder, 'model.safetensors'));
  await assert.rejects((await openFolder(folder, true, quiet)).openWeights(), userError(/only safetensors/));
});

test('no name, commit or tag from a hub leads out of the cache', async (t) => {
  const [outside, commit] = ['../../../../escaped', 'c'.repeat(40)];
  const endpoint = await serve(t, ({ url }, response) => {
    const headers = {
      'x-repo-commit': url.includes('/tag/') ? commit : outside,
      etag: outside,
      'x-linked-etag': outside,
    };
    response.writeHead(200, headers).end('{}');
  });
  const around = scratch();
  const cache = join(around, 'a/b/c/cache');
  isolate({ HF_ENDPOINT: endpoint, HF_HUB_CACHE: join(cache, 'hub'), RLR_CACHE: join(cache, 'rlr') });
  for (const model of [{ source: 'owner/commit' }, { source: 'owner/tag' }, { source: 'owner/tag', revision: outside }])
    await assert.rejects(openModelSource({ ...model, chat: true }, 1, quiet), { name: 'UserError' });
  for (const address of [`a/b/${outside}`, `a/b@${encodeURIComponent(outside)}/x`])
    await assert.rejects(fetchHubFile(`hf://datasets/${address}`, quiet), userError(/or one file/));
  assert.ok((await fetchHubFile('hf://datasets/a/b/rows.jsonl', quiet)).startsWith(cache));
  assert.deepEqual(
    filesIn(around).filter((path) => !path.startsWith(cache)),
    [],
  );
});

test('no token reaches the store, a checkpoint, a report or the output, and no escape code the terminal', async (t) => {
  const secrets = {
    HF_TOKEN: 'hub-secret-0123456789',
    SCORER_KEY: 'query/secret+0123456789',
    MY_API_KEY_2: '/own-secret-0123456789',
  };
  const received = new Set();
  const server = await serve(t, async (request, response) => {
    const { url, headers } = request;
    received.add(headers.authorization).add(new URL(url, server).searchParams.get('key'));
    if (url.startsWith('/datasets')) return response.end(jsonl([{ prompt: '\x1b]0;title\x07 1+1?', answer: 2 }]));
    const { completions } = JSON.parse(await text(request));
    response.end(JSON.stringify(completions.map(() => ({ value: 1, reason: `you asked ${url}` }))));
  });
  const space = workspace(
    {
      'chatty.mjs': `export default (all) => (console.error('using', process.env.MY_API_KEY_2, '\\x1b[2J'),
        all.map(({ sample }) => ({ value: sample, reason: 'sent ' + process.env.MY_API_KEY_2 })));`,
      'fails.mjs': `export default { seam: 'filter', create: () => ({ keep(groups, { step, log }) {
        console.log('has ' + process.env.MY_API_KEY_2);
        log('by ' + process.env.MY_API_KEY_2, 1);
        if (step === 2) throw new Error('refused ' + process.env.MY_API_KEY_2 + ' \\x1b[2J');
        return groups;
      } }) };`,
      'main.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16}}
dataset: hf://datasets/a/b/rows.jsonl
algorithm: grpo
rewards: [{type: http, url: "${server}/score?key=\${SCORER_KEY}"}, {type: module, source: chatty.mjs}]
filters: [./fails.mjs]
rollout: {prompts: 2, group: 4, max_tokens: 40}
train: {steps: 2}
eval: {bench: []}
`,
    },
    { ...secrets, HF_ENDPOINT: server, HF_HUB_OFFLINE: '0', no_proxy: '127.0.0.1' },
  );
  const trained = await space.run('train', 'main.yaml', '--threads', '1');
  const shown = await space.run('samples', 'main-1', '--limit', '8');
  await report({ store: space.store, subjects: ['main-1'], html: join(space.folder, 'report.html') });

  assert.ok(received.has(`Bearer ${secrets.HF_TOKEN}`) && received.has(secrets.SCORER_KEY));
  assert.match(trained.stderr, /using \$\{MY_API_KEY_2\} \\x1b\[2J[^]*refused \$\{MY_API_KEY_2\}/);
  assert.match(trained.stdout, /has \$\{MY_API_KEY_2\}/);
  for (const part of ['key=${SCORER_KEY}', 'sent ${MY_API_KEY_2}', '\\x1b]0;title\\x07'])
    assert.ok(shown.stdout.includes(part), part);
  const printed = trained.stdout + trained.stderr + shown.stdout + shown.stderr;
  assert.doesNotMatch(printed, /[^\P{Cc}\n\t]/u);
  assert.doesNotMatch(printed, /0123456789/);
  assert.deepEqual(
    filesIn(space.folder).filter((path) => /secret.{1,3}0123456789/.test(readFileSync(path, 'latin1'))),
    [],
  );
});

test('a secret in a recipe works, but is not stored, and a resume asks for it by name', async () => {
  process.env.JUDGE_TOKEN = 'expanded-by-the-shell-0123456789';
  for (const url of [`/${process.env.JUDGE_TOKEN}`, `/hf_${'0123456789'.repeat(4)}`, '/?api_key=0123456789']) {
    const { warnings } = await loadRecipe({
      recipe: 'lab',
      set: [`rewards=[{type: http, url: "http://127.0.0.1${url}"}]`],
    });
    assert.match(warnings[0], /^rewards.0.url may hold a secret/);
  }
  const space = workspace({
    ...TINY,
    'keyed.mjs': `export default { seam: 'reward', create: ({ api_key }) => ({ state: process.env.JUDGE_TOKEN, preflight() { globalThis.keyed = this; }, score: (all) => all.map(({ sample }) => api_key.length + (sample % 2 ? 1 : -1)) }) };`,
  });
  const engine = { store: space.store, threads: 1 };
  process.env.RLR_CACHE = space.environment.RLR_CACHE;
  const rewards = `rewards=[{type: ${join(space.folder, 'keyed.mjs')}, name: keyed, api_key: k0123456789, accessToken: also-k0123456789}]`;
  const set = [rewards, 'stages.base.train.steps=1', 'train.steps=1', 'eval.bench=[]'];
  const { run } = await train({ ...engine, recipe: join(space.folder, 'tiny.yaml'), set });
  await assert.rejects(resume({ ...engine, run, steps: 2 }), /Put its whole value in RLR_SECRET_REWARDS_0_API_KEY/);
  process.env.RLR_SECRET_REWARDS_0_API_KEY = process.env.RLR_SECRET_REWARDS_0_ACCESSTOKEN = 'k0123456789';
  const { steps } = await resume({ ...engine, run, steps: 2 });
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.reward),
    [11, 11],
  );
  assert.equal(globalThis.keyed.state, process.env.JUDGE_TOKEN);
  assert.deepEqual(
    filesIn(space.store).filter((path) => readFileSync(path, 'latin1').includes('0123456789')),
    [],
  );
});

test('no header or query value is stored, and a resume reads them from the recipe again', async (t) => {
  const received = [];
  const server = await serve(t, async (request, response) => {
    const { url, headers } = request;
    const { completions } = JSON.parse(await text(request));
    received.push(`${url} ${headers['x-who']} ${headers.authorization}`);
    response.end(JSON.stringify(completions.map(({ sample }) => ({ value: sample, reason: received.at(-1) }))));
  });
  const recipe = (url, key) => `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16}}
dataset: lab
algorithm: grpo
rewards: [{type: http, url: "${url}/s?code=plain-one&v=plain-two", headers: {X-Who: plain-three, Authorization: Bearer ${key}}}]
rollout: {prompts: 1, group: 2, max_tokens: 4}
train: {steps: 1}
eval: {bench: []}
`;
  const folder = scratch({ 'own.yaml': recipe(server, 'plain-first') });
  const [file, engine] = [join(folder, 'own.yaml'), { store: join(folder, 'runs'), threads: 1 }];
  const { run } = await train({ ...engine, recipe: file });
  await resume({ ...engine, run, steps: 2 });
  writeFileSync(file, recipe(server, 'plain-renewed'));
  await resume({ ...engine, run, steps: 3 });
  assert.deepEqual(
    [...new Set(received)],
    ['first', 'renewed'].map((key) => `/s?code=plain-one&v=plain-two plain-three Bearer plain-${key}`),
  );
  assert.match(received.at(-1), /renewed/);

  writeFileSync(file, recipe(server, 'plain-renewed').replace('plain-two', 'plain-other'));
  await assert.rejects(resume({ ...engine, run, steps: 4 }), /no longer has it.*RLR_SECRET_REWARDS_0_URL/);
  // Another server's key must not go to this one.
  writeFileSync(file, recipe('http://127.0.0.1:1', 'plain-foreign'));
  process.env.RLR_SECRET_REWARDS_0_URL = `${server}/s`;
  await assert.rejects(resume({ ...engine, run, steps: 4 }), /no longer has it.*RLR_SECRET_REWARDS_0_HEADERS_X_WHO/);
  delete process.env.RLR_SECRET_REWARDS_0_URL;
  await report({ ...engine, subjects: [run], html: join(engine.store, 'report.html') });
  assert.deepEqual(
    filesIn(engine.store).filter((path) => readFileSync(path, 'latin1').includes('plain-')),
    [],
  );
});

test("an evaluation's turns are masked too, and a value that is no key breaks no name or path", async (t) => {
  const variables = { TASK: 'arithmetic', S3_KEY: 'arithmetic.jsonl', GAME_TOKEN: 'game-0123456789' };
  Object.assign(process.env, variables);
  t.after(() => Object.keys(variables).forEach((name) => delete process.env[name]));
  const server = await serve(t, (_, response) => response.end('[0, 1]'));
  const folder = scratch({
    'arithmetic.jsonl': jsonl([1, 2, 3].map((answer) => ({ prompt: `${answer}+0?`, answer }))),
    'game.mjs': 'export const reset = () => ({ step: () => ({ done: true, info: { k: process.env.GAME_TOKEN } }) });',
    'own.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16}}
dataset: {source: arithmetic.jsonl, validation: 1}
environment: {type: module, source: game.mjs}
rewards: [{type: http, name: arithmetic, url: "${server}", headers: {X-Task: "\${TASK}"}}]
rollout: {prompts: 1, group: 2, max_tokens: 4}
train: {steps: 1}
eval: {max_tokens: 4}
`,
  });
  const engine = { store: join(folder, 'runs'), threads: 1 };
  const { run } = await train({ ...engine, recipe: join(folder, 'own.yaml') });
  assert.equal((await resume({ ...engine, run, steps: 2 })).steps[1].metrics['reward/arithmetic'], 0.5);
  assert.doesNotMatch(readFileSync(join(engine.store, 'rlr.db'), 'latin1'), /game-0123/);
});

test('a secret is known by any usual name of its variable, and nothing else is hidden', () => {
  const hidden = (name, value) => {
    process.env[name] = value;
    const safe = hideSecrets(`${value} ${JSON.stringify(value)} ${encodeURIComponent(value)}`);
    delete process.env[name];
    return !safe.includes(value.slice(-6));
  };
  for (const name of [
    'OPENAI_API_KEY_2',
    'API_KEY2',
    'PGPASSWORD',
    'AWS_SECRET_ACCESS_KEY',
    'KEY_OF_JUDGE',
    'githubToken',
  ])
    for (const value of ['/wJalr/XUtn+FEMI7', '.starts"with-a-dot']) assert.ok(hidden(name, value), `${name}=${value}`);
  for (const name of ['TOKENIZERS_PARALLELISM', 'API_KEY_FILE', 'KEYBOARD_LAYOUT', 'GIT_AUTHOR_EMAIL'])
    assert.ok(!hidden(name, 'an-ordinary-value'), name);
  assert.ok(!hidden('SSH_KEY', process.execPath) && !hidden('MAX_TOKENS', '1000000000000'));
  assert.equal(
    hideSecrets('/a?keyword=something&Subscription-Key=something'),
    '/a?keyword=something&Subscription-Key=(hidden)',
  );
});

test('a token with a line break is refused unseen, and the password in an address is hidden', async () => {
  isolate({ HF_TOKEN: 'first-half\nsecond-half' });
  await assert.rejects(
    fetchHubFile('hf://datasets/a/b/c', quiet),
    ({ message }) => /line break/.test(message) && !message.includes('half'),
  );
  assert.equal(
    hideSecrets('from http://ann:pw@127.0.0.1:8/a?b=1, at 12:30'),
    'from http://(hidden)@127.0.0.1:8/a?b=1, at 12:30',
  );
});
