// What counts as a change of a run's inputs, and who notices.
import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compare, report, resume, score, show, sweep, train } from '../../dist/index.js';
import { hashWithImports } from '../../dist/inputs/modules.js';
import { asksUnknownServer } from '../../dist/inputs/named.js';
import { createPart } from '../../dist/parts/registry.js';
import { resolvePart } from '../../dist/recipe/resolve-part.js';
import { changedCode } from '../../dist/store/inputs.js';
import { memoOf } from '../../dist/store/memo.js';
import { listRuns } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { createJudge, jsonLines, mockJudge, reply } from '../parts/shared/judge/support.js';
import { completions } from '../parts/reward/support.js';
import { needsPython } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const MODEL = { shape: { layers: 1, width: 16, heads: 2, mlp: 32, context: 256 } };
const RL = { dataset: 'train.jsonl', rollout: { prompts: 1, group: 2, max_tokens: 4 }, train: { steps: 1 } };
// It pays by the place in the group, so every step has something to learn from.
const PLACE = 'place.mjs';
const rowsOf = (answers) => answers.map((answer, at) => `${JSON.stringify({ prompt: `${at}?`, answer })}\n`).join('');

/** A project with a cache of its own. */
function project(recipe, files = {}) {
  process.env.RLR_CACHE = scratch();
  const folder = scratch({
    'r.yaml': JSON.stringify(recipe),
    'train.jsonl': '{"prompt": "a", "answer": "1"}',
    [PLACE]: `export default { seam: 'reward', create: () => ({ score: (all) => all.map((_, at) => at) }) };`,
    ...files,
  });
  const said = [];
  const reporter = { info: (text) => said.push(text), warn() {}, start: () => ({ update() {}, finish() {} }) };
  const engine = { store: join(folder, 'runs'), threads: 1, reporter };
  const file = (name) => join(folder, name);
  const usesCache = async (work) => {
    said.length = 0;
    await work;
    return said.includes('The stage first is cached.');
  };
  return {
    folder,
    file,
    engine,
    usesCache,
    run: (name, more) => train({ ...engine, recipe: file('r.yaml'), name, ...more }),
  };
}

const twoStages = (reward) => ({
  stages: [{ ...RL, name: 'first', model: MODEL, rewards: [reward, { type: PLACE }] }],
  ...{ ...RL, model: 'first', rewards: [{ type: PLACE }] },
});

async function openReward(t, spec) {
  await resolvePart('reward', spec, 'the reward', undefined);
  const reward = await createPart('reward', spec, { seed: 1, warn() {} });
  t.after(() => reward.close());
  return reward;
}

test('a script is itself and every own file that it imports, however, and no installed package', async () => {
  const folder = scratch({
    'code/main.ts': `import { createRequire } from 'node:module';
      import './typed.js';
      import table from './table.json' with { type: 'json' };
      import 'installed';
      export * from '../shared/far.mjs';
      const load = createRequire(import.meta.url);
      const require = createRequire(import.meta.url);
      export default async () => [table, load('./old.cjs'), require('./other.json'), import('./lazy/index.mjs'), import('absent')];
      await 1;`,
    'code/typed.ts': 'import "./main.js";',
    'code/table.json': '[]',
    'code/other.json': '[]',
    'code/old.cjs': 'with (Math) require("./older");',
    'code/older.js': 'this is no JavaScript',
    'code/lazy/index.mjs': 'import "./deep.mjs";',
    'code/lazy/deep.mjs': '',
    'code/unused.mjs': '',
    'shared/far.mjs': '',
    'node_modules/installed/index.js': '',
  });
  const own = 'main.ts typed.ts table.json other.json old.cjs older.js lazy/index.mjs lazy/deep.mjs ../far.mjs';
  assert.deepEqual(Object.keys(await hashWithImports(join(folder, 'code/main.ts'))).sort(), own.split(' ').sort());
});

test('a Python file likewise, and nothing is run to find out', needsPython(), async (t) => {
  const never = 'raise SystemExit\n';
  const folder = scratch({
    'code/main.py': `import importlib, json, os, sys
sys.path += [os.path.join(os.path.dirname(__file__), name) for name in ("../shared", "site-packages")]
import far, installed
importlib.import_module("comp" + "uted")
def reward(completions):
    from pack import inner
    import space.sub.leaf, absent
    importlib.import_module("named")`,
    'code/computed.py': '',
    'code/named.py': never,
    'code/pack/__init__.py': `${never}from . import first`,
    'code/pack/first.py': 'this is no Python',
    'code/pack/inner.py': 'from .second import x',
    'code/pack/second.py': never,
    'code/pack/unused.py': '',
    'code/space/sub/leaf.py': '',
    'code/site-packages/installed.py': '',
    'shared/far.py': '',
  });
  const source = join(folder, 'code/main.py');
  await openReward(t, { type: 'python', source });
  const own = 'main computed named pack/__init__ pack/first pack/inner pack/second space/sub/leaf ../far'.split(' ');
  assert.deepEqual(Object.keys(await hashWithImports(source)).sort(), own.map((name) => `${name}.py`).sort());
});

const REWARD = { type: 'module', source: 'pay.mjs', name: 'pay' };
const CODE = {
  'pay.mjs':
    'import sign from "./sign.mjs"; export default (all) => all.map(({ text }) => text === "exit" ? process.exit() : sign * text.length);',
  'sign.mjs': 'export default 1;',
};

test('a copied project shares a stage; an edited helper retrains it, and stops a resume, a sweep and its queue', async () => {
  const { folder, file, engine, run, usesCache } = project(twoStages(REWARD), CODE);
  await run('a', { group: 'r' });
  const [{ inputs }] = await withStore(engine, 'read', listRuns);
  assert.ok(!JSON.stringify(inputs).includes(folder));
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  assert.equal(await usesCache(run('copied', { recipe: join(copy, 'r.yaml'), expects: inputs })), true);

  writeFileSync(file('sign.mjs'), 'export default -1;');
  const named = /changed since .* began: sign\.mjs \(rewards\.pay\.source\)\./;
  await assert.rejects(resume({ ...engine, run: 'a', steps: 2 }), named);
  await assert.rejects(sweep({ ...engine, recipes: [file('r.yaml')] }), named);
  await assert.rejects(run('queued', { expects: inputs }), named);
  assert.equal(await usesCache(run('b')), false);
});

test('a worker that would load edited code ends the scoring', async (t) => {
  const folder = scratch(CODE);
  const reward = await openReward(t, { ...REWARD, source: join(folder, 'pay.mjs'), workers: 1 });
  writeFileSync(join(folder, 'sign.mjs'), 'export default -1;');
  await assert.rejects(reward.score(completions(['exit', 'fine']), { step: 1 }), /has been edited since it was loaded/);
});

test('a record of 0.2.0 is held to the files that it has, wherever they lay', () => {
  const before = { code: { '/old/pay.mjs': 'one', teacher: 'two' } };
  const now = (hash) => ({ code: { teacher: 'two' }, files: { source: { 'pay.mjs': hash, 'sign.mjs': 'new' } } });
  assert.deepEqual([changedCode(before, now('one')), changedCode(before, now('other'))], [[], ['/old/pay.mjs']]);
});

test("a server's answers and the stage that they paid are a run's own, unless it has a revision", async (t) => {
  const { url, requests } = await mockJudge(t, () => 'Score: 3');
  for (const revision of [undefined, 'v1']) {
    const { engine, run, usesCache } = project(twoStages({ type: 'judge', server: { url, revision } }));
    const sentBy = async (work) => -requests.length + (await work.then(() => requests.length));
    assert.equal(await sentBy(run('a')), 2);
    assert.equal(await usesCache(run('b')), revision !== undefined);
    assert.equal(await usesCache(resume({ ...engine, run: 'a', steps: 2 })), true);
    process.env.RLR_CACHE = scratch();
    assert.equal(await sentBy(resume({ ...engine, run: 'a', steps: 3 })), 0);
    process.env.RLR_CACHE = scratch();
    assert.equal(await sentBy(run('c')), revision ? 0 : 2);
    const subject = jsonLines([{ prompt: 'Why?', completion: 'So.' }]);
    const scoring = () =>
      score({ ...engine, subject, reward: [JSON.stringify({ type: 'judge', server: { url, revision } }, null, 1)] });
    assert.deepEqual([await sentBy(scoring()), await sentBy(scoring())], [1, revision ? 0 : 1]);
  }
  for (const parts of [{ rewards: [{ type: 'http', url }] }, { tools: [{ type: 'search', url }] }])
    assert.equal(asksUnknownServer(parts), true);
});

test('an unreadable or cut-off answer is neither kept nor served', async (t) => {
  let answer;
  const { url, requests } = await mockJudge(t, () => answer);
  const judge = await createJudge({ server: { url, revision: 'v1' } });
  await withStore({ store: scratch() }, 'write', async (store) => {
    const context = { step: 1, memo: memoOf(() => store) };
    const value = async () => (await judge.score(completions(['So.']), context))[0].value;
    const kept = () => store.sql('SELECT count(*) FROM memo').pluck().get();
    for (answer of ['Hm.', reply('Score: 1\nOr', { finish_reason: 'length' })]) await value();
    assert.equal(kept(), 0);
    answer = 'Score: 5';
    assert.deepEqual([await value(), await value(), kept(), requests.length], [1, 1, 1, 3]);
    for (const old of [{ text: 'Hm.' }, { text: 'Score: 1\nOr', cutOff: true }]) {
      store.sql('UPDATE memo SET value = ?').run(JSON.stringify(old));
      assert.equal(await value(), 1);
    }
  });
});

const ENVIRONMENT = `import wins from './wins.mjs';
  export const reset = () => ({ step: () => ({ done: true, success: wins }) });`;

test("an edited bench's old results are marked, and compare asks the file as it is, added rows too", async () => {
  const recipe = { ...RL, model: MODEL, rewards: [{ type: PLACE }], eval: { bench: ['./b.jsonl'], max_tokens: 4 } };
  const { file, engine, run } = project(recipe, { 'b.jsonl': rowsOf(['1', '2']) });
  await run('a', { group: 'r' });
  const marks = async () => (await show(engine)).evals.map(({ outdated = false }) => outdated);
  const asked = async () => (await compare({ ...engine, subjects: ['a@0', 'a'] })).comparisons[0].settings;
  const first = await asked();
  writeFileSync(file('b.jsonl'), rowsOf(['1', '2']));
  assert.deepEqual(await marks(), [false, false]);

  writeFileSync(file('b.jsonl'), rowsOf(['1', '3']));
  assert.deepEqual(await marks(), [true, true]);
  await report({ ...engine, subjects: ['a'], html: file('a.html') });
  assert.match(readFileSync(file('a.html'), 'utf8'), /<h3>b\.jsonl \(before an edit\)/);
  await assert.rejects(resume({ ...engine, run: 'a', steps: 2 }), /began: the problems of .*b\.jsonl/);
  await assert.rejects(sweep({ ...engine, recipes: [file('r.yaml')] }), /began: the problems of .*b\.jsonl/);
  assert.notEqual((await asked()).problems_sha256, first.problems_sha256);
  assert.deepEqual(await marks(), [true, false, true, false]);
  appendFileSync(file('b.jsonl'), '{"prompt": "More?", "answer": "4"}');
  assert.equal((await asked()).problems, 3);
});

test('compare plays again once a helper of the environment has been edited', async () => {
  const recipe = {
    ...{ ...RL, model: MODEL, rewards: [{ type: PLACE }], eval: { max_tokens: 4 } },
    dataset: { source: 'train.jsonl', test: 'b.jsonl', checker: 'environment' },
    environment: { type: 'module', source: 'game.mjs' },
  };
  const files = { 'b.jsonl': rowsOf(['1', '2']), 'game.mjs': ENVIRONMENT, 'wins.mjs': 'export default true;' };
  const { file, engine, run } = project(recipe, files);
  await run('a');
  const accuracy = async () => (await compare({ ...engine, subjects: ['a@0', 'a'] })).comparisons[0].b_result.accuracy;
  assert.deepEqual([await accuracy(), (await show(engine)).evals.length], [1, 2]);
  writeFileSync(file('wins.mjs'), 'export default false;');
  assert.equal(await accuracy(), 0);
  writeFileSync(file('b.jsonl'), rowsOf(['1']));
  assert.ok((await show(engine)).evals.every(({ outdated }) => outdated));
});
