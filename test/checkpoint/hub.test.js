// The hub on loopback: revisions, adapters, proxies, and downloads that are cut, killed or concurrent.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { request as send } from 'node:http';
import { createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { readRows } from '../../dist/data/rows.js';
import { weightsSha256 } from '../../dist/export/checks.js';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { download } from '../../dist/util/download.js';
import { hubSettings } from '../../dist/util/hub-settings.js';
import { isolate } from '../data/helpers.js';
import { scratch } from '../support/scratch.js';
import { serve, skipPauses } from '../support/server.js';
import { adapterFolder, familyFolder } from '../support/families.js';
import { quiet } from '../support/models.js';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const open = (source, revision) => openModelSource({ source, revision, chat: true }, 0, quiet);
const hashOf = async (source, revision) => weightsSha256(await open(source, revision));

beforeEach((t) => {
  skipPauses(t);
  isolate();
  for (const name of Object.keys(process.env)) if (/^(https?|no)_proxy$/i.test(name)) delete process.env[name];
});

/** `repositories` maps `id@revision` to a folder. Like some mirrors, it names no commit for a file that is absent. */
async function serveHub(t, repositories) {
  const commitOf = (key) => sha256(key).slice(0, 40);
  process.env.HF_ENDPOINT = await serve(t, ({ url }, response) => {
    const [, id, revision, name] = /^\/(.+)\/resolve\/([^/]+)\/(.+)$/.exec(url);
    const wanted = (key) => key === `${id}@${decodeURIComponent(revision)}` || commitOf(key) === revision;
    const key = Object.keys(repositories).find(wanted);
    if (!key) return response.writeHead(404, { 'x-error-code': 'RevisionNotFound' }).end();
    const path = join(repositories[key], name);
    if (!existsSync(path)) return response.writeHead(404).end();
    const content = readFileSync(path);
    response.writeHead(200, { 'x-repo-commit': commitOf(key), etag: `"${sha256(content)}"` }).end(content);
  });
  return commitOf;
}

test('a revision chooses the commit, also offline, and an unknown one is named', async (t) => {
  const [main, other] = [familyFolder('qwen2'), familyFolder('qwen3')];
  const commitOf = await serveHub(t, { 'a/b@main': main, 'a/b@refs/pr/1': other });
  const expected = [await hashOf(main), await hashOf(other), await hashOf(other)];
  const fetchAll = () =>
    Promise.all([undefined, 'refs/pr/1', commitOf('a/b@refs/pr/1')].map((at) => hashOf('a/b', at)));
  await open('a/b');
  process.env.HF_HUB_OFFLINE = '1';
  await assert.rejects(hashOf('a/b'), /model.safetensors of "a\/b" is not in the cache, and HF_HUB_OFFLINE is set/);
  process.env.HF_HUB_OFFLINE = '';
  assert.deepEqual(await fetchAll(), expected);
  for (const revision of ['v9', 'f'.repeat(40)])
    await assert.rejects(open('a/b', revision), { name: 'UserError', message: RegExp(`at revision "${revision}"`) });
  process.env.HF_HUB_OFFLINE = '1';
  assert.deepEqual(await fetchAll(), expected);
});

test('a pinned commit opens from a cache that `hf download` filled, with the hub away or the cache closed', async (t) => {
  const model = familyFolder('qwen2');
  const commit = (await serveHub(t, { 'a/b@main': model }))('a/b@main');
  const expected = await hashOf('a/b');
  // Nothing records which files the model lacks, and nothing can.
  const absences = join(hubSettings().cache, 'models--a--b', '.no_exist');
  rmSync(absences, { recursive: true });
  writeFileSync(absences, '');
  assert.equal(await hashOf('a/b', commit), expected);
  process.env.HF_ENDPOINT = await serve(t, (_, response) => response.writeHead(503).end());
  assert.equal(await hashOf('a/b', commit), expected);
  await assert.rejects(open('a/b', 'f'.repeat(40)), /config.json of "a\/b" is not in the cache, and .* HTTP 503/);
});

test("weights can be asked for without a download, and a network's sign-in page leaves the cache to serve", async (t) => {
  const model = familyFolder('qwen2');
  const commit = (await serveHub(t, { 'a/b@main': model }))('a/b@main');
  const [hub, ask] = [process.env.HF_ENDPOINT, async () => (await open('a/b')).askForWeights()];
  await ask();
  assert.ok(!existsSync(join(hubSettings().cache, 'models--a--b', 'snapshots', commit, 'model.safetensors')));
  const answering = (status, headers) => serve(t, (_, response) => response.writeHead(status, headers).end());
  process.env.HF_ENDPOINT = await answering(401, { 'x-error-code': 'GatedRepo' });
  await assert.rejects(ask(), /model.safetensors of "a\/b" is not in the cache, .*it is gated/);

  process.env.HF_ENDPOINT = hub;
  const expected = await hashOf('a/b');
  process.env.HF_ENDPOINT = await answering(200, { 'content-type': 'text/html' });
  assert.equal(await hashOf('a/b'), expected);
  await assert.rejects(open('a/c'), /answered with a web page/);
});

test('a gated model says how to get access', async (t) => {
  process.env.HF_ENDPOINT = await serve(t, (_, response) =>
    response.writeHead(403, { 'x-error-code': 'GatedRepo' }).end(),
  );
  await assert.rejects(open('a/b'), /"a\/b" is gated. Ask for access/);
});

test("an adapter's base may be a relative folder that looks like a hub id", async (t) => {
  const [base, before] = [familyFolder('qwen2'), process.cwd()];
  process.env.HF_HUB_OFFLINE = '1';
  process.chdir(dirname(base));
  t.after(() => process.chdir(before));
  assert.equal(
    await hashOf(adapterFolder('qwen2', {}, basename(base))),
    await hashOf(adapterFolder('qwen2', {}, base)),
  );
});

test('a config.json on the hub hides neither an adapter nor a head of its own', async (t) => {
  const [base, lora] = [familyFolder('qwen2', { tie_word_embeddings: false }), adapterFolder('qwen2', {}, 'a/base')];
  const expected = [await hashOf(base), await hashOf(adapterFolder('qwen2', {}, base))];
  const tied = readFileSync(join(familyFolder('qwen2'), 'config.json'));
  for (const folder of [base, lora]) writeFileSync(join(folder, 'config.json'), tied);
  await serveHub(t, { 'a/base@main': base, 'a/lora@main': lora });
  for (const offline of ['', '1']) {
    process.env.HF_HUB_OFFLINE = offline;
    assert.deepEqual([await hashOf('a/base'), await hashOf('a/lora')], expected);
  }
});

test('an adapter on the hub opens, on a base from the hub or on the one that it carries', async (t) => {
  const base = familyFolder('qwen2');
  const filesOf = (folder, prefix = '') =>
    readdirSync(folder).map((name) => [prefix + name, readFileSync(join(folder, name))]);
  const carrying = scratch(
    Object.fromEntries([...filesOf(adapterFolder('qwen2', {}, 'base')), ...filesOf(base, 'base/')]),
  );
  await serveHub(t, {
    'a/base@main': base,
    'a/lora@main': adapterFolder('qwen2', {}, 'a/base'),
    'a/both@main': carrying,
  });
  const expected = await hashOf(adapterFolder('qwen2', {}, base));
  for (const offline of ['', '1']) {
    process.env.HF_HUB_OFFLINE = offline;
    assert.deepEqual([await hashOf('a/lora'), await hashOf('a/both')], [expected, expected]);
  }
});

test('models and datasets come through HTTP_PROXY, unless NO_PROXY names their host', async (t) => {
  const seen = [];
  const proxy = await serve(t, (request, response) => {
    seen.push([request.url, request.headers['proxy-authorization']]);
    const forward = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(send(request.url, { method: request.method }, forward));
  });
  const model = familyFolder('gpt2');
  await serveHub(t, { 'a/b@main': model, 'datasets/a/c@main': scratch({ 'rows.jsonl': '{"answer": 7}' }) });
  const fetchBoth = async () => {
    process.env.HF_HOME = scratch();
    seen.length = 0;
    const [row] = await readRows('hf://datasets/a/c/rows.jsonl', quiet);
    assert.deepEqual([await hashOf('a/b'), row.values.answer], [await hashOf(model), 7]);
    return ['model.safetensors', 'rows.jsonl'].map((name) => seen.filter(([url]) => url.endsWith(name)).length);
  };
  process.env.HTTP_PROXY = proxy.replace('http://', 'ann:made-up@');
  assert.deepEqual(await fetchBoth(), [0, 0]);
  delete process.env.no_proxy;
  assert.deepEqual(await fetchBoth(), [2, 2]);
  assert.equal(seen[0][1], `Basic ${btoa('ann:made-up')}`);
});

test('HTTPS is tunnelled through HTTPS_PROXY, whose refusal is reported', async (t) => {
  let asked;
  const proxy = createServer((socket) =>
    socket.once('data', (text) => {
      asked = String(text).split('\r\n')[0];
      socket.end('HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n');
    }),
  ).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  t.after(() => proxy.close());
  const address = `127.0.0.1:${proxy.address().port}`;
  Object.assign(process.env, { HTTPS_PROXY: `http://${address}`, HF_ENDPOINT: `https://${address}` });
  await assert.rejects(open('a/b'), /cannot be reached: .*407/);
  assert.equal(asked, `CONNECT ${address} HTTP/1.1`);
});

const MB = 1 << 20;
const BODY = randomBytes(4 * MB);

/** `cut(response)` is what happens once the first answer has sent half the file. */
async function serveFile(t, { cut, ranges = true } = {}) {
  const starts = [];
  const url = await serve(t, ({ headers }, response) => {
    const start = ranges ? Number(/\d+/.exec(headers.range ?? '0')[0]) : 0;
    starts.push(start);
    if (start >= BODY.length) return response.writeHead(416).end();
    response.writeHead(start > 0 ? 206 : 200, { 'content-length': BODY.length - start });
    if (cut && starts.length === 1) response.write(BODY.subarray(0, 2 * MB), () => cut(response));
    else response.end(BODY.subarray(start));
  });
  return { starts, file: { url, to: join(scratch(), 'blob'), label: 'blob', sha256: sha256(BODY) } };
}

async function untilHalfIsSaved({ to }) {
  const sizes = () => readdirSync(dirname(to)).map((name) => statSync(join(dirname(to), name)).size);
  while (!sizes().includes(2 * MB)) await sleep(10);
}

function assertWholeAndAlone({ to }) {
  assert.deepEqual(readdirSync(dirname(to)), ['blob']);
  assert.ok(readFileSync(to).equals(BODY));
}

test('a download that loses its connection goes on where it was, or starts again where it must', async (t) => {
  for (const ranges of [true, false]) {
    const cut = (response) => untilHalfIsSaved(file).then(() => response.destroy());
    const { file, starts } = await serveFile(t, { cut, ranges });
    await download(file, quiet);
    assert.deepEqual(starts, [0, ranges ? 2 * MB : 0]);
    assertWholeAndAlone(file);
  }
});

test('a second process waits for the first, and takes over when that is killed', async (t) => {
  const { file, starts } = await serveFile(t, { cut() {} });
  const script = `const { download } = await import(process.argv[1]);
    await download(JSON.parse(process.argv[2]), { reporter: { start() {} } });`;
  const module = import.meta.resolve('../../dist/util/download.js');
  const child = spawn(process.execPath, ['--input-type=module', '-e', script, module, JSON.stringify(file)]);
  t.after(() => child.kill());
  await untilHalfIsSaved(file);
  const waiting = { reporter: { ...quiet.reporter, info: () => child.kill('SIGKILL') } };
  await Promise.all([download(file, waiting), download(file, quiet)]);
  assert.deepEqual(starts, [0, 2 * MB]);
  assertWholeAndAlone(file);
});

test('Ctrl-C keeps what has arrived; a leftover is checked, and removed after a week', async (t) => {
  const controller = new AbortController();
  const stopped = await serveFile(t, { cut: () => untilHalfIsSaved(stopped.file).then(() => controller.abort()) });
  await assert.rejects(download(stopped.file, { ...quiet, signal: controller.signal }), { name: 'Interrupted' });
  await download(stopped.file, quiet);
  assert.deepEqual(stopped.starts, [0, 2 * MB]);

  for (const [leftover, expected] of [
    [Buffer.alloc(MB), [MB, 0]],
    [BODY, [4 * MB]],
  ]) {
    const { file, starts } = await serveFile(t);
    const [own, stale] = ['', '-of-another'].map((name) => `${file.to}${name}.rlr-1-${randomUUID()}.incomplete`);
    for (const path of [own, stale]) writeFileSync(path, leftover);
    utimesSync(stale, 0, 0);
    await download(file, quiet);
    assert.deepEqual(starts, expected);
    assertWholeAndAlone(file);
  }
});
