import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { fetchPublicFile } from '../../dist/data/public-file.js';
import { readRows } from '../../dist/data/rows.js';
import { scratch } from '../support/scratch.js';
import { serve, skipPauses } from '../support/server.js';
import { isolate, listening, quiet, userError } from './helpers.js';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const BODY = '{"question": "q", "answer": 1}\n';
const FILE = { path: 'toy/test.jsonl', origin: 'owner/repo/commit/test.jsonl', sha256: sha256(BODY) };
const ADDRESS = 'hf://datasets/me/sums/data/train.jsonl';
const hangUp = (request) => request.socket.destroy();

beforeEach((t) => {
  isolate();
  skipPauses(t);
});

test('a built-in file is downloaded once, and again if the cached copy is damaged', async (t) => {
  const asked = [];
  process.env.RLR_DATA_MIRROR = await serve(t, (request, response) => response.end(asked.push(request.url) && BODY));
  const path = await fetchPublicFile(FILE, quiet);
  await fetchPublicFile(FILE, quiet);
  assert.deepEqual(asked, ['/toy/test.jsonl']);
  writeFileSync(path, 'damaged');
  assert.equal(readFileSync(await fetchPublicFile(FILE, quiet), 'utf8'), BODY);
});

test('RLR_DATA comes first, and must hold the pinned file', async () => {
  process.env.RLR_DATA = scratch({ [FILE.path]: BODY });
  assert.equal(await fetchPublicFile(FILE, quiet), join(process.env.RLR_DATA, FILE.path));
  process.env.RLR_DATA = scratch({ [FILE.path]: 'edited' });
  await assert.rejects(fetchPublicFile(FILE, quiet), userError(/not the file that the built-in name stands for/));
});

const FAILURES = {
  'hangs up': [hangUp, /Could not download/],
  refuses: [(_, response) => response.writeHead(503).end(), /HTTP 503/],
  'sends another file': [(_, response) => response.end('<html>'), /sha256/],
  'stops halfway': [
    (request, response) => response.writeHead(200, { 'content-length': 99 }).write('{', () => hangUp(request)),
    /Could not download/,
  ],
};

for (const [name, [handler, cause]] of Object.entries(FAILURES)) {
  test(`when the server ${name}, the message says which file to put where`, async (t) => {
    process.env.RLR_DATA_MIRROR = await serve(t, handler);
    const folder = join(process.env.RLR_CACHE, 'data', 'math500');
    await assert.rejects(loadBench('math500', quiet), ({ message }) => {
      assert.match(message, cause);
      assert.match(message, /simpleRL-reason\/cf1c7858.*RLR_DATA/);
      return message.includes(join(folder, 'test.jsonl'));
    });
    assert.deepEqual(readdirSync(folder), []);
  });
}

/** Answers like the hub: the commit and checksum on a redirect, and the file behind it. */
async function serveHub(t) {
  const hub = { commit: 'a'.repeat(40), body: BODY, log: [] };
  process.env.HF_ENDPOINT = await serve(t, (request, response) => {
    hub.log.push({ url: request.url, token: request.headers.authorization });
    if (hub.down) return hangUp(request);
    if (hub.status) return response.writeHead(hub.status).end();
    if (request.url === '/blob') return response.end(hub.body);
    const headers = {
      location: '/blob',
      'x-repo-commit': hub.commit,
      'x-linked-etag': `"${sha256(hub.signed ?? hub.body)}"`,
    };
    response.writeHead(302, headers).end();
  });
  return hub;
}

const answerAt = async (address, supervision = quiet) => (await readRows(address, supervision))[0].values.answer;

test('a hub file is cached, follows its branch, and works offline', async (t) => {
  const hub = await serveHub(t);
  process.env.HF_TOKEN = 'made-up';
  assert.deepEqual([await answerAt(ADDRESS), await answerAt(ADDRESS)], [1, 1]);
  assert.deepEqual(hub.log[0], { url: '/datasets/me/sums/resolve/main/data/train.jsonl', token: 'Bearer made-up' });
  assert.equal(hub.log.filter(({ url }) => url === '/blob').length, 1);
  assert.ok(existsSync(join(process.env.HF_HOME, 'hub/datasets--me--sums/snapshots', hub.commit, 'data/train.jsonl')));

  Object.assign(hub, { commit: 'b'.repeat(40), body: BODY.replace('1', '2') });
  assert.equal(await answerAt(ADDRESS), 2);

  hub.down = true;
  const heard = listening();
  assert.equal(await answerAt(ADDRESS, heard), 2);
  assert.match(heard.warnings[0], /using the cached copy/);

  hub.log.length = 0;
  assert.equal(await answerAt(ADDRESS.replace('sums', `sums@${'a'.repeat(40)}`)), 1);
  process.env.HF_HUB_OFFLINE = '1';
  assert.equal(await answerAt(ADDRESS), 2);
  await assert.rejects(answerAt(`${ADDRESS}.gz`), userError(/HF_HUB_OFFLINE/));
  assert.deepEqual(hub.log, []);
});

test('a mirror that names no commit still works, and is cached', async (t) => {
  const urls = [];
  process.env.HF_ENDPOINT = await serve(t, (request, response) => response.end(urls.push(request.url) && BODY));
  const address = 'hf://datasets/me/sums@refs/convert/parquet/my file.jsonl';
  assert.equal(await answerAt(address), 1);
  assert.equal(urls[0], '/datasets/me/sums/resolve/refs%2Fconvert%2Fparquet/my%20file.jsonl');
  process.env.HF_ENDPOINT = await serve(t, hangUp);
  assert.equal(await answerAt(address), 1);
});

test('a download is tried again after a refusal that may pass, from the start if nothing can check its pieces', async (t) => {
  const answers = [FAILURES.refuses[0], hangUp, FAILURES['stops halfway'][0], (_, response) => response.end(BODY)];
  const ranges = [];
  process.env.RLR_DATA_MIRROR = await serve(t, (request, response) =>
    answers[ranges.push(request.headers.range) - 1](request, response),
  );
  assert.equal(readFileSync(await fetchPublicFile(FILE, quiet), 'utf8'), BODY);
  assert.deepEqual(ranges, Array(4).fill(undefined));
});

test('a mirror that names no commit is still checked for changes', async (t) => {
  let [body, downloads] = [BODY, 0];
  process.env.HF_ENDPOINT = await serve(t, ({ method }, response) => {
    downloads += method === 'GET';
    response.writeHead(200, { etag: `"${sha256(body).slice(0, 9)}"` }).end(body);
  });
  assert.deepEqual([await answerAt(ADDRESS), await answerAt(ADDRESS), downloads], [1, 1, 1]);
  body = BODY.replace('1', '2');
  assert.equal(await answerAt(ADDRESS), 2);
});

test('hub failures name their cause', async (t) => {
  const hub = await serveHub(t);
  hub.signed = 'another file';
  await assert.rejects(answerAt(ADDRESS), { name: 'RunError', message: /sha256/ });
  hub.status = 404;
  await assert.rejects(answerAt(ADDRESS), userError(/no such dataset, revision or file/));
  hub.status = 401;
  await assert.rejects(answerAt(ADDRESS), userError(/HF_TOKEN/));
  for (const address of ['hf://datasets/me/sums', 'hf://datasets/me/sums/../x.csv']) {
    await assert.rejects(answerAt(address), userError(/or one file, as/));
  }
});
