// Generation with recurrent state: it never shows in a result, what is computed again, and the memory that it takes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { planMemory } from '../../dist/policy/memory.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { CountingDevice, ScarceDevice, withDecoder } from '../support/stand-ins.js';
import {
  assertExact,
  assertRandomCallsAreExact,
  episodes,
  recurrentModel,
  recurrentSource,
  SAMPLING,
} from './recurrent-calls.js';

const FIXED = { ...SAMPLING, ignoreStop: true };
const SYSTEM = range(20).map((at) => 200 + at);
const promptOf = (prompt) => [...SYSTEM, ...range(11).map((at) => 16 * prompt + at)];
const groupsOf = (prompts, size, maxTokens) =>
  range(prompts * size).map((seed) => ({
    context: promptOf(Math.floor(seed / size)),
    maxTokens: maxTokens(seed),
    seed,
  }));

/** The completions, and how many tokens were computed besides one for each of theirs. */
async function generate(model, requests, options = FIXED) {
  const { device } = model.transformer;
  const before = device.tokens;
  const replies = await model.generate(requests, options);
  return { replies, prefill: device.tokens - before - sum(replies.map(({ tokens }) => tokens.length)) };
}

test('random calls, in caches of any size, sample at the log-probabilities of each sequence alone', async () => {
  for (const seed of range(8)) {
    const [random, taps] = [new Random('recurrent', seed), seed % 3 === 2 ? 3 : 65];
    const device = seed % 2 ? withDecoder(new CountingDevice(), random.pick([4, 16])) : new CountingDevice();
    const limits = {
      cacheTokens: [16, 500, 900, 100_000, 1500][seed % 5],
      replies: random.pick([1, 3, 64]),
      microBatch: random.pick([8, 1024]),
    };
    const model = await recurrentModel(device, limits, taps);
    await assertRandomCallsAreExact(model, await recurrentModel(new CpuDevice('float32'), {}, taps), random, 10);
    model.dispose();
    assert.equal(device.arena.inUse, 0);
  }
});

test('a prompt is computed once for its group, however few completions run at once', async () => {
  const requests = groupsOf(4, 5, (seed) => 2 + (seed % 4));
  const prefillWith = async (limits) =>
    (await generate(await recurrentModel(new CountingDevice(), limits), requests)).prefill;
  assert.equal(await prefillWith({}), 20 + 4 * 10);
  // The first prompt is computed before another forks from it, so the system prompt has no state until it is run again.
  for (const limits of [{ replies: 3 }, { replies: 1, keptTokens: 500 }])
    assert.equal(await prefillWith(limits), 2 * 20 + 4 * 10);
  assert.equal(await prefillWith({ cacheTokens: 16 }), 4 * 30);
});

test('a later call goes on from the nearest state, and leaves one where it forks', async () => {
  const model = await recurrentModel(new CountingDevice());
  const [{ tokens }] = (
    await generate(
      model,
      groupsOf(1, 1, () => 12),
    )
  ).replies;
  const prompt = promptOf(0);
  for (const [context, expected] of [
    [prompt, 0],
    [[...prompt, ...tokens, 8, 8], 2],
    // The prompt's last token, and five of the completion's, and then no more.
    [[...prompt, ...tokens.slice(0, 5), 8], 6],
    [[...prompt, ...tokens.slice(0, 5), 16], 0],
    [[...prompt, ...tokens.slice(0, 8), 8], 3],
    [prompt.slice(0, 8), 7],
  ])
    assert.equal((await generate(model, [{ context, maxTokens: 1, seed: 9 }])).prefill, expected);
});

test("after a decoder has run past a turn's end, an episode computes only that burst again", async () => {
  const [requests, steps] = [groupsOf(1, 3, () => 120), 4];
  const play = async (device) => {
    const [{ respond, ...rest }, counter] = [episodes(50), { turns: 0 }];
    const dialogue = { ...rest, respond: (...turn) => (counter.turns++, respond(...turn)) };
    const result = await generate(await recurrentModel(device), requests, { ...SAMPLING, dialogue });
    return { ...result, ...counter };
  };
  const [plain, burst] = [await play(new CountingDevice()), await play(withDecoder(new CountingDevice(), steps))];
  assert.deepEqual(burst.replies, plain.replies);
  assert.equal(plain.prefill, 30);
  // A burst that ends a turn is run once in full, and its accepted part once more.
  assert.ok(burst.turns > 15 && burst.prefill > 30 && burst.prefill <= 30 + steps * burst.turns, `${burst.prefill}`);
});

test("an episode whose first burst overran goes on, though its prompt's state went while it waited", async () => {
  const model = await recurrentModel(withDecoder(new CountingDevice(), 16), { replies: 2, keptTokens: 0 });
  const requests = groupsOf(5, 2, () => 24);
  await model.generate(
    groupsOf(1, 2, () => 200),
    SAMPLING,
  );
  let release;
  const [othersEnded, ended] = [new Promise((resolve) => (release = resolve)), []];
  const respond = async (request, { room }) => (request === 0 && room > 8 ? othersEnded.then(() => [8]) : null);
  const onFinish = (_, request) => ended.push(request) === requests.length - 1 && release();
  const replies = await model.generate(requests, {
    ...SAMPLING,
    inOrder: true,
    dialogue: { stops: [], respond },
    onFinish,
  });
  assert.ok(replies[0].given > 0);
  await assertExact(model, requests, replies);
});

test('generation that runs out of memory anywhere starts over, and gives the same', async () => {
  const [requests, options] = [groupsOf(2, 2, () => 20), { ...SAMPLING, dialogue: episodes(6) }];
  const run = async (prepare) => {
    const device = withDecoder(new ScarceDevice(), 4);
    const model = await recurrentModel(device);
    const [before, weights] = [device.allocations, device.bytes];
    prepare(device, weights);
    const replies = await model.generate(requests, options);
    model.dispose();
    assert.equal(device.bytes, 0);
    return {
      replies,
      failures: device.failures,
      allocations: device.allocations - before,
      peak: device.peak - weights,
    };
  };
  const free = await run(() => {});
  await assertExact(await recurrentModel(new CpuDevice('float32')), requests, free.replies);
  for (const prepare of [
    ...[1, 2, 3, free.allocations >> 1].map((at) => (device) => (device.failAt = device.allocations + at)),
    (device, weights) => (device.limit = weights + 0.55 * free.peak),
  ]) {
    const { replies, failures } = await run(prepare);
    assert.ok(failures > 0);
    assert.deepEqual(replies, free.replies);
  }
});

test('the plan counts states, and fewer completions run at once where they do not fit', async () => {
  const { config } = await recurrentSource(257);
  const demand = { prompts: 4, completionsPerPrompt: 4, promptTokens: 32, completionTokens: 16 };
  const plan = (budget, memory) => planMemory(config, { generations: [demand], frozenCopies: 0 }, { budget, memory });
  const stateBytes = 2 * 256 * 16 * 4;
  const { memory } = new CpuDevice('float32');
  const roomy = plan(1e9, memory);
  assert.ok(roomy.limits.sharedBytes > 35 * stateBytes);
  assert.throws(() => plan(roomy.expectedPeak - 33 * stateBytes - 2e5, memory), /needs at least/);

  for (const { limits } of [roomy, plan(roomy.expectedPeak - 24 * stateBytes, memory)]) {
    const device = new ScarceDevice({ gpu: false });
    const model = await recurrentModel(device, limits, 257);
    const [weights, logits] = [device.bytes, 4 * config.vocabulary * 16];
    for (const prompts of [1, 4, 4])
      await model.generate(
        groupsOf(prompts, 4, () => 16),
        FIXED,
      );
    const share = (device.peak - weights - logits) / limits.sharedBytes;
    assert.ok(share > 0.5 && share <= 1, `${share}`);
  }
});
