// The losses and formulas of scorers on given scores: worked examples, and finite differences.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { againstBaseline } from '../../dist/parts/shared/scorer/baseline.js';
import { trainOnRollouts } from '../../dist/parts/shared/scorer/co-training.js';
import { combineMembers } from '../../dist/parts/shared/scorer/ensemble.js';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { assertDifferentiates, evaluate, partOf } from './parts.js';
import { assertClose } from '../support/numbers.js';

const cardOf = ({ heads = ['score'], members = 1 }) => ({ kind: 'reward-model', heads, members });

/** A model that gives each text the outputs that `scores` lists for it. */
const modelOf = (scores, members = 1) => ({
  scorer: cardOf({ members }),
  tokenizer: byteTokenizer,
  contextLength: 99,
  score: async (all) =>
    all.map(({ tokens }) => ({
      values: Float32Array.from(tokens.flatMap(() => scores[byteTokenizer.decode(tokens)])),
    })),
});

/** `scores` is [reply][output], and neighbours are paired. A reply is named by its index. */
async function prepared(spec, scores, { lengths, logProbs, columns = [], labels, models = {}, ...card } = {}) {
  const part = await partOf('loss', { ...spec });
  const examples = scores.map((_, at) => {
    const tokens = range((lengths?.[at] ?? 1) + 1);
    const problem = { id: `${at >> 1}`, prompt: '?', columns: columns[at >> 1] ?? {} };
    return {
      tokens,
      places: [tokens.length - 1],
      group: at >> 1,
      problem,
      text: `${at}`,
      labels: labels && [labels[at]],
    };
  });
  const problems = examples.map(({ problem }) => problem);
  part.preflight({ scorerOf: () => cardOf(card), compares: !labels, problems, task: {} });
  const outputs = examples.map(({ tokens }, at) => ({
    logProbs: Float64Array.from(tokens, (token) => (token === 0 ? (logProbs?.[at] ?? 0) : 0)),
    values: Float64Array.from(tokens.flatMap(() => scores[at])),
  }));
  const termAt = (current) => part.prepare(examples, { current, update: {}, model: async (name) => models[name] });
  return { termAt, outputs };
}

async function lossOf(...given) {
  const { termAt, outputs } = await prepared(...given);
  return evaluate(await termAt(outputs), outputs).value;
}

const pairs = { type: 'bradley-terry' };
const AHEAD_BY_1 = [[1], [0]];

test('secrets-of-rlhf-2: smoothing, margins, strengths and swaps', async () => {
  assertClose(await lossOf(pairs, AHEAD_BY_1), 0.3133, 1e-4);
  assertClose(await lossOf({ ...pairs, label_smoothing: 0.1 }, AHEAD_BY_1), 0.4133, 1e-4);
  assertClose(await lossOf({ ...pairs, margin: 0.5 }, AHEAD_BY_1), 0.4741, 1e-4);
  // The members' gaps are 1, 2 and 3, so the margin is 2.
  const teacher = modelOf({ 0: [1, 2, 3], 1: [0, 0, 0] }, 3);
  const taught = { ...pairs, teacher: 'teacher', strength_margin: 1 };
  assertClose(await lossOf(taught, [[3], [0]], { models: { teacher } }), 0.3133, 1e-4);
  // Of the strengths -3, -1, 1 and 2, only the lowest quarter is swapped, and its margin becomes 3.
  const doubter = modelOf(Object.fromEntries([-3, 0, -1, 0, 1, 0, 2, 0].map((score, at) => [at, [score]])));
  const softplus = (x) => Math.log(1 + Math.exp(x));
  const loss = await lossOf(
    { ...taught, flip: 0.25 },
    range(4).flatMap(() => AHEAD_BY_1),
    { models: { teacher: doubter } },
  );
  assertClose(loss, (softplus(1 + 3) + softplus(-1 - 1) + softplus(-1 + 1) + softplus(-1 + 2)) / 4, 1e-9);
});

test('reward-based-scaling: a shift of every score changes only the squares', async () => {
  const shifted = (by) => [2, 0, 1, 0].map((score) => [score + by]);
  assertClose(await lossOf({ ...pairs, shrink: 0.01 }, shifted(0)), 0.2451, 1e-4);
  assertClose(await lossOf(pairs, shifted(5)), 0.2201, 1e-4);
});

test('grm: 0.99 of the ranking and 0.01 of the likelihood', async () => {
  const likelihood = await lossOf({ type: 'reply-likelihood', weight: 0.01 }, AHEAD_BY_1, { logProbs: [-20, -5] });
  assertClose((await lossOf({ ...pairs, weight: 0.99 }, AHEAD_BY_1)) + likelihood, 0.3314, 1e-4);
});

test('odin: correlations of 0 and 0.866', async () => {
  const scores = [1, 0, 1].map((score, at) => [score, [2, 2, 4][at]]);
  const setting = { heads: ['score', 'length'], lengths: [10, 20, 30] };
  assertClose(await lossOf({ type: 'length-correlation' }, scores, setting), 0.134, 1e-3);
});

test('a column ranks a head by its sign, and each member has its own share', async () => {
  const columns = [{ safer: -1 }, { safer: 0 }];
  const spec = { ...pairs, heads: ['safe'], column: 'safer' };
  const scores = [
    [9, 0],
    [0, 1],
    [9, 9],
    [0, 0],
  ];
  assertClose(await lossOf(spec, scores, { heads: ['score', 'safe'], columns }), 0.3133, 1e-4);
  const { termAt, outputs } = await prepared(
    { ...pairs, share: 0.5 },
    range(200).map(() => [0, 0]),
    { members: 2 },
  );
  const { gradients } = evaluate(await termAt(outputs), outputs);
  const both = gradients.filter(({ values }) => values.at(-1) !== 0 && values.at(-2) !== 0).length / 200;
  assertClose(both, 0.25, 0.12);
});

test('every loss has the gradient that finite differences give', async () => {
  const random = new Random('scores');
  const scores = range(6).map(() => range(4).map(() => random.normal()));
  const teacher = modelOf(Object.fromEntries(range(6).map((at) => [at, [random.normal()]])));
  const reference = {
    score: async (all) => all.map(({ tokens }) => ({ logProbs: Float32Array.from(tokens, () => -1) })),
  };
  const common = {
    heads: ['score', 'spread'],
    members: 2,
    lengths: [1, 3, 2, 1, 3, 1],
    models: { teacher, reference },
  };
  const labels = [0, 1, 0.3, null, 1, 0];
  for (const [spec, own, key = 'values'] of [
    [{ ...pairs, heads: common.heads, label_smoothing: 0.1, center: 0.2, shrink: 0.3, share: 0.7, weight: 2 }],
    [{ ...pairs, teacher: 'teacher', strength_margin: 1 }],
    [{ type: 'length-correlation', head: 'spread', of_sum: true, weight: 2 }],
    [{ type: 'gaussian-score', teacher: 'teacher', share: 0.7 }],
    [{ type: 'score-label', wrong_weight: 0.5, share: 0.7 }, { labels }],
    [{ type: 'score-label', objective: 'squared', head: 'spread' }, { labels }],
    ...['sigmoid', 'sft', 'pair', 'dpo'].map((objective) => [
      { type: 'reply-likelihood', objective, beta: 0.5 },
      { logProbs: [-3, -1, -2, -4, -1, -2] },
      'logProbs',
    ]),
  ]) {
    const { termAt, outputs } = await prepared(spec, scores, { ...common, ...own });
    await assertDifferentiates(termAt, outputs, key);
  }
});

test('rm-ensembles-wco-uwo and brme: how members combine', () => {
  const combined = (combine, caution = 0.5) => combineMembers([1, 2, 3], undefined, { combine, caution });
  assert.deepEqual([combined('mean'), combined('min'), combined('penalised')], [2, 1, 1.5]);
  assertClose(
    combineMembers([1, 0.2, 0.6], [0.3, 0.5, 0.1].map(Math.log), { combine: 'robust', caution: 0.4 }),
    0.44,
    1e-12,
  );
  assert.equal(combineMembers([7], undefined, { combine: 'penalised', caution: 1 }), 7);
});

test('par: the chance of beating the references, whatever their offset', () => {
  const settings = { transform: 'sigmoid', slope: 1 };
  assertClose([againstBaseline(1, [-1, 1], settings), againstBaseline(8, [6, 8], settings)], [0.6904, 0.6904], 1e-4);
  assert.equal(againstBaseline(3, [3], settings), 0.5);
  assertClose(
    againstBaseline(1.036 * Math.SQRT2, [-1, 1], { ...settings, transform: 'log-sigmoid' }),
    -Math.LN2,
    1e-12,
  );
});

test('cooper: only a group with a right rollout makes a pair, and with none there is no step', async () => {
  const updates = [];
  const model = { ...modelOf({ a: [2], b: [1], c: [0], d: [5] }), update: async (examples) => updates.push(examples) };
  const learn = (verdicts) => {
    const rollouts = [...'abcd'].map((text, at) => ({
      text,
      group: at >> 1,
      correct: verdicts[at],
      problem: { prompt: '?' },
    }));
    const lesson = { minibatches: [rollouts.map((rollout) => ({ rollout }))] };
    return trainOnRollouts(model, lesson, { negatives: 'wrong' }, { step: 1 });
  };
  assertClose((await learn([true, false, false, false])).loss, 0.3133, 1e-4);
  assert.deepEqual(await learn([false, false, false, false]), { pairs: 0 });
  assert.deepEqual(
    updates.map((examples) => examples.map(({ text }) => text)),
    [['a', 'b']],
  );
});
