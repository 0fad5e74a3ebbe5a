import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { beforeEach, test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { openHubDataset } from '../../dist/data/hub-dataset.js';
import { loadTask } from '../../dist/data/task.js';
import { serve } from '../support/server.js';
import { isolate, jsonl, listening, quiet, userError } from './helpers.js';
import { filesOf, LAYOUTS } from './hub-layouts.js';

const AT = 'hf://datasets/a/b';
const PAGE = 3;
const sha = (value) => createHash('sha1').update(JSON.stringify(value)).digest('hex');

beforeEach(() => isolate());

/** The hub's API for a/b, whose `main` is the files last pushed. */
async function serveHub(t) {
  const commits = new Map();
  const hub = { asked: 0, push: (files) => commits.set((hub.main = sha(files)), files) };
  process.env.HF_ENDPOINT = await serve(t, (request, response) => {
    hub.asked++;
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const [, kind, revision, file] = /datasets\/a\/b\/(\w+)\/([^/]+)\/?(.*)/.exec(decodeURI(pathname)) ?? [];
    const commit = revision === 'main' ? hub.main : revision;
    const files = commits.get(commit);
    if (!files) return response.writeHead(kind ? 404 : 401).end('{}');
    if (kind === 'revision') return response.end(JSON.stringify({ sha: commit }));
    if (kind === 'resolve')
      return response.writeHead(200, { 'x-repo-commit': commit, etag: sha(files[file]) }).end(files[file]);
    const [all, from] = [Object.keys(files), Number(searchParams.get('cursor'))];
    if (from + PAGE < all.length)
      response.setHeader(
        'link',
        `<${process.env.HF_ENDPOINT}${pathname}?recursive=true&cursor=${from + PAGE}>; rel="next"`,
      );
    const page = all.slice(from, from + PAGE).map((path) => ({ type: 'file', path }));
    response.end(JSON.stringify([{ type: 'directory', path: 'train.json' }, ...page]));
  });
  return hub;
}

const rows = (...prompts) => jsonl(prompts.map((prompt) => ({ prompt, answer: 1 })));
const asked = (problems) => problems.map(({ prompt }) => prompt);
const splitsIn = (task) => [task.train, task.validation, task.test].map(asked);
const TWO_CONFIGS = {
  'README.md': '---\nconfigs:\n- {config_name: main, data_dir: main}\n- {config_name: other, data_dir: other}\n---',
  'main/train-0.jsonl': rows('a', 't'),
  'main/train-1.jsonl': rows('b'),
  'main/validation.jsonl': rows('v'),
  'main/test.jsonl': rows('t'),
  'other/test.jsonl': rows('o'),
};

test('each layout gives the files that `datasets` takes', async (t) => {
  const hub = await serveHub(t);
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    hub.push(filesOf(layout));
    const { splits } = await openHubDataset(layout.config ? `${AT}:${layout.config}` : AT, quiet);
    const found = [...splits].map(([split, files]) => [split, files.map((file) => file.split(`${hub.main}/`)[1])]);
    assert.deepEqual(Object.fromEntries(found), layout.splits, name);
  }
});

test("a dataset's own splits are held out, unless the recipe says otherwise, and serve as benches", async (t) => {
  (await serveHub(t)).push(TWO_CONFIGS);
  const load = async (spec) => splitsIn(await loadTask({ source: `${AT}:main`, ...spec }, quiet));
  assert.deepEqual(await load(), [['a', 'b'], ['v'], ['t']]);
  assert.deepEqual(await load({ validation: 0, test: `${AT}:other` }), [['a', 't', 'b'], [], ['o']]);
  assert.deepEqual(await load({ split: 'validation' }), [['v'], [], ['t']]);
  for (const [names, prompt] of [
    [':main', 't'],
    [':main:validation', 'v'],
    [':other', 'o'],
  ])
    assert.deepEqual(asked((await loadBench(AT + names, quiet)).problems), [prompt]);
});

test('what is unclear or absent is refused, with the choices', async (t) => {
  const hub = await serveHub(t);
  hub.push(TWO_CONFIGS);
  const refuses = (source, message, more) => assert.rejects(loadTask({ source, ...more }, quiet), userError(message));
  await refuses(AT, /several configs. Name one, as in hf:\/\/datasets\/a\/b:main. It has: main, other/);
  await refuses(`${AT}:mian`, /no config "mian". Did you mean "main"/);
  await refuses(`${AT}:main`, /no split "trian". Did you mean "train"/, { split: 'trian' });
  await refuses(`${AT}:other`, /set dataset.split to the split to train on. Choose from: test/);
  await refuses('hf://datasets/a/typo', /Check the name and the revision/);
  await refuses(`${AT}@nothing`, /Check the name and the revision/);
  hub.push({ 'b.py': '', 'raw.json': '{}' });
  await refuses(AT, /made by a script/);
});

test('a split is paired with the test split of its name, and hidden labels are not scored against', async (t) => {
  const hub = await serveHub(t);
  hub.push(filesOf(LAYOUTS.shards));
  assert.deepEqual(asked((await loadTask({ source: AT }, quiet)).test), LAYOUTS.shards.splits.test_sft);
  hub.push({ 'train.jsonl': jsonl([{ text: 'a', label: 1 }]), 'test.jsonl': jsonl([{ text: 't', label: -1 }]) });
  const heard = listening();
  assert.deepEqual(splitsIn(await loadTask({ source: AT }, heard)), [['a'], [], []]);
  assert.match(heard.warnings.join(), /test has no answers/);
});

test('the commit is written into the recipe, and the cache serves offline', async (t) => {
  const hub = await serveHub(t);
  hub.push({ 'train.jsonl': rows('old'), 'extra.jsonl': rows('x'), 'test.jsonl': rows('old test') });
  const dataset = { source: AT, validation: `${AT}:test` };
  const { fingerprint } = await loadTask(dataset, quiet);
  assert.deepEqual(dataset, { source: AT, revision: hub.main, validation: `${AT}@${hub.main}:test` });
  hub.push({ 'train.jsonl': rows('new') });
  assert.deepEqual(asked((await loadTask({ source: AT }, quiet)).train), ['new']);

  const before = hub.asked;
  assert.equal((await loadTask(dataset, quiet)).fingerprint, fingerprint);
  process.env.HF_HUB_OFFLINE = '1';
  assert.deepEqual(asked((await loadTask({ source: AT }, quiet)).train), ['new']);
  await assert.rejects(loadTask({ source: 'hf://datasets/a/c' }, quiet), userError(/HF_HUB_OFFLINE is set/));
  assert.equal(hub.asked, before);
});
