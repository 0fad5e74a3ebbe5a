// `rlr export --push`, against a stand-in for the hub.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { test } from 'node:test';
import { exportModel } from '../../dist/index.js';
import { adapterFolder, familyFolder } from '../support/families.js';
import { scratch } from '../support/scratch.js';
import { skipPauses } from '../support/server.js';
import { startHub, TOKEN } from './hub-stand-in.js';
import { newPath } from './support.js';

const base = familyFolder('llama3');
const settings = join(base, 'tokenizer_config.json');
writeFileSync(settings, JSON.stringify({ ...JSON.parse(readFileSync(settings)), name_or_path: base }));

async function hubFor(t, options) {
  const hub = await startHub(t, options);
  const own = { HF_ENDPOINT: hub.url, HF_TOKEN: TOKEN, HF_HUB_OFFLINE: '0', HF_HOME: scratch(), RLR_CACHE: scratch() };
  const before = { ...process.env };
  Object.assign(process.env, own);
  t.after(() => {
    for (const name of Object.keys(own)) delete process.env[name];
    Object.assign(process.env, before);
    assert.deepEqual(hub.faults, []);
  });
  return hub;
}
const push = (options) => exportModel({ subject: base, push: 'ann/tiny', ...options });

for (const partBytes of [Infinity, 7000]) {
  test(`a push is private, and holds the export byte for byte: parts of ${partBytes}`, async (t) => {
    const hub = await hubFor(t, { partBytes });
    const { out, files, pushed } = await push({ out: newPath() });
    const repository = hub.repositories.get('ann/tiny');
    assert.deepEqual(repository.files, new Map(files.map(({ path }) => [relative(out, path), readFileSync(path)])));
    assert.deepEqual([repository.private, pushed.private, pushed.url], [true, true, `${hub.url}/ann/tiny`]);
    const puts = () => hub.log.filter((line) => line.startsWith('PUT')).length;
    const parts = Math.max(1, Math.ceil(repository.files.get('model.safetensors').length / partBytes));
    assert.equal(puts(), parts);
    assert.match(repository.files.get('README.md').toString(), /from_pretrained\("ann\/tiny"\)/);

    assert.equal((await push()).out, null);
    assert.deepEqual([puts(), readdirSync(join(process.env.RLR_CACHE, 'exports'))], [parts, []]);
  });
}

test('an adapter takes a local base along, names nothing of this machine, and replaces the model that was there', async (t) => {
  const { repositories } = await hubFor(t);
  await push();
  const { files } = repositories.get('ann/tiny');
  files.set('notes.md', Buffer.from('mine'));
  await push({ subject: adapterFolder('llama3', {}, base), adapter: true });
  assert.deepEqual(
    ['base/model.safetensors', 'notes.md', 'model.safetensors', 'config.json'].map((path) => files.has(path)),
    [true, true, false, false],
  );
  for (const [path, bytes] of files) assert.ok(!bytes.includes(tmpdir()) && !bytes.includes(TOKEN), path);
});

test('a public repository takes --public', async (t) => {
  const { repositories } = await hubFor(t);
  await push({ public: true });
  const repository = repositories.get('ann/tiny');
  repository.files.clear();
  await assert.rejects(push(), { name: 'UserError', message: /is public. To publish the model there, add --public/ });
  assert.deepEqual([repository.private, repository.files.size], [false, 0]);
});

test('a passing failure is tried again, and a lasting one leaves nothing, so that the command can be repeated', async (t) => {
  skipPauses(t);
  const statuses = [503, 500, undefined, 403];
  const hub = await hubFor(t, { partBytes: 7000, fails: ({ method }) => method === 'PUT' && statuses.shift() });
  const out = newPath();
  await assert.rejects(push({ out }), {
    name: 'RunError',
    message: /^could not upload model.safetensors on [^?]*HTTP 403/,
  });
  assert.deepEqual([existsSync(out), hub.repositories.get('ann/tiny').files.size], [false, 0]);
  await push({ out });
  assert.deepEqual(
    hub.repositories.get('ann/tiny').files.get('model.safetensors'),
    readFileSync(join(out, 'model.safetensors')),
  );
});

test('a bad name or token is refused before anything is sent', async (t) => {
  const { log } = await hubFor(t);
  for (const name of ['tiny', 'a/b/c', '../x', 'a/b?c'])
    await assert.rejects(push({ push: name }), { name: 'UserError', message: /takes owner\/name/ });
  process.env.HF_TOKEN = '';
  await assert.rejects(push(), { name: 'UserError', message: /needs a token/ });
  process.env.HF_TOKEN = 'another-token';
  await assert.rejects(push(), { name: 'UserError', message: /HTTP 401.*may write to ann\/tiny/ });
  assert.deepEqual(log, ['POST /api/repos/create']);
});
