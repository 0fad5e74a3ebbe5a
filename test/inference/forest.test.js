import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { buildMicroBatch, splitBatch } from '../../dist/inference/micro-batches.js';
import { range } from '../../dist/util/collections.js';
import { relativeError, ROUNDING } from '../support/numbers.js';
import { ADAMW, gradientsOf, linearObjective, sampleBatch, smallModel, tensorsOf } from '../support/models.js';

const batch = sampleBatch();
const SAMPLING = { temperature: 0.7, topK: 0, topP: 1 };

function assertSameGradients(actual, expected, tolerance) {
  for (const [name, values] of expected) {
    const error = relativeError(actual.get(name), values);
    assert.ok(error <= tolerance, `${name} differs by ${error}, over ${tolerance}`);
  }
}

for (const precision of ['float32', 'mixed']) {
  // A gradient passes through about 25 rounded products here, each with two operands, whose errors add at random.
  const arithmetic = new CpuDevice(precision).description.split(' ').at(-1);
  const rounding = Math.sqrt(2 * 25) * Math.max(ROUNDING[arithmetic], 8 * ROUNDING.float32);

  test(`${precision}: a forest gives the log-probabilities and gradients of its sequences run one by one`, async () => {
    const [together, apart] = [await smallModel({ precision }), await smallModel({ precision })];
    const singly = [];
    let tokensApart = 0;
    for (const [index, sequence] of batch.entries()) {
      singly.push(...(await apart.score([sequence], SAMPLING)));
      const objective = linearObjective(() => index);
      tokensApart += (await apart.accumulateGradients([sequence], objective, { temperature: 0.8 })).tokens;
    }
    assert.deepEqual(await together.score(batch, SAMPLING), singly);
    assert.ok(
      (await together.accumulateGradients(batch, linearObjective(), { temperature: 0.8 })).tokens < tokensApart / 2,
    );
    assertSameGradients(await tensorsOf(together, 'gradient'), await tensorsOf(apart, 'gradient'), rounding);
  });

  test(`${precision}: the micro-batch size changes the gradient only by rounding, and recomputation not at all`, async () => {
    const whole = await gradientsOf(await smallModel({ precision }), batch);
    for (const microBatch of [1, 45, 100]) {
      const limits = { microBatch, largestMicroBatch: microBatch };
      assert.ok(splitBatch(batch, limits).length > 1);
      assertSameGradients(await gradientsOf(await smallModel({ precision, limits }), batch), whole, rounding);
    }
    assertSameGradients(
      await gradientsOf(await smallModel({ precision, limits: { recompute: true } }), batch),
      whole,
      0,
    );
  });

  test(`${precision}: the trainer finds the sampler's log-probabilities and entropies, bit for bit`, async () => {
    const model = await smallModel({ precision });
    const requests = batch.map(({ context }, seed) => ({ context, maxTokens: 5 + 3 * seed, seed }));
    for (const sampling of [SAMPLING, { temperature: 1.3, topK: 20, topP: 0.9 }]) {
      const replies = await model.generate(requests, sampling);
      const scored = await model.score(
        replies.map(({ tokens }, index) => ({ context: requests[index].context, tokens })),
        sampling,
      );
      assert.deepEqual(
        scored.map(({ logProbs, entropies }) => [[...logProbs], [...entropies]]),
        replies.map(({ logProbs, entropies }) => [logProbs, entropies]),
      );
    }
  });
}

test('a completion depends on its own seed, not on its batch-mates or on how the batch is refilled', async () => {
  const requests = range(30).map((seed) => ({
    context: batch[seed % batch.length].context,
    maxTokens: 1 + ((7 * seed) % 40),
    seed,
  }));
  const roomy = await (await smallModel({ precision: 'mixed' })).generate(requests, SAMPLING);
  for (const limits of [{ replies: 1 }, { replies: 4, microBatch: 8 }, { cacheTokens: 150 }]) {
    assert.deepEqual(await (await smallModel({ precision: 'mixed', limits })).generate(requests, SAMPLING), roomy);
  }
  assert.notDeepEqual(roomy[1].tokens.slice(0, 8), roomy[2].tokens.slice(0, 8));
});

test('any stop id ends a completion, which then leaves the batch; a prompt is computed once for its group', async (t) => {
  const stopIds = range(40);
  const model = await smallModel({ stopIds });
  const embed = t.mock.method(model.transformer.device, 'embed');
  const { context } = batch[0];
  const replies = await model.generate(
    range(16).map((seed) => ({ context, maxTokens: 8, seed })),
    SAMPLING,
  );

  for (const { tokens, finish } of replies) {
    const stop = tokens.findIndex((id) => stopIds.includes(id));
    assert.deepEqual([finish, tokens.length], stop < 0 ? ['length', 8] : ['stop', stop + 1]);
  }
  assert.equal(new Set(replies.map(({ finish }) => finish)).size, 2);
  const computed = embed.mock.calls.reduce((total, call) => total + call.arguments[1].length, 0);
  assert.equal(computed, context.length - 1 + replies.flatMap(({ tokens }) => tokens).length);
});

test('greedy generation picks the most likely token', async () => {
  const model = await smallModel();
  const { context } = batch[0];
  const [{ tokens }] = await model.generate([{ context, maxTokens: 1, seed: 5 }], { ...SAMPLING, temperature: 0 });
  const all = (
    await model.score(
      range(257).map((id) => ({ context, tokens: [id] })),
      SAMPLING,
    )
  ).map(({ logProbs }) => logProbs[0]);
  assert.deepEqual(tokens, [all.indexOf(Math.max(...all))]);
});

test('a non-finite loss or gradient is never applied, and leaves nothing behind', async () => {
  const [model, untouched] = [await smallModel({ precision: 'mixed' }), await smallModel({ precision: 'mixed' })];
  const options = { temperature: 1, optimizer: ADAMW };
  const poisons = [
    (slice, outputs, gradients) => gradients.logProbs.fill(NaN, 0, 1).length,
    (slice, outputs, gradients) => gradients.logProbs.fill(3e38).length,
    (...slice) => linearObjective()(...slice) + Infinity,
  ];
  for (const objective of poisons) assert.equal((await model.update(batch, objective, options)).applied, false);
  for (const each of [model, untouched])
    assert.equal((await each.update(batch, linearObjective(), options)).applied, true);
  assert.equal(await model.weightsSha256(), await untouched.weightsSha256());
});

test('generating, scoring and updating give back all the memory they take', async () => {
  for (const recompute of [false, true]) {
    const model = await smallModel({ limits: { recompute, microBatch: 60 } });
    const { arena } = model.transformer.device;
    const work = async () => {
      await model.generate([{ context: [1, 2], maxTokens: 20, seed: 1 }], SAMPLING);
      await model.score(batch, SAMPLING);
      await model.update(batch, linearObjective(), { temperature: 1, optimizer: ADAMW });
      return arena.inUse;
    };
    assert.equal(await work(), await work());
    model.dispose();
    assert.equal(arena.inUse, 0);
  }
});

test('micro-batches hold every scored token once, on the right path, within their limit', () => {
  const ids = (minLength) => fc.array(fc.integer({ min: 0, max: 2 }), { minLength, maxLength: 8 });
  const batches = fc.array(fc.record({ context: ids(1), tokens: ids(0) }), { maxLength: 12 });
  const property = fc.property(batches, fc.integer({ min: 1, max: 40 }), (sequences, limit) => {
    const seen = [];
    for (const members of splitBatch(sequences, { microBatch: Math.ceil(limit / 2), largestMicroBatch: limit })) {
      const { ids: inputs, layout, rows, targets, owners } = buildMicroBatch(sequences, members);
      assert.ok(inputs.length <= limit || members.length === 1);
      // Depth first, so a token's ancestor at a position is the latest token before it that has that position.
      const pathTo = (row) =>
        range(layout.positions[row] + 1).map((position) => inputs[layout.positions.lastIndexOf(position, row)]);
      rows.forEach((row, index) => {
        for (let at = targets.offsets[index]; at < targets.offsets[index + 1]; at++) {
          const { context, tokens } = sequences[owners.sequence[at]];
          assert.deepEqual([...pathTo(row), targets.ids[at]], [...context, ...tokens.slice(0, owners.token[at] + 1)]);
          seen.push(`${owners.sequence[at]}:${owners.token[at]}`);
        }
      });
    }
    assert.deepEqual(
      seen.sort(),
      sequences.flatMap(({ tokens }, sequence) => tokens.map((_, token) => `${sequence}:${token}`)).sort(),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a long prompt stays with its whole group unless memory forbids it', () => {
  const groups = range(2).flatMap((group) =>
    range(16).map((sample) => ({ context: Array(512).fill(group), tokens: Array(64).fill(sample) })),
  );
  const sizes = (largestMicroBatch) =>
    splitBatch(groups, { microBatch: 1024, largestMicroBatch }).map(({ length }) => length);
  assert.deepEqual(
    [sizes(10_000), sizes(1100)],
    [
      [16, 16],
      [8, 8, 8, 8],
    ],
  );
});
