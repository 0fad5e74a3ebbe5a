// The losses behind the methods, on worked examples and by finite differences.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { combine } from '../../dist/parts/shared/losses/combine.js';
import { alignment, inaccuracy } from '../../dist/parts/shared/losses/meta-gradient.js';
import { weightedLikelihood } from '../../dist/parts/shared/losses/objectives.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { sampleBatch, smallModel, tensorsOf } from '../support/models.js';
import { assertClose } from '../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from './parts.js';

const random = new Random('losses');
const logs = (...probabilities) => Float64Array.from(probabilities, Math.log);
/** Two groups of ragged rollouts, with a token that the policy did not write and a rollout of half weight. */
const RAGGED = [
  exampleOf(rolloutOf(1, 3)),
  exampleOf(rolloutOf(0, 4, { written: Uint8Array.of(1, 0, 1, 1) })),
  exampleOf(rolloutOf(1, 1), { weight: 0.5 }),
  exampleOf(rolloutOf(0, 2, { group: 1 })),
  exampleOf(rolloutOf(0, 5, { group: 1 })),
];

function randomOutputs(sequences, width = 0) {
  const row = () => range(width).map((rank) => Math.log((0.5 + random.uniform() / 2) / 2 ** (rank + 1)));
  return sequences.map(({ tokens }) => ({
    logProbs: Float64Array.from(tokens, () => -2 * random.uniform()),
    alternativeLogProbs: Float64Array.from(tokens.flatMap(row)),
    alternativeIds: Int32Array.from(tokens.flatMap(() => range(width))),
  }));
}

async function classify(labels, scores, options) {
  const outputs = scores.map((score) => ({ logProbs: Float64Array.of(score / 2 - 1, score / 2 - 1) }));
  const loss = await partOf('loss', { type: 'classifier', ...options });
  const examples = labels.map((label) => exampleOf(rolloutOf(label, 2)));
  const term = loss.prepare(examples, contextOf({ current: outputs }));
  return { ...evaluate(term, outputs), touched: labels.filter((_, index) => term.touches(index)).length };
}

test('classifier: a worked example, and ln 2 before the policy moves, with a gradient only in mixed groups', async () => {
  assertClose((await classify([1, 0, 0, 0], [0.3, 0, -0.1, -0.2])).value, 0.5716, 1e-4);
  const [mixed, uniform] = [await classify([1, 0, 0], [0, 0, 0]), await classify([1, 1, 1], [0, 0, 0])];
  assertClose([mixed.value, uniform.value], [Math.LN2, Math.LN2], 1e-12);
  assert.deepEqual([mixed.touched, uniform.touched], [3, 0]);
  assert.equal((await classify([1], [0.3])).value, 0);
  assertClose((await classify([1], [0.3], { baseline: 'none', beta: 2 })).value, Math.log1p(Math.exp(-0.6)), 1e-12);
});

test('classifier: finite differences, through the baseline', async () => {
  for (const options of [{}, { beta: 0.3, balance: false }, { score: 'mean-log-prob' }, { baseline: 'none' }]) {
    const loss = await partOf('loss', { type: 'classifier', ...options });
    await assertDifferentiates(
      (current) => loss.prepare(RAGGED, contextOf({ current })),
      randomOutputs(RAGGED),
      'logProbs',
    );
  }
});

test('cross-entropy by entropy: worked examples, with no gradient through the weight', async () => {
  async function at(top, options = {}) {
    const loss = await partOf('loss', { type: 'cross-entropy', entropy_weight: options });
    const term = loss.prepare([exampleOf(rolloutOf(1, 1))], contextOf());
    const { value, gradients } = evaluate(term, [{ logProbs: logs(top[0]), alternativeLogProbs: logs(...top) }]);
    assert.ok(gradients[0].alternativeLogProbs.every((slope) => slope === 0));
    return [term.metrics()['cross-entropy/weight'], value];
  }
  assertClose((await at(Array(25).fill(0.04)))[0], 0.9986, 1e-4);
  assertClose(await at([0.5, 0.5, ...Array(18).fill(0)]), [0.231, 0.1602], 1e-4);
  assertClose(await at([0.5, 0.5], { power: 0 }), [1, Math.LN2], 1e-7);
});

test('cross-entropy: finite differences, plain and by entropy', async () => {
  for (const options of [{}, { entropy_weight: { top: 3, power: 0.5 } }]) {
    const loss = await partOf('loss', { type: 'cross-entropy', ...options });
    await assertDifferentiates(() => loss.prepare(RAGGED, contextOf()), randomOutputs(RAGGED, 4), 'logProbs');
  }
});

/** `answer` stands in for the teacher, and `asked` is what it was asked to score. */
async function distil(examples, current, answer, options) {
  const loss = await partOf('loss', { type: 'distillation', ...options });
  let asked;
  const models = { 'distillation-teacher': { score: async (sequences) => answer((asked = sequences)) } };
  return { term: await loss.prepare(examples, contextOf({ current, models })), asked };
}

test('distillation: worked examples, whether the second id is listed or is the remainder', async () => {
  for (const top of [1, 2]) {
    const outputsOf = (logProb, ...top2) => [
      { logProbs: [logProb], alternativeLogProbs: logs(...top2.slice(0, top)), alternativeIds: range(top) },
    ];
    async function at(mix, teacher, logRatio = 0) {
      const student = outputsOf(logRatio - 1, 0.5, 0.5);
      const { term } = await distil([exampleOf(rolloutOf(1, 1))], student, () => outputsOf(0, ...teacher), {
        top,
        mix,
      });
      return evaluate(term, student).value;
    }
    const sharp = [0.9, 0.1];
    assertClose([await at(1, sharp), await at(0, sharp), await at(0.5, sharp)], [0.5108, 0.3681, 0.1017], 1e-4);
    assertClose(await at(0.5, [0.5, 0.5]), 0, 1e-12);
    assertClose([await at(1, sharp, Math.log(0.5)), await at(1, sharp, Math.log(3))], [0.2554, 1.0217], 1e-4);
  }
});

test('distillation: finite differences', async () => {
  for (const options of [
    { mix: 0 },
    { mix: 0.3 },
    { mix: 1, weight: 2 },
    { top: 2, solution: 'sibling' },
    { top: 0 },
  ]) {
    const outputs = randomOutputs(RAGGED, 3);
    const { term } = await distil(RAGGED, outputs, (sequences) => randomOutputs(sequences, 3), options);
    await assertDifferentiates(() => term, outputs, options.top === 0 ? 'logProbs' : 'alternativeLogProbs');
  }
});

test("distillation: the teacher sees another's right answer, or else feedback, in the user's last turn", async () => {
  const prompt = ['system', 'user', 'assistant', 'user'].map((role, turn) => ({ role, content: `turn ${turn}` }));
  const attempt = (outcome, text, group, reason) =>
    exampleOf(rolloutOf(outcome, 2, { text, group, problem: { prompt }, scores: { tests: { reason } } }));
  const examples = [
    attempt(0, 'no', 0, 'unused'),
    attempt(1, '<think>a\nb</think> {prompt} $&', 0, 'passed'),
    attempt(1, 'first', 1),
    attempt(1, 'second', 1),
    attempt(0, 'no', 2, 'line 3'),
    attempt(0, 'no', 2),
    attempt(0, 'no', 2, 'long'.repeat(100)),
  ];
  const templates = { solution_template: '{prompt}<{solution}>', feedback_template: '{prompt}[{feedback}]' };
  const options = { solution: 'sibling', feedback: 'tests', top: 0, ...templates };
  const { term, asked } = await distil(examples, randomOutputs(examples), randomOutputs, options);
  assert.deepEqual(
    asked.map(({ context }) => byteTokenizer.decode(context)),
    ['<{prompt} $&>', '<second>', '<first>', '[line 3]'].map((shown) => `turn 0\n\nturn 1\n\nturn 2\n\nturn 3${shown}`),
  );
  assert.deepEqual(range(7).filter(term.touches), [0, 2, 3, 4]);
});

async function imitation(options) {
  const loss = await partOf('loss', { type: 'imitation', weight: 0.5, complement: true, ...options });
  const rollout = { prompts: 1, group: 2, max_tokens: 8 };
  // With no validation problems, which the meta-gradient must not read.
  const [task, problems] = [{}, [RAGGED[0].rollout.problem, { id: 'other', prompt: 'V?', completion: 'no' }]];
  loss.preflight({ task, problems, tokenizer: byteTokenizer, contextLength: 64, rollout });
  return { loss, task };
}

test("imitation: one reference solution for each group, the others' share, and finite differences", async () => {
  const { loss } = await imitation({ weight: 0.8 });
  const term = await loss.prepare(RAGGED, contextOf());
  assert.deepEqual(
    term.examples.map(({ tokens }) => tokens),
    Array(2).fill([121, 101, 115, byteTokenizer.endId]),
  );
  assertClose(term.othersFactor, 0.2, 1e-12);
  assertClose(evaluate(term, Array(2).fill({ logProbs: logs(0.5, 0.5, 0.5, 0.5) })).value, 0.8 * Math.LN2, 1e-7);
  await assertDifferentiates(() => term, randomOutputs(term.examples), 'logProbs');
});

test('imitation: entropy below the target raises the weight, up to its limit', async () => {
  const lesson = { minibatches: [[exampleOf(rolloutOf(1, 2, { entropies: [0.5, 0.7] }))]] };
  for (const [rate, expected] of [
    [5e-4, 0.5002],
    [10, 0.95],
  ]) {
    const { loss } = await imitation({ adapt: { target_entropy: 1, entropy_rate: rate, meta_rate: 0 } });
    loss.learn(lesson, contextOf());
    assertClose(0.5 + loss.state.shift, expected, 1e-12);
  }
});

test('imitation: where imitating helps held-out problems more than RL does, the meta-gradient raises the weight', async () => {
  // The gradient of -log p for the held-out solution (so grad U is (1, 0)), the training solution and the rollout.
  const directions = { 110: [-1, 0], 121: [-2, 0], 65: [0, 1] };
  async function measureGradient(sequences, objective) {
    const outputs = sequences.map(({ tokens }) => ({ logProbs: new Float32Array(tokens.length) }));
    const weights = evaluate({ touches: () => true, objective }, outputs).gradients.map((own) => -sum(own.logProbs));
    const along = (axis) => sum(sequences.map(({ tokens }, index) => weights[index] * directions[tokens[0]][axis]));
    return { gradNorm: Math.hypot(along(0), along(1)) };
  }
  const examples = [exampleOf(rolloutOf(1, 1))];
  const others = async () => [
    { examples, factor: 1, term: { touches: () => true, objective: weightedLikelihood([[1]]) } },
  ];
  for (const [cosine, expected] of [
    [false, 0.2],
    [true, 2 / Math.sqrt(5)],
  ]) {
    const { loss, task } = await imitation({ adapt: { utility: 'likelihood', every: 1, meta_rate: 0.1, cosine } });
    const context = contextOf({ task, models: { policy: { measureGradient } }, update: { lr: 0.1, others } });
    await loss.prepare(examples, context);
    loss.learn({ minibatches: [examples] }, context);
    assertClose([context.logged['imitation/meta_gradient'], loss.state.shift], [expected, 0.1 * expected], 1e-6);
  }
});

test('held-out accuracy is differentiated as a policy gradient against the mean of each group', async () => {
  const generate = async () =>
    [...'abbbaaaa'].map((text) => ({ tokens: byteTokenizer.encode(text), finish: 'length' }));
  const context = contextOf({
    task: { check: (text) => ({ correct: text === 'a' }) },
    models: { policy: { generate } },
  });
  const settings = { group: 4, max_tokens: 1, max_prompt_tokens: 4 };
  const { term } = await inaccuracy([{ prompt: 'A' }, { prompt: 'too long' }, { prompt: 'B' }], settings, 1, context);
  const slopes = evaluate(term, Array(8).fill({ logProbs: logs(0.5) })).gradients.map(
    ({ logProbs }) => 8 * logProbs[0],
  );
  assertClose(slopes, [-0.75, 0.25, 0.25, 0.25, 0, 0, 0, 0], 1e-7);
});

test("on a model, a combined gradient is the sum of its terms', and norms give their dot product", async () => {
  const model = await smallModel({ limits: { microBatch: 64 } });
  const batch = sampleBatch();
  const [first, second] = [
    [batch.slice(0, 8), 100],
    [batch.slice(5), -0.3],
  ].map(([examples, factor]) => {
    const weights = examples.map(({ tokens }) => tokens.map(() => random.uniform()));
    return { examples, factor, term: { touches: () => true, objective: weightedLikelihood(weights) } };
  });
  async function gradientOf(sequences, objective, factor = 1) {
    await model.accumulateGradients(sequences, objective, { temperature: 1 });
    const gradient = [...(await tensorsOf(model, 'gradient')).values()].flatMap((values) => [...values]);
    model.zeroGradients();
    return gradient.map((value) => factor * value);
  }
  const a = await gradientOf(first.examples, first.term.objective, first.factor);
  const b = await gradientOf(second.examples, second.term.objective, second.factor);
  const dot = (x, y) => sum(x.map((value, at) => value * y[at]));
  const { sequences, objective } = combine([first, second]);
  assert.equal(sequences.length, batch.length);
  const error = (await gradientOf(sequences, objective)).map((value, at) => value - a[at] - b[at]);
  assert.ok(dot(error, error) < 1e-6 * dot(b, b));
  const found = await alignment(model, [first], [second], 1);
  assertClose([found.dot / dot(a, b), found.cosine], [1, dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b))], 1e-4);
});
