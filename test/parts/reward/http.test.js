import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { serve } from '../../support/server.js';
import { completions, create, scoreWith, userError, values } from './support.js';

/** A server that records each batch's texts, and sends what `answer` returns as JSON. Undefined sends nothing. */
async function grader(t, answer) {
  const batches = [];
  const url = await serve(t, async (request, response) => {
    const body = await json(request);
    const texts = body.completions.map(({ text }) => text);
    batches.push(texts.join(''));
    const reply = await answer(texts, { request, response, body });
    if (reply !== undefined) response.end(JSON.stringify(reply));
  });
  return { url, batches };
}

const grouped = (...groups) => groups.flatMap((texts, group) => [...texts].map((text) => ({ text, group })));

function failOnX(texts, { response }) {
  if (!texts.includes('x')) return texts.map(Number);
  response.statusCode = 500;
  return 'no good';
}

test('the server gets the completions and the step, and may explain its scores', async (t) => {
  const rows = [{ text: 'a', answer: '1', columns: { level: 2 }, tokens: [3] }, 'b'];
  let seen;
  const { url } = await grader(t, (_, { body }) => ((seen = body), { scores: [{ value: 1, reason: 'fine' }, null] }));
  const scores = await scoreWith(t, 'http', { url }, rows, { step: 2, maxTokens: 9 });
  assert.deepEqual(seen, { completions: completions(rows), context: { step: 2, maxTokens: 9 } });
  assert.deepEqual(scores, [
    { value: 1, reason: 'fine' },
    { value: null, reason: 'returned null', declined: true },
  ]);
});

test('batches keep groups whole, run at once, and come back in order', async (t) => {
  const held = [];
  const { url, batches } = await grader(t, async (texts) => {
    await new Promise((release) => held.push(release) === 3 && held.reverse().forEach((each) => each()));
    return texts.map(Number);
  });
  const rows = [0, 1, 0, 1, 2, 2, 2, 2, 2, 3].map((group, index) => ({ text: String(index), group }));
  const scores = await scoreWith(t, 'http', { url, batch_size: 4, workers: 3 }, rows);
  assert.deepEqual(values(scores), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  assert.deepEqual(batches.sort(), ['0213', '45678', '9']);
});

test('a failure is narrowed to its group, and then to its row', async (t) => {
  const { url, batches } = await grader(t, failOnX);
  const scores = await scoreWith(t, 'http', { url }, grouped('12', '3x'));
  assert.deepEqual(values(scores), [1, 2, 3, null]);
  assert.equal(scores[3].reason, 'HTTP 500: "no good"');
  assert.deepEqual(batches, ['123x', '12', '3x', '3', 'x']);
  assert.deepEqual(values(await scoreWith(t, 'http', { url, isolate: false }, grouped('12', '3x'))), [
    1,
    2,
    null,
    null,
  ]);
});

test('a function that ranks a group is asked about its good rows together', async (t) => {
  const { url } = await grader(t, (texts, exchange) =>
    texts.includes('x') ? failOnX(texts, exchange) : texts.map((text) => texts.filter((other) => other < text).length),
  );
  assert.deepEqual(values(await scoreWith(t, 'http', { url }, grouped('3x12'))), [2, null, 0, 1]);
});

test('a server that never answers costs four time-outs, not one a row', async (t) => {
  const { url, batches } = await grader(t, () => undefined);
  const scores = await scoreWith(t, 'http', { url, timeout: 0.2 }, grouped('12345678'));
  assert.deepEqual(scores, Array(8).fill({ value: null, reason: 'timed out after 0.2 s' }));
  assert.ok(batches.length <= 4);
});

test('a busy server is tried again, and a lost one gives missing rewards', async (t) => {
  const busy = await grader(t, (texts, { response }) => {
    if (busy.batches.length === 1) response.statusCode = 503;
    return texts.map(Number);
  });
  assert.deepEqual(values(await scoreWith(t, 'http', { url: busy.url }, ['1', '2'])), [1, 2]);
  const lost = await grader(t, (_, { response }) => void response.destroy());
  const scores = await scoreWith(t, 'http', { url: lost.url, retries: 1 }, ['1', '2']);
  assert.deepEqual(values(scores), [null, null]);
  assert.match(scores[0].reason, /^no response from 127.0.0.1/);
  assert.deepEqual(lost.batches, ['12', '12']);
});

test('a wrong number of scores is an error, and a body with none is a failure', async (t) => {
  const short = await grader(t, () => [1]);
  await assert.rejects(scoreWith(t, 'http', { url: short.url }, ['a', 'b']), userError(/1 score for 2 completions/));
  const odd = await grader(t, () => ({ error: 'oops' }));
  const [{ value, reason }] = await scoreWith(t, 'http', { url: odd.url }, ['a']);
  assert.deepEqual([value, reason], [null, 'the response has no list of "scores": {"error":"oops"}']);
});

test('secrets come from the environment, and reach neither a reason nor another address', async (t) => {
  process.env.RLR_TEST_GRADER_KEY = 'made-up-value';
  const headers = { Authorization: 'Bearer ${RLR_TEST_GRADER_KEY}' };
  const elsewhere = await grader(t, () => [1]);
  let sent;
  const { url } = await grader(t, (_, { request, response }) => {
    response.writeHead(307, { location: elsewhere.url });
    return (sent = request.headers.authorization);
  });
  const [{ reason }] = await scoreWith(t, 'http', { url, headers }, ['a']);
  assert.equal(sent, 'Bearer made-up-value');
  assert.equal(reason, 'HTTP 307: "Bearer ${RLR_TEST_GRADER_KEY}"');
  assert.deepEqual(elsewhere.batches, []);

  await assert.rejects(
    create(t, 'http', { url, headers: { 'X-Key': '${RLR_TEST_UNSET}' } }),
    userError(/RLR_TEST_UNSET/),
  );
  await assert.rejects(create(t, 'http', { url: url.replace('//', '//me:pass@') }), userError(/credentials/));
  await assert.rejects(create(t, 'http', { url: url.replace('http://', '') }), userError(/starts with http/));
});

test('an aborted signal interrupts a request', async (t) => {
  const controller = new AbortController();
  const { url } = await grader(t, () => controller.abort());
  const scoring = scoreWith(t, 'http', { url, timeout: 3600 }, ['a'], { signal: controller.signal });
  await assert.rejects(scoring, { name: 'Interrupted' });
});
