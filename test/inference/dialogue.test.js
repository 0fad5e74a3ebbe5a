// Generation over several turns.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Interrupted } from '../../dist/index.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { smallModel } from '../support/models.js';

const SAMPLING = { temperature: 0.9, topK: 0, topP: 1, ignoreStop: true };
const REQUESTS = range(6).map((at) => ({ context: [1, 2, 3, 4, 5, 6 + (at % 2)], maxTokens: 100, seed: at }));

/** Three turns of 5 tokens, with observations that cross pages. `wait` delays each answer. */
function dialogueOf(wait = () => {}) {
  const turns = REQUESTS.map(() => []);
  return {
    turns,
    stops: [],
    turnTokens: 5,
    async respond(request, { tokens }) {
      await wait(request, turns[request].length);
      return turns[request].push(tokens) < 3 ? range(7 * request).map((at) => 100 + at) : null;
    },
  };
}

const play = (model, dialogue, more) => model.generate(REQUESTS, { ...SAMPLING, dialogue, ...more });

test('later turns are sampled at the log-probabilities that scoring the whole transcript gives', async () => {
  const [model, dialogue] = [await smallModel(), dialogueOf()];
  const generations = await play(model, dialogue);
  const scored = await model.score(
    generations.map(({ tokens }, at) => ({ context: REQUESTS[at].context, tokens })),
    SAMPLING,
  );
  for (const [request, { tokens, logProbs, given }] of generations.entries()) {
    const [first, second, third] = dialogue.turns[request];
    const observation = range(7 * request).map((at) => 100 + at);
    assert.deepEqual(tokens, [...first, ...observation, ...second, ...observation, ...third]);
    assert.equal(given, 2 * observation.length);
    const isGiven = (at) => at % (5 + observation.length) >= 5;
    assert.deepEqual(
      logProbs,
      [...scored[request].logProbs].map((value, at) => (isGiven(at) ? 0 : value)),
    );
  }
  assert.deepEqual(model.generated, { replies: 6, tokens: 6 * 15 });
});

test('the cache carries across turns: no token is run twice', async () => {
  const model = await smallModel();
  const infer = model.transformer.infer.bind(model.transformer);
  let run = 0;
  model.transformer.infer = (batch, caches) => ((run += batch.ids.length), infer(batch, caches));
  const generations = await play(model, dialogueOf());
  // The shared 5 once; then each completion's last id of context, and all its tokens but the last.
  assert.equal(run, 5 + sum(generations.map(({ tokens }) => tokens.length)));
});

test('the others play to their ends while one waits for its answer', async () => {
  const ended = [];
  let release;
  const othersEnded = new Promise((resolve) => (release = resolve));
  const dialogue = dialogueOf((request, turn) => request === 0 && turn === 0 && othersEnded);
  await play(await smallModel(), dialogue, { onFinish: (_, request) => ended.push(request) === 5 && release() });
  assert.equal(ended.at(-1), 0);
});

test('episodes depend neither on when their answers come nor on the memory limits', async () => {
  const expected = await play(await smallModel(), dialogueOf());
  const slow = (request, turn) => sleep((5 * request + 3 * turn) % 7);
  for (const limits of [{}, { replies: 2 }, { cacheTokens: 16, microBatch: 1 }])
    assert.deepEqual(await play(await smallModel({ limits }), dialogueOf(slow)), expected);
});

test('a turn ends with the token that completes a stop text', async () => {
  const model = await smallModel();
  const replies = await model.generate(REQUESTS, SAMPLING);
  const printable = (id) => id > 32 && id < 127;
  const { tokens } = replies[0];
  const at = tokens.findIndex((id, place) => place > 3 && printable(id) && printable(tokens[place + 1]));
  const stops = [String.fromCharCode(tokens[at], tokens[at + 1])];
  const [stopped] = await play(model, { stops, turnTokens: 100, respond: async () => null });
  assert.deepEqual([stopped.tokens, stopped.finish], [tokens.slice(0, at + 2), 'stop']);
});

test('a failed answer, too long an answer and an interruption each end the call, and leave the model usable', async () => {
  const model = await smallModel();
  const answering = (respond) => ({ ...dialogueOf(), respond });
  await assert.rejects(
    play(
      model,
      answering(() => Promise.reject(new Error('broken'))),
    ),
    /broken/,
  );
  await assert.rejects(
    play(
      model,
      answering(async (_, { room }) => range(room + 1)),
    ),
    /no room/,
  );
  const stopper = new AbortController();
  const never = () => new Promise(() => setImmediate(() => stopper.abort()));
  await assert.rejects(play(model, answering(never), { signal: stopper.signal }), Interrupted);
  const filled = await play(
    model,
    answering(async (_, { room }) => (room < 0 ? null : range(room))),
  );
  assert.deepEqual(new Set(filled.map(({ tokens }) => tokens.length)), new Set([100]));
});
