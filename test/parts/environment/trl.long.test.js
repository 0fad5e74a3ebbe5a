// Classes and functions that were written for TRL, beside TRL's own trainer.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openFolder } from '../../../dist/checkpoint/source.js';
import { workspace } from '../../support/cli.js';
import { familyFolder } from '../../support/families.js';
import { quiet } from '../../support/models.js';
import { needsPeers, peerPython as python, root } from '../../support/needs.js';
import { askPeer } from '../../support/pipelines.js';
import { partOf } from '../parts.js';
import { agentOf, episodesOf } from '../shared/episode/scripted.js';

const own = (name) => ({ source: `${join(root, 'test/fixtures/environments/shop.py')}:${name}`, python });
const prompt = [{ role: 'user', content: 'Shop.' }];

async function scoreOf(name, episode) {
  const reward = await partOf('reward', { type: 'python', ...own(name) });
  // As a store gives it back.
  const turns = JSON.parse(JSON.stringify(episode.turns));
  const [score] = await reward.score([{ ...episode, turns, group: 0, sample: 0 }], { step: 0 });
  await reward.close();
  return score;
}

const TURNS = [
  [['buy', { code: '007', count: 2, gift: true, notes: ['a', 'b'] }]],
  [
    ['buy', { code: '12', count: 9 }],
    ['convert', { amount: 1.5 }],
  ],
  [['total', {}]],
];
const plain = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const each = (args, write) =>
  Object.entries(args)
    .map(([key, value]) => write(key, plain(value)))
    .join('');
const FORMS = {
  qwen3: (name, args) => `\n${JSON.stringify({ name, arguments: args })}\n`,
  qwen3_coder: (name, args) =>
    `\n<function=${name}>\n${each(args, (key, text) => `<parameter=${key}>\n${text}\n</parameter>\n`)}</function>\n`,
  glm4moe: (name, args) =>
    `${name}\n${each(args, (key, text) => `<arg_key>${key}</arg_key>\n<arg_value>${text}</arg_value>\n`)}`,
};

test("an episode has TRL's ids, and rewards see what they do there, in JSON and in XML", needsPeers(), async () => {
  const cases = Object.entries(FORMS).map(([template, write]) => ({
    folder: familyFolder('qwen3', { vocab_size: 320, eos_token_id: null, max_position_embeddings: 4096 }),
    template,
    end: template === 'glm4moe' ? '<|observation|>' : '<|im_end|>',
    lines: [
      ...TURNS.map((calls) => calls.map((call) => `<tool_call>${write(...call)}</tool_call>`).join('\n')),
      'Done.',
    ],
    row: { prompt, budget: 5 },
  }));
  const expected = askPeer('trl_episodes.py', cases);
  const tools = [{ type: 'functions', ...own('convert') }];
  const agent = await agentOf({ environment: { type: 'trl', ...own('Shop') }, tools });
  for (const [at, { folder, lines, row }] of cases.entries()) {
    const { tokenizer } = await openFolder(folder, true, quiet);
    const [episode] = await episodesOf(agent, [row], lines, { tokenizer, prompt });
    for (const ids of ['context', 'tokens']) {
      assert.equal(tokenizer.decode(episode[ids]), tokenizer.decode(expected[at][ids]));
      assert.deepEqual(episode[ids], expected[at][ids]);
    }
    assert.equal(Math.fround(episode.turns.at(-1).reward), expected[at].reward);
    assert.equal((await scoreOf('shown', episode)).reason, expected[at].seen);
  }
});

test('a dict of factories, with instances that are used again and code that goes wrong', needsPeers(), async (t) => {
  const warnings = [];
  const environment = { type: 'trl', ...own('BOTH'), timeout: 1, open_episodes: 2 };
  const agent = await agentOf({ environment, warn: (message) => warnings.push(message) });
  const [shop, trouble] = [{ environment: 'shop', budget: 3 }, { environment: 'trouble' }];
  const stateOf = ({ turns }) => turns.at(-1).info.environment.value;

  await t.test("each row has its own environment's tools", async () => {
    const episodes = await episodesOf(agent, [shop, trouble], ['<go>on</go>', 'Done.']);
    assert.deepEqual(
      episodes.map(({ turns }) => turns[0].observation),
      ['', 'fine'],
    );
    await assert.rejects(episodesOf(agent, [{ environment: 'shoq' }], ['']), /Did you mean "shop"/);
  });
  await t.test("what is random follows the episode's seed, or the row's", async () => {
    const lucks = async (row) => (await episodesOf(agent, Array(4).fill(row), [''])).map((one) => stateOf(one).luck);
    const first = await lucks(shop);
    assert.deepEqual([new Set(first).size, await lucks(shop)], [4, first]);
    assert.equal(new Set(await lucks({ ...shop, seed: 1 })).size, 1);
  });
  await t.test('no more instances are made than play at once, and neither keys nor connections are kept', async () => {
    const [episode] = await episodesOf(agent, [shop], ['']);
    assert.equal(stateOf(episode).made, 2);
    assert.doesNotMatch(JSON.stringify(episode.turns), /a-key-that/);
    const { value, reason } = await scoreOf('reads_ledger', episode);
    assert.equal(value, null);
    assert.match(reason, /ledger was not kept after the episode: a Connection is no plain data/);
  });
  await t.test('a tool that hangs fails its call', async () => {
    const [{ turns }] = await episodesOf(agent, [trouble], ['<go>hang</go>', '<go>on</go>', 'Done.']);
    assert.deepEqual(
      turns.map(({ observation }) => observation),
      ["{'error': 'it gave no answer in 1 s'}", 'fine', ''],
    );
    assert.match(warnings.join(), /A call to go failed: TimeoutError/);
  });
  await t.test('an error in reset, or the death of the worker, stops the run', async () => {
    await assert.rejects(
      episodesOf(agent, [{ ...trouble, fault: 'x' }], ['']),
      /shop\.py:\d+: reset failed on problem p: KeyError: 'x'/,
    );
    await assert.rejects(
      episodesOf(agent, [trouble], ['<go>die</go>']),
      /call failed on problem p: the worker exited with code 7/,
    );
  });
});

test('a source that names nothing, or too much, is told what there is', needsPeers(), async () => {
  const { source } = own('Shop');
  for (const wrong of [`${source}s`, source.replace(':Shop', '')])
    await assert.rejects(agentOf({ environment: { type: 'trl', source: wrong, python } }), /It defines Shop, Trouble/);
});

test("the manual's environment trains with no dataset, and a group faces one problem", needsPeers(), async () => {
  const page = readFileSync(join(root, 'docs/agents.md'), 'utf8');
  const [, code, recipe] = /# counter\.py\n(.*?)```\s+```yaml\n(.*?)```/s.exec(page);
  const { json } = workspace({ 'counter.py': code, 'recipe.yaml': recipe }, { VIRTUAL_ENV: join(python, '../..') });
  const model = 'model={shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 512}}';
  const small = ['train.steps=1', 'rollout={prompts: 4, group: 2, max_tokens: 2}', 'eval={limit: 2, max_tokens: 2}'];
  // Untrained, it earns nothing, and a run with no gradient fails.
  const set = [model, ...small, 'rewards.reached.noise.std=1'].flatMap((one) => ['--set', one]);
  assert.equal((await json('train', 'recipe.yaml', '--threads', '1', ...set)).status, 'finished');
  const { samples } = await json('samples', '--limit', '8');
  assert.match(samples[0].prompt, /^Count to \d\.$/);
  assert.equal(new Set(samples.map(({ group, prompt }) => `${group} ${prompt}`)).size, 4);
  assert.ok(new Set(samples.map(({ prompt }) => prompt)).size > 1);
});

test(
  'rewards see a held-out prompt as they do in training, with the observation right after it',
  needsPeers(),
  async () => {
    const { json } = workspace({
      'task.py': `class Asker:
    def reset(self, **row):
        return "Now."

def joined(prompts, **_):
    return [float("?Now." in str(prompt)) for prompt in prompts]
`,
      'rows.jsonl': [...'abcdef'].map((one) => `{"prompt": "Is it ${one}?"}\n`).join(''),
      'recipe.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 512}}
dataset: {source: rows.jsonl, validation: 2}
environment: {type: trl, source: "task.py:Asker", python: ${python}}
rewards: [{type: python, source: "task.py:joined", python: ${python}}, {type: random}]
rollout: {prompts: 2, group: 4, max_tokens: 2}
train: {steps: 1}
eval: {max_tokens: 2}
`,
    });
    const { steps, evals } = await json('train', 'recipe.yaml', '--threads', '1');
    assert.deepEqual(
      [steps[0].metrics['reward/joined'], ...evals.map(({ rewards }) => rewards.joined.mean)],
      [1, 1, 1],
    );
  },
);
