// Probes and trees on the token forest: what they compute, and how often.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labTask } from '../../dist/lab/chains/task.js';
import { scoreAnswers } from '../../dist/parts/shared/rewards/forced-answer.js';
import { rollOut } from '../../dist/train/rl/roll-out.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { partOf } from '../parts/parts.js';
import { smallModel } from '../support/models.js';

/** The forest tokens that `work` runs through the model without a gradient. */
async function countTokens(t, model, work) {
  const { mock } = t.mock.method(model.transformer, 'infer');
  const result = await work();
  const tokens = sum(mock.calls.map(({ arguments: [batch] }) => batch.ids.length));
  mock.restore();
  return { result, tokens };
}

test('forced answers compute their rollout once, and read what a pass of their own would', async (t) => {
  const model = await smallModel();
  const rollout = { context: [1, 2, 3], tokens: range(64).map((at) => 10 + at) };
  const answers = range(8).map((step) => ({ kept: 8 * step + 8, cue: [100, 101], answer: [110, 111, 112] }));
  const { result, tokens } = await countTokens(t, model, () =>
    scoreAnswers(model, [{ rollout, answers }], { temperature: 1 }),
  );
  assert.equal(tokens, 3 + 64 + 8 * 4);
  for (const [at, { kept, cue, answer }] of answers.entries()) {
    const context = [...rollout.context, ...rollout.tokens.slice(0, kept), ...cue];
    assert.deepEqual(result[0][at], [
      ...(await model.score([{ context, tokens: answer }], { temperature: 1 }))[0].logProbs,
    ]);
  }
});

async function grow(model, rounds = 1) {
  const tree = await partOf('rollout', { type: 'tree', forks: 2, branches: 3, rounds });
  const prompt = { problem: { prompt: 'Q?' }, context: [1, 2, 3], group: 0 };
  const settings = { group: 1, max_tokens: 40, temperature: 1, top_k: 0, top_p: 1, ignore_stop: true };
  return rollOut([prompt], [tree], 1, {
    step: 1,
    rollout: settings,
    task: labTask(),
    model: async () => model,
    log() {},
  });
}

test('a tree forks before its least likely tokens, and its trunk is computed once', async (t) => {
  const model = await smallModel();
  const { result, tokens } = await countTokens(t, model, () => grow(model));
  const [root, ...branches] = result;
  const forks = range(40)
    .slice(1)
    .sort((a, b) => root.logProbs[a] - root.logProbs[b])
    .slice(0, 2);
  const starts = branches.map(({ sampledBy, sample }) => sampledBy.indexOf(sample));
  assert.deepEqual(
    starts,
    forks.flatMap((at) => [at, at, at]),
  );
  branches.forEach(({ tokens }, at) => assert.deepEqual(tokens.slice(0, starts[at]), root.tokens.slice(0, starts[at])));
  // Each sampled token costs one row, and so does the prompt but for its last token.
  const sampled = 40 + sum(starts.map((start) => 40 - start));
  assert.equal(tokens, sampled + 2);
});

test("a tree's later rounds compute nothing but the tokens that they sample", async (t) => {
  const model = await smallModel();
  const { result, tokens } = await countTokens(t, model, () => grow(model, 3));
  assert.equal(result.length, 1 + 3 * 6);
  assert.equal(tokens, model.generated.tokens + 2);
});

test('a tree with more leaves than the cache holds comes out the same', async () => {
  const cramped = await smallModel({ limits: { cacheTokens: 48, replies: 2, microBatch: 16 } });
  assert.deepEqual(await grow(cramped), await grow(await smallModel()));
});
