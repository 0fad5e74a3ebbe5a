// A judge, and `rlr eval`, against a server that misbehaves.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { evaluate, score } from '../../../../dist/index.js';
import { range } from '../../../../dist/util/collections.js';
import { userError } from '../../reward/support.js';
import { scratch } from '../../../support/scratch.js';
import { createJudge, jsonLines, judged, mockJudge, reply } from './support.js';

const KEY = 'sk-test-7f3a9c1e5b';
process.env.RLR_TEST_JUDGE_KEY = KEY;
const rows = (count) => range(count).map(String);
const refuse = (response, status, headers = {}, text = '') => void response.writeHead(status, headers).end(text);
const totals = (result) => result.rows.map(({ total }) => total);

test('no more requests than `workers` are open at once, equal ones are sent once, and tokens are counted', async (t) => {
  let [open, most] = [0, 0];
  const held = [];
  const answer = async () => {
    most = Math.max(most, ++open);
    await new Promise(
      (release) => held.push(release) === 3 && sleep(20).then(() => held.splice(0).forEach((one) => one())),
    );
    open--;
    return 'Score: 5';
  };
  const { metrics, requests } = await judged(t, { server: { workers: 3, model: 'm' } }, [...rows(6), '0'], answer);
  assert.equal(most, 3);
  assert.deepEqual(metrics, { calls: 6, cached: 1, failures: 0, unreadable: 0, prompt_tokens: 60, reply_tokens: 18 });
  const { path, body, headers } = requests[0];
  assert.deepEqual(
    [path, body.model, body.temperature, headers.authorization],
    ['/v1/chat/completions', 'm', 0, undefined],
  );
});

test('Retry-After holds back every worker, in seconds or as a date', async (t) => {
  const busyOnce =
    (header) =>
    async (_, { response, count }) => {
      if (count === 1) return refuse(response, 429, { 'retry-after': header() });
      return sleep(300, 'Score: 5');
    };
  const [seconds, date] = await Promise.all([
    judged(
      t,
      { server: { workers: 2 } },
      rows(3),
      busyOnce(() => '1'),
    ),
    judged(
      t,
      {},
      rows(1),
      busyOnce(() => new Date(Date.now() + 2000).toUTCString()),
    ),
  ]);
  assert.deepEqual([seconds.values, date.values], [[1, 1, 1], [1]]);
  for (const { at } of seconds.requests.slice(2)) assert.ok(at - seconds.requests[0].at >= 990);
  assert.ok(date.requests[1].at - date.requests[0].at >= 900);

  const tomorrow = await judged(t, {}, rows(1), (_, { response }) => refuse(response, 429, { 'retry-after': '86400' }));
  assert.deepEqual(
    [tomorrow.requests.length, tomorrow.scores[0].reason],
    [1, 'HTTP 429 (it asks for a wait of 86400 s)'],
  );
});

test('a fault costs only its own row, says what it was, and is tried again only if it may pass', async (t) => {
  const faults = {
    reset: [(response) => void response.destroy(), 2, /no response from 127/],
    down: [(response) => refuse(response, 500, {}, 'out of memory'), 2, /^HTTP 500: out of memory/],
    long: [(response) => refuse(response, 400, {}, 'too long'), 1, /^HTTP 400: too long/],
    html: [(response) => void response.end('<html>'), 1, /not JSON: <html>/],
    empty: [() => ({ choices: [] }), 2, /holds no message/],
    thinking: [() => reply(null, { finish_reason: 'length' }), 1, /reached max_tokens/],
  };
  const answer = ({ response: text }, { response }) => (text === 'fine' ? 'Score: 5' : faults[text][0](response));
  const options = { server: { retries: 1 } };
  const { scores, requests, metrics } = await judged(t, options, [...Object.keys(faults), 'fine'], answer);
  Object.entries(faults).forEach(([name, [, tries, reason]], at) => {
    assert.equal(scores[at].value, null, name);
    assert.match(scores[at].reason, reason);
    assert.equal(requests.filter(({ fenced }) => fenced.response === name).length, tries, name);
  });
  assert.deepEqual([scores.at(-1).value, metrics.failures, metrics.unreadable], [1, 5, 1]);

  const stalls = (_, { response }) => void response.write('{');
  const stalled = await judged(t, { server: { timeout: 0.05, retries: 0 }, unreadable: 0 }, rows(1), stalls);
  assert.deepEqual([stalled.values, /timed out after 0.05 s/.test(stalled.scores[0].reason)], [[null], true]);
  const plain = await judged(t, { mode: 'yes-no', read: 'probabilities' }, rows(1), () => 'Yes');
  assert.match(plain.scores[0].reason, /no top_logprobs/);
});

test('a dead server is given up on, a refused key stops everything, and Ctrl-C does not wait', async (t) => {
  const dead = await judged(t, { server: { workers: 1, retries: 0 } }, rows(50), (_, { response }) =>
    refuse(response, 503),
  );
  assert.deepEqual([dead.requests.length, new Set(dead.values)], [3, new Set([null])]);

  const keyed = { server: { key_env: 'RLR_TEST_JUDGE_KEY' } };
  const echoesKey = (_, { response, headers }) => refuse(response, 401, {}, `bad ${headers.authorization}`);
  await assert.rejects(
    judged(t, keyed, rows(20), echoesKey),
    userError(/HTTP 401: bad Bearer \$\{RLR_TEST_JUDGE_KEY\}\nCheck the key/),
  );
  const elsewhere = await mockJudge(t, () => 'Score: 5');
  const redirects = (_, { response }) => refuse(response, 307, { location: elsewhere.url });
  await assert.rejects(judged(t, keyed, rows(1), redirects), userError(/HTTP 307/));
  assert.equal(elsewhere.requests.length, 0);

  const stopper = new AbortController();
  await assert.rejects(
    judged(t, {}, rows(2), () => stopper.abort(), { signal: stopper.signal }),
    { name: 'Interrupted' },
  );
});

test('requests that fail while others are answered do not end the batch', async (t) => {
  const held = [];
  const answer = ({ response: text }, { response }) => {
    if (text < 3) return void held.push(response);
    if (text === '5') held.forEach((one) => refuse(one, 503));
    return sleep(text === '5' ? 100 : 0, 'Score: 5');
  };
  const { values } = await judged(t, { server: { workers: 4, retries: 0 } }, rows(9), answer);
  assert.deepEqual(values, [null, null, null, 1, 1, 1, 1, 1, 1]);
});

test('each of several samples is asked for, even of a server that is sent no seed', async (t) => {
  const options = { server: { body: { seed: null } }, samples: 3, temperature: 1 };
  const { values, requests } = await judged(t, options, rows(1), (_, { count }) => `Score: ${count}`);
  assert.deepEqual([values, requests.map(({ body }) => 'seed' in body)], [[0.25], [false, false, false]]);
});

test('a dummy key is not struck from a verdict', async (t) => {
  process.env.RLR_TEST_DUMMY_KEY = '5';
  assert.deepEqual(
    (await judged(t, { server: { key_env: 'RLR_TEST_DUMMY_KEY' } }, rows(1), () => 'Score: 5')).values,
    [1],
  );
});

test('a mistake in giving a key is refused without repeating it', async () => {
  const url = 'http://127.0.0.1:1/v1';
  const mistakes = [
    [{ url, key_env: KEY }, /name of the variable/],
    [{ url, key_env: 'RLR_TEST_UNSET' }, /RLR_TEST_UNSET, which is not set/],
    [{ url: url.replace('//', `//me:${KEY}@`) }, /holds credentials/],
    [{ url: '127.0.0.1:1' }, /whole address/],
  ];
  for (const [server, message] of mistakes)
    await assert.rejects(
      createJudge({ server }),
      (error) => message.test(error.message) && !error.message.includes(KEY),
    );
});

test('rlr score: answers are kept in the store without the key, and max_calls counts only new ones', async (t) => {
  let failing = true;
  const { url, requests } = await mockJudge(t, ({ response: text }, { response, headers }) =>
    failing && text === '2' ? refuse(response, 400) : `I got ${headers.authorization}.\nScore: ${text}`,
  );
  const store = join(scratch(), 'runs');
  const subject = jsonLines(['5', '3', '2'].map((completion) => ({ prompt: 'Why?', completion })));
  const run = (server = {}, options = {}) => {
    const reward = {
      type: 'judge',
      server: { url, key_env: 'RLR_TEST_JUDGE_KEY', revision: 'a', ...server },
      ...options,
    };
    return score({ subject, store, reward: [JSON.stringify(reward, null, 1)] });
  };
  const sentBy = async (work) => -requests.length + (await work().then(() => requests.length));

  await score({ subject, store, reward: ['length'] });
  assert.ok(!existsSync(store));
  const first = await run();
  assert.deepEqual([totals(first), requests[0].headers.authorization], [[1, 0.5, null], `Bearer ${KEY}`]);
  failing = false;
  assert.deepEqual(totals(await run({}, { max_calls: 1 })), [1, 0.5, 0.25]);
  assert.equal(requests.length, 4);
  for (const changed of [
    { revision: 'b' },
    { model: 'other' },
    { body: { top_k: 1 } },
    { headers: { 'x-deployment': 'b' } },
    { cache: false },
  ])
    assert.equal(await sentBy(() => run(changed)), 3);
  await assert.rejects(run({}, { criteria: 'New?', max_calls: 2 }), userError(/3 more would pass its max_calls of 2/));
  assert.equal(requests.length, 19);

  const kept = readdirSync(store)
    .map((name) => readFileSync(join(store, name), 'latin1'))
    .join();
  assert.ok(kept.includes('I got Bearer ${RLR_TEST_JUDGE_KEY}'));
  assert.ok(!(kept + JSON.stringify(first)).includes(KEY));
});

test('a judge is asked only where it can be paid, and is told the outcome', async (t) => {
  const { url, requests } = await mockJudge(t, () => 'Score: 3');
  const subject = jsonLines(
    ['4', '5'].map((said) => ({ prompt: '2+2?', answer: '4', completion: `\\boxed{${said}}` })),
  );
  const run = async (options, first = 'math') => {
    const judge = JSON.stringify({ type: 'judge', server: { url, cache: false }, ...options }, null, 1);
    const result = await score({ subject, store: scratch(), reward: [first, judge].filter(Boolean) });
    return [totals(result), requests.splice(0).length];
  };
  assert.deepEqual(await run({ when: 'outcome > 0' }), [[1.5, 0], 1]);
  assert.deepEqual(await run({}, '{type: math, priority: 1}'), [[1.5, 0], 1]);
  assert.deepEqual(await run({ when: 'default(score, 0) > 0' }), [[1.5, 0.5], 2]);
  assert.deepEqual(await run({ when: 'truncated' }, null), [[0, 0], 0]);

  const told = {
    type: 'judge',
    server: { url },
    criteria: 'Right ({outcome}).',
    criteria_if_wrong: 'Wrong ({outcome}).',
  };
  await score({ subject, store: scratch(), reward: ['math', JSON.stringify(told, null, 1)] });
  assert.deepEqual(
    requests.map(({ prompt }) => /boxed\{(\d).*(Right|Wrong) \((\d)/s.exec(prompt).slice(1).join()).sort(),
    ['4,Right,1', '5,Wrong,0'],
  );
});

test('rlr eval --server grades completions, never counts a failure as wrong, and reuses only under a revision', async (t) => {
  let failing = true;
  const { url, requests } = await mockJudge(t, (_, { prompt, response }) => {
    const [number] = /\d/.exec(prompt);
    if (number === '3') return reply('Let me', { finish_reason: 'length' });
    if (number === '4') return refuse(response, 400, {}, "This model's maximum context length is 8 tokens.");
    return failing && number === '2' ? refuse(response, 422, {}, 'odd') : '\\boxed{1}';
  });
  const bench = [jsonLines([1, 2, 3, 4].map((number) => ({ question: `Say ${number}.`, answer: String(number) })))];
  const said = [];
  const reporter = { info: (text) => said.push(text), warn() {}, start: () => ({ update() {}, finish() {} }) };
  const options = { store: scratch(), subject: 'm', server: url, bench, reporter, body: '{"top_k": 0}' };
  await assert.rejects(evaluate(options), { name: 'RunError', message: '1 of 4 requests failed: HTTP 422: odd' });
  const [, revision] = /--revision (\S+)/.exec(said.at(-1));
  assert.deepEqual([requests[0].body.model, requests[0].body.top_k], ['m', 0]);

  failing = false;
  const { results } = await evaluate({ ...options, revision });
  const { accuracy, wrong, truncated, too_long: tooLong } = results[0];
  assert.deepEqual([accuracy, wrong, truncated, tooLong, requests.length], [0.25, 0.25, 0.25, 0.25, 6]);
  assert.deepEqual((await evaluate({ ...options, revision })).results, results);
  assert.equal(requests.length, 6);
  await evaluate(options);
  assert.equal(requests.length, 11);

  await assert.rejects(evaluate({ ...options, body: '[1]' }), userError(/--body must be a JSON object/));
  await assert.rejects(evaluate({ subject: 'a/b', revision }), userError('--revision needs --server.'));
});
