// Running out of memory changes how work is cut up, and nothing else.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OutOfMemory } from '../../dist/device/out-of-memory.js';
import { javascriptDevice } from '../../dist/device/tfjs/load.js';
import { range } from '../../dist/util/collections.js';
import { assertClose, relativeError } from '../support/numbers.js';
import { coefficients, linearObjective, sampleBatch, SMALL, smallModel, tensorsOf } from '../support/models.js';
import { ScarceDevice, withDecoder } from '../support/stand-ins.js';

const TINY = { ...SMALL, width: 16, heads: 2, kv_heads: 1, mlp: 24 };
const SAMPLING = { temperature: 0.9, topK: 0, topP: 1 };
const READOUT = { temperature: 0.8, alternatives: 2, hidden: true };
const batch = sampleBatch();
const requests = batch.map(({ context }, seed) => ({ context, maxTokens: 12 + seed, seed }));

async function scarceModel({ device = new ScarceDevice(), limits, shape = TINY } = {}) {
  const shrunk = [];
  const options = { values: 2, onShrink: (changes) => shrunk.push(changes) };
  limits = { microBatch: 128, headElements: 20 * 260, ...limits };
  const model = await smallModel({ shape, device, limits, options, stopIds: range(10) });
  // Gradients and moments last, and no split makes them smaller.
  await model.measureGradient([], linearObjective(), READOUT);
  return { model, device, shrunk };
}

/** Differentiates every output, and checks that the objective met each token once. */
async function train(model, sequences = batch) {
  const visits = sequences.map(({ tokens }) => tokens.map(() => 0));
  const objective = (slice, outputs, gradients) => {
    slice.sequence.forEach((sequence, at) => {
      visits[sequence][slice.token[at]]++;
      for (const key of ['alternativeLogProbs', 'hidden', 'values']) {
        const width = outputs[key].length / slice.token.length;
        for (const cell of range(width).map((column) => at * width + column))
          gradients[key][cell] += coefficients(sequence, slice.token[at])[0] * Math.cos(outputs[key][cell]);
      }
    });
    return linearObjective()(slice, outputs, gradients);
  };
  const { loss } = await model.accumulateGradients(sequences, objective, READOUT);
  assert.deepEqual(new Set(visits.flat()), new Set([1]));
  const gradient = [...(await tensorsOf(model, 'gradient')).values()].flatMap((values) => [...values]);
  model.zeroGradients();
  return { loss, gradient };
}

function assertSameStep(found, expected) {
  assertClose(found.loss, expected.loss, 1e-4);
  assert.ok(relativeError(found.gradient, expected.gradient) < 1e-5);
}

async function converse(model) {
  const [turns, finished] = [requests.map(() => []), []];
  const respond = async (request, turn) => {
    turns[request].push(turn);
    // Some answers come a few steps late.
    for (let wait = request % 3; wait > 0; wait--) await new Promise(setImmediate);
    return turn.room > 4 ? [60, 61] : null;
  };
  const options = { dialogue: { stops: [], turnTokens: 5, respond }, onFinish: (_, at) => finished.push(at) };
  return { replies: await model.generate(requests, { ...SAMPLING, ...options }), turns, finished: finished.sort() };
}

const WORK = {
  training: [train, assertSameStep],
  scoring: [(model) => model.score(batch, READOUT), assert.deepEqual],
  'reading layers': [(model) => model.layerLogits(batch), assert.deepEqual],
  generation: [(model) => model.generate(requests, SAMPLING), assert.deepEqual],
  'a dialogue on a decoder': [converse, assert.deepEqual, () => withDecoder(new ScarceDevice(), 4)],
};

for (const [name, [work, assertSame, open = () => new ScarceDevice()]] of Object.entries(WORK)) {
  test(`${name} gives the same result whichever allocation fails, and leaks nothing`, async () => {
    const plenty = await scarceModel({ device: open() });
    const before = plenty.device.allocations;
    const expected = await work(plenty.model);
    const count = plenty.device.allocations - before;
    for (const nth of new Set([1, 2, 3, ...range(41).map((at) => Math.ceil((count * (at + 1)) / 41))])) {
      const { model, device } = await scarceModel({ device: open() });
      device.failAt = device.allocations + nth;
      assertSame(await work(model), expected);
      model.dispose();
      assert.deepEqual([device.failures, device.bytes, device.decoders?.held ?? 0], [1, 0, 0], `allocation ${nth}`);
    }
  });

  test(`${name} goes on in less and less memory, and keeps the limits that worked`, async () => {
    const plenty = await scarceModel({ device: open() });
    const weights = plenty.device.bytes;
    const expected = await work(plenty.model);
    let successes = 0;
    for (let room = 0.8 * (plenty.device.peak - weights); ; room *= 0.7, successes++) {
      const { model, device, shrunk } = await scarceModel({ device: open() });
      device.limit = weights + room;
      const result = await work(model).catch((error) => error);
      if (result instanceof Error) {
        assert.ok(result instanceof OutOfMemory, result.stack);
        assert.match(result.message, /too little free memory even for .* at a time/);
        assert.deepEqual([device.bytes, shrunk], [weights, []]);
        device.limit = Infinity;
        assertSame(await work(model), expected);
        break;
      }
      assertSame(result, expected);
      assert.equal(shrunk.length, 1);
      const { failures } = device;
      assertSame(await work(model), expected);
      if (work === train) assert.equal(device.failures, failures);
    }
    assert.ok(successes > 0);
  });
}

test('the micro-batch shrinks first, then the chunk of the head, and then activations are recomputed', async () => {
  const sequences = range(4).map((first) => ({ context: [first], tokens: range(100) }));
  const options = { shape: { ...TINY, layers: 6 }, limits: { microBatch: 400, headElements: 1e6 } };
  const plenty = await scarceModel(options);
  const weights = plenty.device.bytes;
  const expected = await train(plenty.model, sequences);
  const order = new Set();
  for (let room = 0.9 * (plenty.device.peak - weights); !order.has('recompute'); room *= 0.9) {
    const { model, device, shrunk } = await scarceModel(options);
    device.limit = weights + room;
    assertSameStep(await train(model, sequences), expected);
    for (const key of Object.keys(shrunk[0])) order.add(key);
  }
  assert.deepEqual([...order], ['microBatch', 'largestMicroBatch', 'headElements', 'recompute']);
});

test('a lasting cache goes before any batch is cut', async () => {
  const device = new ScarceDevice();
  const limits = { sharedBytes: Infinity };
  const [policy, judge] = [await scarceModel({ device, limits }), await scarceModel({ device, limits })];
  const expected = await judge.model.score(batch, READOUT);
  device.limit = device.peak;
  const weights = device.bytes;
  await policy.model.generate(requests.slice(0, 2), SAMPLING);
  assert.ok(device.bytes > weights);
  assert.deepEqual(await judge.model.score(batch, READOUT), expected);
  assert.deepEqual([device.bytes, judge.shrunk], [weights, [{ keptTokens: 0, sharedBytes: 0 }]]);
});

test("a GPU's head runs one chunk ahead of the objective, and a processor's does not", async (t) => {
  const results = [];
  for (const gpu of [true, false]) {
    const { model, device } = await scarceModel({ device: new ScarceDevice({ gpu }), limits: { microBatch: 1024 } });
    const { mock } = t.mock.method(device, 'head');
    const started = [];
    const objective = (...slice) => (started.push(mock.callCount()), linearObjective()(...slice));
    const { gradNorm } = await model.measureGradient(batch, objective, { temperature: 1 });
    assert.ok(started.length > 3);
    assert.deepEqual(
      started,
      started.map((_, at) => Math.min(started.length, at + 1 + gpu)),
    );
    results.push(gradNorm);
  }
  assert.equal(...results);
});

test('TensorFlow frees what a failed pass held, and goes on', async (t) => {
  const device = await javascriptDevice();
  const { ops } = device;
  const { binding } = ops;
  const { executeOp } = binding;
  let [operations, failAt] = [0, Infinity];
  t.mock.method(binding, 'executeOp', (...call) => {
    if (++operations === failAt) throw new Error('Invalid TF_Status: 8\nMessage: OOM when allocating tensor');
    return executeOp.apply(binding, call);
  });
  const few = batch.slice(0, 2);
  const attempt = async (nth) => {
    const before = ops.tensorCount;
    const { model } = await scarceModel({ device, shape: { ...TINY, layers: 1 } });
    [operations, failAt] = [0, nth];
    const [{ tokens }] = await model.generate([{ ...requests[0], maxTokens: 2 }], SAMPLING);
    // The passes end where the gradient's norm is taken.
    let count;
    t.mock.method(device, 'gradientNorm', async () => (count = operations), { times: 1 });
    const step = await train(model, few);
    model.dispose();
    assert.equal(ops.tensorCount, before, `operation ${nth}`);
    return { tokens, step, count };
  };
  const expected = await attempt(Infinity);
  for (const nth of range(25).map((at) => 1 + Math.floor((expected.count * at) / 25))) {
    const { tokens, step, count } = await attempt(nth);
    assert.ok(count > nth);
    assert.deepEqual(tokens, expected.tokens);
    assertSameStep(step, expected.step);
  }
});
