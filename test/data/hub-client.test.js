// Models and datasets on a hub that renames, gates and limits them, beside Hugging Face's own client.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { promisify } from 'node:util';
import { openSnapshot } from '../../dist/checkpoint/hub.js';
import { fetchHubFile } from '../../dist/data/hub-file.js';
import { hubSettings } from '../../dist/util/hub-settings.js';
import { needsPeers, peerPython } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { serve, skipPauses } from '../support/server.js';
import { isolate, listening, quiet } from './helpers.js';

beforeEach((t) => {
  const before = { ...process.env };
  t.after(() => {
    for (const name of Object.keys(process.env)) if (!(name in before)) delete process.env[name];
    Object.assign(process.env, before);
  });
  isolate();
  skipPauses(t);
});

const digest = (algorithm, text) => createHash(algorithm).update(text).digest('hex');
const FETCHERS = {
  model: async (id, supervision = quiet) => (await openSnapshot(id, 'main', supervision)).fetch('config.json'),
  dataset: (id, supervision = quiet) => fetchHubFile(`hf://datasets/${id}/config.json`, supervision),
};

/** a/new holds one file, on a storage host. a/relative and a/absolute are its old names; a/moved is on another hub. */
async function serveHub(t) {
  const hub = { text: 'first', busy: 0, abroad: [] };
  const answer = ({ url, headers }, response) => {
    const [, name, file] = /\/a\/(\w+)\/resolve\/\w+\/(.+)/.exec(url) ?? [];
    if (hub.busy-- > 0) return response.writeHead(429, { 'retry-after-ms': '1' }).end();
    if (hub.gated && !headers.authorization) return response.writeHead(401, { 'x-error-code': 'GatedRepo' }).end();
    const origin = { relative: '', absolute: home, moved: other }[name];
    if (origin !== undefined) return response.writeHead(307, { location: origin + url.replace(name, 'new') }).end();
    const commit = { 'x-repo-commit': digest('sha1', hub.text) };
    if (file !== 'config.json' || hub.deleted)
      return response.writeHead(404, { ...commit, 'x-error-code': 'EntryNotFound' }).end();
    const described = { 'x-linked-etag': `"${digest('sha256', hub.text)}"`, 'x-linked-size': hub.text.length };
    response.writeHead(302, { ...commit, ...described, location: `${other}/storage` }).end();
  };
  const home = await serve(t, answer);
  const other = await serve(t, (request, response) => {
    hub.abroad.push(request.headers.authorization);
    return request.url === '/storage' ? response.end(hub.text) : answer(request, response);
  });
  Object.assign(process.env, { HF_ENDPOINT: home, HF_TOKEN: 'made-up' });
  return hub;
}

for (const [kind, fetchFile] of Object.entries(FETCHERS)) {
  const read = async (...given) => readFileSync(await fetchFile(...given), 'utf8');

  test(`a renamed ${kind} is followed and refreshed, and the token stays at home`, async (t) => {
    const hub = await serveHub(t);
    for (hub.text of ['first', 'second'])
      for (const id of ['a/relative', 'a/absolute', 'a/moved']) assert.equal(await read(id), hub.text, id);
    assert.deepEqual(new Set(hub.abroad), new Set([undefined]));
    hub.gated = true;
    hub.text = 'third';
    assert.equal(await read('a/absolute'), 'third');
  });

  test(`a ${kind} is asked for again after a 429, and a cached one needs no token`, async (t) => {
    const hub = await serveHub(t);
    Object.assign(hub, { busy: 4, gated: true });
    assert.equal(await read('a/new'), 'first');
    Object.assign(hub, { busy: 2, text: 'second' });
    assert.equal(await read('a/new'), 'second');

    process.env.HF_TOKEN = '';
    const heard = listening();
    assert.equal(await read('a/new', heard), 'second');
    assert.match(heard.warnings.join(), /cached.*HTTP 401|HTTP 401.*cached/);
    await assert.rejects(read('a/relative'), { name: 'UserError', message: /gated.*HF_TOKEN/ });
    hub.busy = 5;
    await assert.rejects(read('a/relative'), /HTTP 429/);
  });
}

test('a file that left its dataset is not served from the cache, and links can be turned off', async (t) => {
  const hub = await serveHub(t);
  process.env.HF_HUB_DISABLE_SYMLINKS = '1';
  assert.ok(lstatSync(await FETCHERS.dataset('a/new')).isFile());
  hub.deleted = true;
  await assert.rejects(FETCHERS.dataset('a/new'), /no such dataset, revision or file/);
});

const python = async (script, ...given) =>
  JSON.parse((await promisify(execFile)(peerPython, ['-c', script, ...given])).stdout);

test("the Python client puts files where rlr does, and each uses the other's cache", needsPeers(), async (t) => {
  const hub = await serveHub(t);
  // Python takes an empty variable for a path.
  for (const name of ['HF_HUB_CACHE', 'HUGGINGFACE_HUB_CACHE', 'HF_TOKEN_PATH']) delete process.env[name];
  const ours = [await FETCHERS.model('a/relative'), await FETCHERS.dataset('a/relative')];
  const script = `import json, huggingface_hub as hub
get = lambda name, **more: [hub.hf_hub_download(name, 'config.json', repo_type=kind, **more) for kind in ('model', 'dataset')]
print(json.dumps([get('a/relative', local_files_only=True), get('a/absolute')]))`;
  const [found, theirs] = await python(script);
  assert.deepEqual(found, ours);
  const blobsOf = (paths) => paths.map((path) => realpathSync(path).split('/').at(-1));
  assert.deepEqual(blobsOf(theirs), blobsOf(ours));
  process.env.HF_TOKEN = '';
  hub.gated = true;
  assert.deepEqual([await FETCHERS.model('a/absolute'), await FETCHERS.dataset('a/absolute')], theirs);
  assert.equal(await (await openSnapshot('a/absolute', 'main', quiet)).fetch('chat_template.jinja'), undefined);
});

const home = scratch({ token: 'saved\n', stored_tokens: '[b]\nhf_token = b\n\n[oauth-work]\nhf_token = of-work\n' });
const cache = join(home, 'hub');
/** The variables, and then the cache, whether it is offline, and the token. */
const SETTINGS = [
  [{ HF_HOME: '~/rlr-no-such' }, [join(homedir(), 'rlr-no-such/hub'), false, null]],
  [{ HF_HOME: '$PLACE', PLACE: home }, [cache, false, 'saved']],
  [{ XDG_CACHE_HOME: '~/rlr-no-such' }, [join(homedir(), 'rlr-no-such/huggingface/hub'), false, null]],
  [{ HF_HOME: home, HF_HUB_CACHE: '${PLACE}/$RLR_UNSET', PLACE: '/p' }, ['/p/$RLR_UNSET', false, 'saved']],
  [{ HF_HOME: '/none', HF_TOKEN_PATH: '$PLACE/token', PLACE: home }, ['/none/hub', false, 'saved']],
  [{ HF_HOME: home, TRANSFORMERS_OFFLINE: '1', HUGGING_FACE_HUB_TOKEN: 'old' }, [cache, true, 'old']],
  [{ HF_HOME: home, TRANSFORMERS_OFFLINE: '1', HF_HUB_OFFLINE: '0', HF_TOKEN: 'new' }, [cache, false, 'new']],
  [{ HF_HOME: home, HF_TOKEN: 'new', HF_HUB_DISABLE_IMPLICIT_TOKEN: 'yes' }, [cache, false, null]],
  [{ HF_HOME: home, HF_TOKEN: 'new', HF_PROFILE: 'work' }, [cache, false, 'of-work']],
];

function only(variables) {
  for (const name of Object.keys(process.env))
    if (/^(HF_|HUGGING|TRANSFORMERS_|XDG_CACHE)/.test(name)) delete process.env[name];
  Object.assign(process.env, variables);
}

test('the variables choose the cache, the token and whether to ask', () => {
  for (const [variables, expected] of SETTINGS) {
    only(variables);
    const { cache, offline, headers } = hubSettings();
    assert.deepEqual([cache, Boolean(offline), headers.authorization?.slice(7) ?? null], expected);
  }
});

test('the Python client reads them alike', needsPeers(), async () => {
  only({});
  const script = `import importlib, json, os, sys
from huggingface_hub import constants
from huggingface_hub.utils import _auth, _headers
def read(variables):
    os.environ.update(variables)
    for module in (constants, _auth, _headers): importlib.reload(module)
    found = [constants.HF_HUB_CACHE, constants.HF_HUB_OFFLINE, _headers.get_token_to_send(None)]
    for name in variables: del os.environ[name]
    return found
print(json.dumps([read(variables) for variables, _ in json.loads(sys.argv[1])]))`;
  assert.deepEqual(
    await python(script, JSON.stringify(SETTINGS)),
    SETTINGS.map(([, expected]) => expected),
  );
});
