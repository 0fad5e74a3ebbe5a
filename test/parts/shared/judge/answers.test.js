// What real servers answer in place of a completion: none of it may be graded.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, test } from 'node:test';
import { evaluate } from '../../../../dist/index.js';
import { refused, retrying } from '../../../../dist/util/retry.js';
import { listening } from '../../../data/helpers.js';
import { scoreWith } from '../../reward/support.js';
import { scratch } from '../../../support/scratch.js';
import { serve, skipPauses } from '../../../support/server.js';
import { jsonLines, judged, mockJudge, reply } from './support.js';

beforeEach(skipPauses);
const RIGHT = '\\boxed{7}';
const refuse = (response, status, error) => void response.writeHead(status).end(JSON.stringify({ error }));

async function evaluated(t, answer, { prompts = ['Say 7.'], query = '', ...options } = {}) {
  const { url, requests } = await mockJudge(t, (_, seen) => answer(seen));
  const bench = [jsonLines(prompts.map((prompt) => ({ prompt, answer: '7' })))];
  const { reporter, warnings } = listening();
  const settings = { store: scratch(), subject: 'm', server: url + query, bench, workers: 1, reporter };
  const result = await evaluate({ ...settings, ...options });
  return { ...result.results[0], result, requests, warnings };
}

const PASSING = {
  abort: reply('Score: 1', { finish_reason: 'abort' }),
  error: reply('Score: 1', { finish_reason: 'error' }),
  'an unknown reason': reply('Score: 1', { finish_reason: 'insufficient_system_resource' }),
  'no reason and no content': reply(null, { finish_reason: null }),
  'text that has not ended': reply('Score: 1', { finish_reason: null }),
  'no token read or written': { ...reply(''), usage: { prompt_tokens: 0, completion_tokens: 0 } },
  'no choices': { choices: [] },
  'an error': { error: { message: 'upstream', code: 502 } },
  "vLLM's older error": { object: 'error', message: 'engine died', code: 500 },
  'an error beside text': reply('Score: 1', { error: { message: 'cut' } }),
};
const LASTING = {
  filtered: reply('Score: 1', { finish_reason: 'content_filter' }),
  refusal: { choices: [{ message: { content: null, refusal: 'No.' }, finish_reason: 'stop' }] },
  'a refusal as a part': reply([{ type: 'refusal', refusal: 'No.' }]),
  'a bad request': { error: { message: 'odd', type: 'invalid_request_error' } },
};

test('a failure inside HTTP 200 is tried again where that can help, and is never a verdict', async (t) => {
  const bodies = { ...PASSING, ...LASTING };
  const asked = new Set();
  const failsOnce = ({ response: name }) => (asked.has(name) ? 'Score: 5' : asked.add(name) && bodies[name]);
  const { values } = await judged(t, { unreadable: 0 }, Object.keys(bodies), failsOnce);
  assert.deepEqual(values, [...Object.keys(PASSING).map(() => 1), ...Object.keys(LASTING).map(() => null)]);
  const always = await judged(
    t,
    { unreadable: 0, server: { workers: 16 } },
    Object.keys(bodies),
    ({ response }) => bodies[response],
  );
  assert.deepEqual(new Set(always.values), new Set([null]));

  assert.equal((await evaluated(t, ({ count }) => (count < 3 ? PASSING.abort : RIGHT))).accuracy, 1);
  await assert.rejects(
    evaluated(t, () => PASSING.abort),
    { name: 'RunError', message: /finish_reason abort/ },
  );
  await assert.rejects(
    evaluated(t, () => LASTING.filtered),
    { name: 'RunError', message: /refused or filtered/ },
  );
});

test('content may be a list of parts, and an empty completion that ended is an answer', async (t) => {
  const parts = [
    { type: 'text', text: '\\boxed{' },
    { type: 'text', text: '7}' },
    { type: 'thinking', thinking: [{ type: 'text', text: '\\boxed{8}' }], text: '\\boxed{8}' },
  ];
  const answers = { a: reply(parts), b: reply(RIGHT, { finish_reason: undefined }), c: reply(''), d: reply(null) };
  const { accuracy, requests } = await evaluated(t, ({ prompt }) => answers[prompt[0]], {
    prompts: Object.keys(answers),
  });
  assert.deepEqual([accuracy, requests.length], [0.5, 4]);
});

// Each gives the refusal of a prompt of `p` tokens with `n` more, in a context of 100.
const MOST = "This model's maximum context length is 100 tokens";
const REFUSALS = {
  'OpenAI and vLLM 0.8': (p, n) =>
    p + n > 100 && `${MOST}. However, you requested ${p + n} tokens (${p} in the messages, ${n} in the completion).`,
  'vLLM 0.11': (p, n) =>
    p + n > 100 &&
    `'max_tokens' or 'max_completion_tokens' is too large: ${n}. ${MOST} and your request has ${p} input tokens (${n} > 100 - ${p}).`,
  'vLLM 0.20': (p, n) =>
    p + n > 100 &&
    `${MOST}. However, you requested ${n} output tokens and your prompt contains at least ${Math.max(1, 101 - n)} input tokens.`,
  SGLang: (p, n) =>
    p >= 100
      ? `The input (${p} tokens) is longer than the model's context length (100 tokens).`
      : p + n >= 100 &&
        `Requested token count exceeds the model's maximum context length of 100 tokens. You requested a total of ${p + n} tokens: ${p} tokens from the input messages and ${n} tokens for the completion.`,
  "OpenAI's cap on replies": (p, n) =>
    n > 70
      ? `max_tokens is too large: ${n}. This model supports at most 70 completion tokens, whereas you provided ${n}.`
      : p > 100 && `${MOST}. However, your messages resulted in ${p} tokens.`,
};

for (const [server, refusalOf] of Object.entries(REFUSALS)) {
  test(`${server}: a prompt that fits gets the room that is left, and only one that does not is too long`, async (t) => {
    const answer = ({ prompt, body: { max_tokens: limit }, response }) => {
      const length = parseInt(prompt);
      const message = refusalOf(length, limit);
      if (message) return refuse(response, 400, { message });
      return {
        ...(limit > 1 ? reply(RIGHT) : reply('\\', { finish_reason: 'length' })),
        usage: { prompt_tokens: length },
      };
    };
    const { accuracy, too_long: tooLong, requests } = await evaluated(t, answer, { prompts: ['30', '150'] });
    assert.deepEqual([accuracy, tooLong], [0.5, 0.5]);
    const fitting = requests.findLast(({ prompt }) => prompt.startsWith('30'));
    assert.equal(fitting.body.max_tokens, server === 'SGLang' ? 69 : 70);
  });
}

test("llama.cpp's long prompt is told from its full cache, and a limit that cannot be fitted fails", async (t) => {
  const long = { message: 'the request exceeds the available context size', n_prompt_tokens: 150, n_ctx: 100 };
  for (const status of [400, 500])
    assert.equal((await evaluated(t, ({ response }) => refuse(response, status, long))).too_long, 1);
  const full = ({ response, count }) => (count > 1 ? RIGHT : refuse(response, 500, 'Context size has been exceeded.'));
  assert.equal((await evaluated(t, full)).accuracy, 1);

  const vague = ({ body, response }) =>
    body.max_tokens > 9 ? refuse(response, 400, 'over the context window') : RIGHT;
  await assert.rejects(evaluated(t, vague), /so lower max_tokens. HTTP 400: .*over the context window/);
  const unsupported = ({ response }) => refuse(response, 400, { param: 'max_tokens', code: 'unsupported_parameter' });
  await assert.rejects(evaluated(t, unsupported), { name: 'UserError', message: /max_completion_tokens/ });

  const capped = ({ body: { max_completion_tokens: limit }, response }) =>
    limit > 70 ? refuse(response, 400, REFUSALS['vLLM 0.11'](30, limit)) : reply('So', { finish_reason: 'length' });
  const { truncated, warnings } = await evaluated(t, capped, { body: { max_completion_tokens: 500 } });
  assert.equal(truncated, 1);
  assert.match(warnings.join(), /1 of 1 completions met the server's own limit/);
});

test('requests that together fill the cache are sent again with fewer at once', async (t) => {
  // As in llama.cpp, all that are under way fail together.
  let underWay = [];
  const shared = async ({ response }) => {
    const peers = underWay;
    if (peers.push(response) === 1) setTimeout(() => (underWay = []), 20);
    while (peers === underWay) await new Promise((resolve) => setTimeout(resolve, 2));
    return peers.length > 1 ? refuse(response, 500, 'Context size has been exceeded.') : RIGHT;
  };
  const prompts = [...'abcdefgh'];
  assert.equal((await evaluated(t, shared, { prompts, workers: 64 })).accuracy, 1);
  const alone = ({ response }) => refuse(response, 500, 'Context size has been exceeded.');
  await assert.rejects(evaluated(t, alone, { workers: 64 }), /Context size has been exceeded/);
});

test("the address's query is sent, and is in no result, error or store", async (t) => {
  const options = { query: '?code=made%2Fup-value', store: scratch() };
  const { result, requests } = await evaluated(t, () => RIGHT, options);
  assert.equal(requests[0].path, `/v1/chat/completions${options.query}`);
  const echo = ({ response, path }) => refuse(response, 404, `no ${path} or ${decodeURIComponent(path)}`);
  const { message } = await evaluated(t, echo, options).catch((error) => error);
  assert.match(message, /HTTP 404/);
  const stored = readdirSync(options.store).map((name) => readFileSync(join(options.store, name), 'latin1'));
  assert.doesNotMatch(stored + message + JSON.stringify(result), /up-value/);
});

test('scores beside an error are missing, and an error that may pass is tried again', async (t) => {
  const answers = [
    { error: { code: 429 } },
    { scores: [1], error: null },
    { scores: [0], error: 'the grader crashed' },
  ];
  const url = await serve(t, (_, response) => response.end(JSON.stringify(answers.shift())));
  assert.deepEqual(await scoreWith(t, 'http', { url }, ['a']), [{ value: 1 }]);
  const [{ value, reason }] = await scoreWith(t, 'http', { url }, ['a']);
  assert.equal(value, null);
  assert.match(reason, /holds an error: .*the grader crashed/);
});

test("a server's wait is read from each header that gives it, and Ctrl-C ends it", async () => {
  const waitOf = (headers, status = 429) => refused(status, new Headers(headers)).waitMs;
  assert.equal(waitOf({ 'retry-after-ms': '1500.5', 'retry-after': '2' }), 1500.5);
  assert.equal(waitOf({ 'retry-after-ms': 'soon', 'retry-after': '2' }), 2000);
  assert.equal(waitOf({ ratelimit: '"resolvers";r=0;t=55' }), 55_000);
  assert.deepEqual([waitOf({ ratelimit: '"resolvers";r=9;t=55' }, 503), waitOf({}, 404)], [0, undefined]);

  const [stop, said] = [new AbortController(), []];
  const busy = async () => ({ failure: 'HTTP 429', waitMs: 200_000 });
  const reporter = { info: (text) => said.push(text) && setImmediate(() => stop.abort()) };
  await assert.rejects(retrying(busy, { signal: stop.signal, reporter }), { name: 'AbortError' });
  assert.deepEqual(said, ['HTTP 429. Trying again in 200 s.']);
  assert.deepEqual(await retrying(busy, { withinMs: 100_000 }), await busy());
});
