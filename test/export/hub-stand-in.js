// The hub's upload protocol on loopback. Large files go to a second server, as they go to S3.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { range } from '../../dist/util/collections.js';
import { serve } from '../support/server.js';

export const TOKEN = 'token-of-the-stand-in';
const digest = (bytes, kind = 'sha256') => createHash(kind).update(bytes).digest('hex');

/** `fails(request)` may give a status to answer with instead. A broken rule is answered with 400, and kept in `faults`. */
export async function startHub(t, { partBytes = Infinity, fails = () => undefined } = {}) {
  const [repositories, objects, parts, verified] = [new Map(), new Map(), new Map(), new Set()];
  const [log, faults] = [[], []];

  const server = (answer) =>
    serve(t, async (request, response) => {
      const body = await buffer(request);
      log.push(`${request.method} ${request.url}`);
      let [status, json, headers] = [fails(request), { error: 'the stand-in fails' }];
      try {
        if (!status) [status, json, headers] = answer(request, body);
      } catch (error) {
        faults.push(error.message);
        [status, json] = [400, { error: error.message }];
      }
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(json));
    });

  const storage = await server(({ method, url, headers }, body) => {
    assert.deepEqual([method, headers.authorization, headers['content-length']], ['PUT', undefined, `${body.length}`]);
    const [, oid, part] = url.split(/[/?]/);
    if (part !== 'whole') parts.set(`${oid} ${Number(part)}`, body);
    else objects.set(digest(body), body);
    return [200, {}, { etag: `"${digest(body, 'md5')}"` }];
  });

  function actionsFor({ oid, size }) {
    const verify = { href: `${url}/verify` };
    if (size <= partBytes) return { upload: { href: `${storage}/${oid}/whole?signature=x` }, verify };
    const numbers = range(Math.ceil(size / partBytes)).map((at) => String(at + 1).padStart(5, '0'));
    const header = Object.fromEntries(numbers.map((part) => [part, `${storage}/${oid}/${part}?signature=x`]));
    return { upload: { href: `${url}/complete`, header: { chunk_size: `${partBytes}`, ...header } }, verify };
  }

  function complete({ oid, parts: listed }) {
    const pieces = listed.map(({ partNumber }) => parts.get(`${oid} ${partNumber}`));
    assert.deepEqual(
      listed.map(({ etag }) => etag),
      pieces.map((piece) => `"${digest(piece, 'md5')}"`),
    );
    assert.equal(digest(Buffer.concat(pieces)), oid);
    objects.set(oid, Buffer.concat(pieces));
  }

  function commit({ files }, [header, ...lines]) {
    assert.ok(header.key === 'header' && header.value.summary);
    for (const { key, value } of lines) {
      if (key === 'deletedFile') assert.ok(files.delete(value.path));
      else if (key === 'file') files.set(value.path, Buffer.from(value.content, value.encoding));
      else files.set(value.path, objects.get(value.oid));
      if (key === 'lfsFile')
        assert.ok(value.algo === 'sha256' && verified.has(value.oid), `${value.path} is not verified`);
      if (key === 'file') assert.ok(!isLarge(value.path), `${value.path} must go by LFS`);
    }
  }
  const isLarge = (path) => /\.(safetensors|gguf)$/.test(path);

  const url = await server(({ url: path, headers }, body) => {
    const json = /ndjson/.test(headers['content-type']) ? undefined : JSON.parse(body.toString() || '{}');
    if (path === '/complete') return (complete(json), [200, {}]);
    if (headers.authorization !== `Bearer ${TOKEN}`) return [401, { error: 'Invalid username or password.' }];
    if (path === '/verify') {
      assert.equal(objects.get(json.oid)?.length, json.size);
      return (verified.add(json.oid), [200, {}]);
    }
    if (path === '/api/repos/create') {
      const id = `${json.organization}/${json.name}`;
      if (repositories.has(id)) return [409, { error: 'You already created this model repo', url: `${url}/${id}` }];
      repositories.set(id, { private: json.visibility === 'private', files: new Map() });
      return [200, { url: `${url}/${id}` }];
    }
    const [, id, rest] = /^\/(?:api\/models\/)?([^/]+\/[^/]+?)(\.git\/.*|\/.*|)$/.exec(path);
    const repository = repositories.get(id);
    if (!repository) return [404, { error: 'Repository not found' }];
    if (rest === '')
      return [
        200,
        { id, private: repository.private, siblings: [...repository.files.keys()].map((rfilename) => ({ rfilename })) },
      ];
    if (rest === '/preupload/main') {
      const files = json.files.map(({ path, size, sample }) => {
        assert.equal(Buffer.from(sample, 'base64').length, Math.min(size, 512));
        return { path, uploadMode: isLarge(path) ? 'lfs' : 'regular', shouldIgnore: false };
      });
      return [200, { files }];
    }
    if (rest === '.git/info/lfs/objects/batch') {
      assert.deepEqual([json.operation, headers.accept], ['upload', 'application/vnd.git-lfs+json']);
      const answers = json.objects.map((one) => ({
        ...one,
        actions: verified.has(one.oid) ? undefined : actionsFor(one),
      }));
      return [200, { transfer: 'basic', objects: answers }];
    }
    assert.equal(rest, '/commit/main');
    commit(
      repository,
      body
        .toString()
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    );
    const commitOid = digest(body, 'sha1');
    return [200, { commitOid, commitUrl: `${url}/${id}/commit/${commitOid}` }];
  });
  return { url, repositories, log, faults };
}
