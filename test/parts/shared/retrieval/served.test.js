import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../../../dist/util/collections.js';
import { serve } from '../../../support/server.js';
import { jsonHandler, toolOf } from '../../tool/helpers.js';

const HIT = { document: { id: '7', contents: '"Nile"\nA river.' }, score: 0.9 };

async function retriever(t, answer, options = {}) {
  const url = `${await serve(t, jsonHandler(answer))}/retrieve`;
  return toolOf(t, { type: 'search', url, ...options });
}

test("a retriever is asked as Search-R1's is, and again while it is busy", async (t) => {
  process.env.RETRIEVER_KEY = 'sesame';
  const seen = [];
  const answer = (body, { url, headers }) =>
    seen.push([url, headers.authorization, body]) === 1
      ? [503, '']
      : { result: [[HIT, { title: 'Po', text: 'Too.' }, HIT]] };
  const { call } = await retriever(t, answer, { results: 2, headers: { authorization: 'Bearer ${RETRIEVER_KEY}' } });
  const { text, info } = await call('longest "river"');
  assert.equal(text, 'Nile: A river.\nPo: Too.');
  assert.equal(new Set(info.passages).size, 2);
  const request = ['/retrieve', 'Bearer sesame', { queries: ['longest "river"'], topk: 2, return_scores: true }];
  assert.deepEqual(seen, [request, request]);
});

test('a refused query is a failed call, and a broken retriever stops the run', async (t) => {
  const picky = await retriever(t, ({ queries }) => (queries[0] === 'bad' ? [500, 'oops'] : { result: [[]] }));
  for (const query of [...Array(19).fill('bad'), 'good', ...Array(19).fill('bad')])
    assert.equal((await picky.call(query)).failed, query === 'bad' ? true : undefined);
  assert.equal(picky.warnings.length, 1);
  await assert.rejects(picky.call('bad'), { name: 'RunError', message: /HTTP 500: oops/ });

  for (const [answer, message] of [
    [() => [404, 'no such path'], /retrieve\) failed: HTTP 404/],
    [() => ({ hits: [] }), /no list of documents/],
    [() => [503, ''], /HTTP 503/],
  ])
    await assert.rejects((await retriever(t, answer, { retries: 0 })).call('x'), { name: 'RunError', message });

  const hung = await retriever(t, () => new Promise(() => {}), { timeout: 0.05 });
  assert.ok((await Promise.all(range(19).map(() => hung.call('x')))).every(({ failed }) => failed));
  await assert.rejects(hung.call('x'), { name: 'RunError', message: /0\.05/ });
});

test("a server's own failure is an outage, which stops an evaluation; a query that it rejects is the policy's", async (t) => {
  const { call } = await retriever(t, ({ queries }) => [Number(queries[0]), 'no'], { retries: 0 });
  assert.deepEqual(await call('500'), { text: 'The search failed.', failed: true, outage: true });
  await assert.rejects(call('500', { training: false }), { name: 'RunError', message: /HTTP 500/ });
  for (const training of [true, false])
    assert.deepEqual(await call('422', { training }), { text: 'The search failed.', failed: true });
});

test('an error inside HTTP 200 is no empty list of hits', async (t) => {
  const answers = [{ error: { code: 503 } }, { result: [[HIT]], error: null }, { result: [[]], error: 'no index' }];
  const { call, warnings } = await retriever(t, () => answers.shift());
  assert.equal((await call('x')).text, 'Nile: A river.');
  assert.equal((await call('y')).failed, true);
  assert.match(warnings[0], /holds an error: .*no index/);
});

test('Ctrl-C stops a query that is waiting', async (t) => {
  const stop = new AbortController();
  const { call } = await retriever(t, () => new Promise(() => stop.abort()));
  await assert.rejects(call('x', { signal: stop.signal }), { name: 'Interrupted' });
});
