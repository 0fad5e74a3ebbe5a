// The KV cache between calls: what is computed again, and that the completions never show it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { loadAdapterBase } from '../../dist/policy/assembly.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { planMemory } from '../../dist/policy/memory.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { adapterFolder } from '../support/families.js';
import { ADAMW, LIMITS, linearObjective, quiet, sampleBatch, SMALL, smallModel } from '../support/models.js';
import { CountingDevice, ScarceDevice, withDecoder } from '../support/stand-ins.js';

const SAMPLING = { temperature: 1, topK: 0, topP: 1, ignoreStop: true };
const UPDATE = { temperature: 1, optimizer: { ...ADAMW, lr: 0.05 } };
const batch = sampleBatch().slice(0, 3);
const ask = (first, length = 40, maxTokens = 8) => ({
  context: range(length).map((at) => first + at),
  maxTokens,
  seed: 1,
});

/** The completions, and how many tokens were computed besides one for each sampled token. */
async function generate(model, requests, options) {
  const { device } = model.transformer;
  const before = device.tokens;
  const replies = await model.generate(requests, { ...SAMPLING, ...options });
  return { replies, prefill: device.tokens - before - sum(replies.map(({ tokens }) => tokens.length)) };
}

const prefillOf = async (model, ...requests) => (await generate(model, requests)).prefill;
const counted = (options) => smallModel({ device: new CountingDevice(), ...options });

test('a later call computes only what no earlier context or completion holds', async () => {
  const model = await counted();
  const first = ask(0, 21, 30);
  const { replies, prefill } = await generate(model, [first, { ...first, seed: 2 }]);
  assert.equal(prefill, 20);
  const after = (reply, kept, added) => [...first.context, ...replies[reply].tokens.slice(0, kept), ...added];
  for (const [context, expected] of [
    [first.context.slice(0, 7), 0],
    [[...first.context.slice(0, 18), 200, 201, 202], 2],
    [after(1, 13, []), 0],
    [after(0, 13, [256, 256]), 1],
    // A completion's last token was never fed back in.
    [after(1, 30, [256, 256]), 2],
    [after(1, 30, [256, 256]), 0],
  ]) {
    const requests = [{ context, maxTokens: 20, seed: 5 }];
    const fresh = await generate(await counted(), requests);
    assert.deepEqual(await generate(model, requests), { replies: fresh.replies, prefill: expected });
  }
});

test('a full cache gives up what was used longest ago', async () => {
  // Each request takes three pages and one.
  const model = await counted({ shape: { ...SMALL, layers: 4 }, limits: { cacheTokens: 12 * 16 } });
  assert.equal(await prefillOf(model, ask(0), ask(50), ask(100)), 3 * 39);
  assert.equal(await prefillOf(model, ask(0)), 0);
  assert.equal(await prefillOf(model, ask(150)), 39);
  assert.equal(await prefillOf(model, ask(100), ask(0)), 0);
  assert.equal(await prefillOf(model, ask(50)), 39);
});

test('random calls in caches of any size give the completions of a model that keeps nothing', async () => {
  const forgetful = await counted();
  for (const [cacheTokens, steps] of [[16], [150, 4], [400], [100_000, 16]]) {
    const device = steps ? withDecoder(new CountingDevice(), steps) : new CountingDevice();
    const model = await smallModel({ device, limits: { cacheTokens, replies: 4, microBatch: 20 } });
    const random = new Random('calls', cacheTokens);
    const paths = [[1]];
    for (const call of range(25)) {
      const requests = range(random.integer(1, 6)).map((at) => {
        const path = random.pick(paths.slice(-12));
        const added = range(random.pick([0, 0, 1, 18])).map(() => random.integer(0, 2));
        const context = [...path.slice(0, Math.min(70, path.length - random.integer(0, path.length >> 1))), ...added];
        return { context, maxTokens: random.integer(1, 20), seed: 10 * call + at };
      });
      const { replies } = await generate(model, requests, { topK: 3 });
      await forgetful.score(batch.slice(0, 1), { temperature: 1 });
      assert.deepEqual(replies, (await generate(forgetful, requests, { topK: 3 })).replies);
      paths.push(...replies.map(({ tokens }, at) => [...requests[at].context, ...tokens]));
    }
    model.dispose();
    assert.equal(device.arena.inUse, 0);
  }
});

test('every change to the weights empties the cache', async () => {
  const changes = {
    update: async (model, read) => (await model.update(batch, linearObjective(), UPDATE), read()),
    blend: async (model, read, other) => (await model.blend(other, 0.5), read()),
    afterStep: async (model, read) => [
      await model.afterStep(batch, linearObjective(), { temperature: 1, lr: 0.05 }, read),
      await read(),
    ],
  };
  const limits = { sharedBytes: Infinity };
  const untouched = await generate(await counted(), [ask(0)]);
  for (const [name, change] of Object.entries(changes)) {
    const results = [];
    for (const warm of [true, false]) {
      const device = new CountingDevice();
      const [model, other] = [await smallModel({ device, limits }), await smallModel({ device, limits })];
      await other.update(batch, linearObjective(), UPDATE);
      if (warm) await generate(model, [ask(0)]);
      results.push([await change(model, () => generate(model, [ask(0)]), other)].flat());
    }
    assert.deepEqual(results[0], results[1], name);
    assert.notDeepEqual(results[0][0].replies, untouched.replies, name);
    if (name === 'afterStep') assert.deepEqual(results[0][1], untouched);
  }
});

test('adapters over one base do not share keys and values', async () => {
  const source = await openModelSource({ source: await adapterFolder('llama-biased'), chat: true }, 1, quiet);
  const results = [];
  for (const warm of [true, false]) {
    const device = new CountingDevice();
    const options = {
      lora: source.adapter.settings,
      sharedBase: await loadAdapterBase(source, source.adapter.settings, device),
    };
    const load = () => LocalModel.load(source, device, { ...LIMITS, sharedBytes: Infinity }, options);
    const [policy, reference] = [await load(), await load()];
    await policy.update(batch, linearObjective(), UPDATE);
    if (warm) results.push(await generate(reference, [ask(0, 20)]));
    results.push(await generate(policy, [ask(0, 20)]));
  }
  assert.deepEqual(results[1], results[2]);
  assert.notDeepEqual(results[0], results[1]);
});

test('a call that is interrupted or fails leaves nothing behind', async () => {
  const requests = [ask(0, 40, 2), ask(0, 50, 9), ask(100)];
  const limits = { replies: 2 };
  const expected = await generate(await counted({ limits }), requests);
  const controller = new AbortController();
  for (const options of [
    { signal: controller.signal, onFinish: () => controller.abort() },
    { onFinish: () => assert.fail('Interrupted by the caller') },
    { dialogue: { stops: [], turnTokens: 3, respond: () => Promise.reject(new Error('Interrupted by a tool')) } },
  ]) {
    const model = await counted({ limits });
    const { arena } = model.transformer.device;
    const weights = arena.inUse;
    await assert.rejects(generate(model, requests, options), /Interrupted/);
    assert.equal(arena.inUse, weights);
    assert.deepEqual(await generate(model, requests), expected);
  }
});

test("another model's work leaves the cache alone only if both fit in the plan", async () => {
  for (const [sharedBytes, expected] of [
    [1e9, 0],
    [50_000, 39],
  ]) {
    const device = new CountingDevice();
    const [policy, judge] = await Promise.all([0, 1].map(() => smallModel({ device, limits: { sharedBytes } })));
    await prefillOf(policy, ask(0));
    for (const work of [() => judge.score(batch, { temperature: 1 }), () => prefillOf(judge, ask(100))]) {
      await work();
      assert.equal(await prefillOf(policy, ask(0)), expected);
    }
    await judge.measureGradient(batch, linearObjective(), { temperature: 1 });
    assert.equal(await prefillOf(policy, ask(0)), 39);
  }
});

test('over many calls by two models, memory stays within the plan', async () => {
  const device = new ScarceDevice({ gpu: false });
  const { config } = await openModelSource({ shape: SMALL, chat: true }, 1, quiet);
  const demand = { prompts: 2, completionsPerPrompt: 3, promptTokens: 32, completionTokens: 32 };
  const work = { training: demand, generations: [demand], frozenCopies: 1, rounds: true };
  const { limits } = planMemory(config, work, { budget: 4e9, memory: device.memory });
  const [policy, other] = [await smallModel({ device, limits }), await smallModel({ device, limits })];
  await policy.update(batch, linearObjective(), UPDATE);
  const weights = device.bytes;
  let mostKept = 0;
  for (const call of range(24)) {
    const requests = range(6).map((at) => ({ ...ask(2 * call + (at % 2), 32, 32), seed: at }));
    const { replies } = await generate(call % 12 === 11 ? other : policy, requests);
    mostKept = Math.max(mostKept, device.bytes - weights);
    const sequences = replies.map(({ tokens }, at) => ({ context: requests[at].context, tokens }));
    if (call % 12 === 10) await other.score(sequences, { temperature: 1 });
    if (call === 23) await policy.update(sequences, linearObjective(), UPDATE);
  }
  const logits = 4 * config.vocabulary * 6 * 32;
  assert.ok(mostKept > limits.sharedBytes / 2, 'the cache uses the room');
  assert.ok(device.peak - weights <= limits.sharedBytes + logits, `${device.peak - weights} of ${limits.sharedBytes}`);
});
