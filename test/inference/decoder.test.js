// Bursts on a decoder give exactly what stepping gives.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { range } from '../../dist/util/collections.js';
import { familyFolder } from '../support/families.js';
import { LIMITS, quiet, sampleBatch, smallModel } from '../support/models.js';
import { withDecoder } from '../support/stand-ins.js';

const SAMPLING = { temperature: 0.9, topK: 0, topP: 1 };
const stopIds = range(12);
const requests = sampleBatch().map(({ context }, seed) => ({ context, maxTokens: 1 + ((seed * 11) % 50), seed }));

/** Runs `exercise` without a decoder and with each of these, and returns the last one's device. */
async function assertAlike(exercise, options = {}, load = (device) => smallModel({ stopIds, ...options, device })) {
  const expected = await exercise(await load(new CpuDevice('float32')));
  let device;
  for (const steps of [1, 5, 16]) {
    const model = await load((device = withDecoder(new CpuDevice('float32'), steps)));
    assert.deepEqual(await exercise(model), expected);
    model.dispose();
    assert.ok(device.decoders.bursts > 0);
    assert.deepEqual([device.decoders.held, device.arena.inUse], [0, 0]);
  }
  return { expected, ...device.decoders };
}

test('completions, and the order in which they finish, are those of stepping', async () => {
  for (const sampling of [SAMPLING, { temperature: 0, topK: 0, topP: 1 }, { temperature: 1.3, topK: 90, topP: 0.9 }]) {
    const { expected, made, bursts } = await assertAlike(async (model) => {
      const finished = [];
      const onFinish = (generation, request) => finished.push([request, structuredClone(generation)]);
      return { replies: await model.generate(requests, { ...sampling, onFinish }), finished };
    });
    if (sampling === SAMPLING) assert.equal(new Set(expected.replies.map(({ finish }) => finish)).size, 2);
    assert.ok(made === 1 && bursts <= 3);
  }
});

test('so they are when requests wait for a place, or for pages', async () => {
  for (const limits of [{ replies: 3 }, { cacheTokens: 160, microBatch: 8 }])
    await assertAlike((model) => model.generate(requests, SAMPLING), { limits });
});

test('a dialogue sees the same turns, and goes on from the token that ended each', async () => {
  const { expected } = await assertAlike(async (model) => {
    const turns = requests.map(() => []);
    const respond = async (request, turn) => {
      turns[request].push(turn);
      return turn.room > 6 ? range(request % 4).map((at) => 50 + at) : null;
    };
    const dialogue = { stops: [...'aeiou'], turnTokens: 9, respond };
    const episodes = requests.map((request) => ({ ...request, maxTokens: 45 }));
    return { replies: await model.generate(episodes, { ...SAMPLING, dialogue }), turns };
  });
  const lengths = expected.turns.flat().map(({ tokens }) => tokens.length);
  assert.ok(lengths.includes(9) && lengths.includes(3));
});

test('what a burst computed past a stop is not in the cache', async () => {
  await assertAlike(async (model) => {
    const first = await model.generate(requests, SAMPLING);
    const further = requests.map(({ context, seed }, at) => ({
      context: [...context, ...first[at].tokens, 7, 8],
      maxTokens: 6,
      seed,
    }));
    return model.generate(further, SAMPLING);
  });
});

test('with learned positions, a completion is refused only if it runs past them', async () => {
  const source = await openModelSource({ source: familyFolder('gpt2'), chat: true }, 1, quiet);
  const { contextLength } = source.config;
  const request = { context: range(contextLength - 9).map((at) => at % 200), maxTokens: 40, seed: 1 };
  const episode = (turnTokens) => ({
    ...SAMPLING,
    ignoreStop: true,
    dialogue: { stops: [], turnTokens, respond: async () => null },
  });
  await assertAlike(
    async (model) => {
      await assert.rejects(model.generate([request], episode(11)), /does not fit this model's \d+ positions/);
      return model.generate([request], episode(10));
    },
    {},
    (device) => LocalModel.load(source, device, LIMITS),
  );
});
