// Worked examples, run through the shipped overlays.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { corrupted, discriminatorLoss } from '../../dist/parts/reward/discriminator.js';
import { implicitLoss } from '../../dist/parts/reward/implicit.js';
import { mean, sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { assertDifferentiates, contextOf, evaluate, partOf, rolloutOf } from '../parts/parts.js';
import { assertClose } from '../support/numbers.js';
import { advantagesBy, partsOf, shapedBy, stageOf, stepped } from '../parts/shared/steps/support.js';

const tokenScored = (outcome, name, tokenScores, rest) =>
  rolloutOf(outcome, tokenScores.length, { scores: { [name]: { value: sum(tokenScores), tokenScores, ...rest } } });

/** The method's rewards, on replies whose gold answer is 1. */
async function rewarded(method, texts, set) {
  const { rewards, mixer } = await stageOf(method, set);
  const rollouts = texts.map((text, sample) => {
    const problem = { prompt: '10-9?', answer: '1', completion: '10-9=1\nA:1', columns: {} };
    return rolloutOf(0, 0, { text, tokens: byteTokenizer.encode(text), finish: 'length', problem, sample });
  });
  const scores = await (await RewardSet.open(rewards, mixer, { seed: 1, warn() {} })).score(rollouts, { step: 0 });
  return rollouts.map((rollout, index) => ({ ...rollout, ...scores[index] }));
}

test('clip-delta: a repeated step adds nothing, though it adds to raw scores', async () => {
  const paid = async (values, set) => [...(await shapedBy('clip-delta', [[stepped(1, values)]], set))[0]];
  const [scores, padded] = [
    [0.9, 0.4, 0.8, 0.7],
    [0.9, 0.4, 0.8, 0.8, 0.7],
  ];
  const [deltaAlone, clipAlone] = ['shapers.clip-delta.define.clipped=score', 'shapers.clip-delta.formula=clipped'];
  assertClose(await paid(scores), [0.3, -0.3, 0, 0], 1e-12);
  assertClose(await paid(scores, [deltaAlone]), [0.5, -0.4, 0.8, 0], 1e-12);
  assertClose(await paid(scores, [clipAlone]), [0, -0.3, 0, 0], 1e-12);
  assertClose(await paid([0.1]), [0], 0);
  assertClose(await paid([0.1, 0.5]), [-0.2, 0], 1e-12);
  for (const set of [[], [deltaAlone], [clipAlone]])
    assert.ok(sum(await paid(padded, set)) <= sum(await paid(scores, set)) + 1e-12);
  const [plain, longer] = await rewarded('step-sum', ['10-9=1\nA:1', '10+0=10\n10-9=1\nA:1']);
  assert.deepEqual([plain.reward, longer.reward], [7, 8]);
});

test("returns can be measured against the group's mean reward", async () => {
  const group = [rolloutOf(1, 2, { tokenRewards: [0.5, 0] }), rolloutOf(0, 2, { tokenRewards: [0, -0.5] })];
  const groups = [group, [rolloutOf(3, 1, { group: 1 })]];
  assert.deepEqual(await advantagesBy('clip-delta', groups), [[1, 0.5], [-1, -1], [0]]);
});

test('prof: the survivors are balanced, and the least consistent go', async () => {
  const [filter] = await partsOf('filter', (await stageOf('prof')).filters);
  const groupOf = (right, shift = 0) =>
    [3, 1, 4, 8, 5, 7, 2, 6].map((score, sample) =>
      stepped(Number(sample < right), [score + shift, shift], { sample }),
    );
  const kept = (group) => filter.keep([group])[0].map(({ sample }) => sample);
  assert.deepEqual(kept(groupOf(6)), [3, 5, 6, 7]);
  assert.deepEqual(kept(groupOf(5)), [3, 4, 6, 7]);
  assert.deepEqual(kept(groupOf(1)), [0, 1, 2, 6]);
  assert.deepEqual(kept(groupOf(5, -20)), kept(groupOf(5)));
  assert.deepEqual(kept(groupOf(6).with(3, stepped(1, [8], { sample: 3 }))), [4, 5, 6, 7]);
  // Of seven it drops three: (4 - 3 + 3) / 2 = 2 of them right.
  assert.deepEqual(kept(groupOf(4).slice(0, 7)), [2, 3, 4, 6]);
});

test('vppo: the prefix before the first error is paid', async () => {
  const groups = [[stepped(1, [0.1]), stepped(0, [0.9, 0.7, 0.9, 0.1], { lengths: [6, 2, 1, 1] })]];
  const of = async (...set) =>
    (await advantagesBy('vppo', groups, { set: ['modifiers.prefix.define.cut="2"', ...set] })).flat();
  assertClose(await of(), [0.4, ...Array(4).fill(-0.1), ...Array(6).fill(-0.6)], 1e-6);
  assertClose(await of('modifiers.prefix.constants.floor=1'), [0.4, 0, 0, 0, 0, ...Array(6).fill(-0.6)], 1e-6);
  for (const set of ['alpha=0', 'threshold=0'])
    assertClose(await of(`modifiers.prefix.constants.${set}`), [0.5, ...Array(10).fill(-0.5)], 1e-6);
});

test('ppr-renorm: steps earn in a right rollout, and cost in a wrong one', async () => {
  const paid = await shapedBy('ppr-renorm', [[1, 0].map((outcome) => stepped(outcome, [4 / 6, 1, null, 1]))]);
  assertClose([...paid[0], ...paid[1]], [2 / 3, 1, 0, 0, -1 / 3, 0, -1, 0], 1e-12);
});

test('prorag: step scores are standardised over tokens', async () => {
  const of = async (...group) => (await advantagesBy('prorag', [group])).flat();
  const two = { lengths: [2] };
  assertClose(await of(stepped(2, [1.8], two), stepped(0, [1.2], two)), [1.0071, 1.0071, -1.0071, -1.0071], 1e-4);
  assertClose(await of(stepped(0, [1], { lengths: [4] }), stepped(0, [0])), [0.15, 0.15, 0.15, 0.15, -0.6], 1e-6);
  assertClose(await of(stepped(0, [1]), stepped(0, [1])), [0, 0], 0);
});

test('faithrl: three outcomes, and unfaithful steps take the blame but not the praise', async () => {
  const rates = ['rewards.truthful.constants={right: 0.6, wrong: 0.3}'];
  const rollouts = await rewarded('faithrl', ['A:1', "I don't know.", 'A:2'], rates);
  assertClose(
    rollouts.map(({ reward }) => reward),
    [0.3, 0, -0.6],
    1e-12,
  );
  const group = [stepped(0, [1, 0, 1]), stepped(1, [1, 0, 0]), stepped(1, [1, 1, 1], { text: 'aab' })];
  const given = [-2, 2, 2].map((advantage) => Array(3).fill(advantage));
  assert.deepEqual(await advantagesBy('faithrl', [group], { given }), [
    [-1.5, -2, -2],
    [2, 1.5, 2],
    [2, 1.5, 2],
  ]);
});

test('red: each token is credited with its change in the score', async () => {
  const groups = [[tokenScored(0, 'quality', [0.5, 0.1, 0.9], { before: 0.2 })]];
  for (const [share, earned] of [
    [1, [0.3, -0.4, 0.8]],
    [0.5, [0.15, -0.2, 0.85]],
    [0, [0, 0, 0.9]],
  ]) {
    const options = { set: [`modifiers.redistribute.constants.share=${share}`], given: [[2, 2, 2]], recipe: 'lab-rm' };
    assertClose(
      (await advantagesBy('red', groups, options))[0],
      earned.map((own) => 2 + own - mean(earned)),
      1e-6,
    );
  }
});

test('vprm: the path joins the outcome', async () => {
  const rollouts = await rewarded('vprm', ['10-9=2\nA:1', '10-9=1\nA:1', 'A:2']);
  assert.deepEqual(
    rollouts.map(({ reward }) => reward),
    [1.75, 2, 0],
  );
});

test('blockwise-advantage: each block answers for its own reward, and weighs the same', async () => {
  async function blocks(stated) {
    const texts = stated.map((line, at) => `The answer is ${at < 2 ? 1 : 2}.\n${line}`);
    const group = await rewarded('blockwise-advantage', texts);
    const advantages = await advantagesBy('blockwise-advantage', [group], { set: ['advantage.scale=none'] });
    // Under the mean over a sequence, each of two blocks should add half its advantage.
    return [0, 17].map((start) =>
      advantages.map((own) => (2 * sum(own.slice(start, start ? undefined : 17))) / own.length),
    );
  }
  const [first, second] = await blocks([0.9, 0.6, 0.8, 0.2].map((stated) => `Confidence: ${stated}`));
  assertClose(first, [0.5, 0.5, -0.5, -0.5], 1e-6);
  assertClose(second, [0.075, -0.075, -0.3, 0.3], 1e-6);
  const [same, other] = await blocks(['1', '7', '0', '0'].map((stated) => `Confidence: ${stated}`));
  assertClose(same, first, 1e-6);
  assertClose(other, [0.5, -0.5, 0, 0], 1e-6);
});

test('prime: returns from both sources, each against the others of its group', async () => {
  const of = (first, second) =>
    advantagesBy('prime', [[tokenScored(1, 'implicit', first), tokenScored(0, 'implicit', second)]]);
  assertClose((await of([0.2, 0.4], [-0.1, -0.1])).flat(), [7 / 3, 2, -7 / 3, -5 / 3], 1e-5);
  assert.deepEqual(await of([0, 0], [0]), [[1, 1], [-1]]);
  const [filter] = await partsOf('filter', (await stageOf('prime')).filters);
  const groups = [0, 1, 2, 8, 9].map((right) =>
    Array.from({ length: 10 }, (_, at) => rolloutOf(Number(at < right), 1)),
  );
  assert.deepEqual(filter.keep(groups, { step: 1 }), groups.slice(2, 4));
});

test("prime: the second model's loss, and its gradient", async () => {
  assertClose(implicitLoss([{ total: 0.6, label: 1 }], 0.05).value, 0.6783, 1e-4);
  const outputs = [
    [0.2, 0.4],
    [-3, 1, 5],
  ].map((logProbs) => ({ logProbs: Float64Array.from(logProbs) }));
  const termAt = ([{ logProbs: a }, { logProbs: b }]) => {
    const cases = [
      { total: sum(a), label: 1 },
      { total: b[0] + b[2], label: 0, written: [1, 0, 1] },
    ];
    const { value, objective } = implicitLoss(cases, 0.5);
    return { offset: value, touches: () => true, objective };
  };
  await assertDifferentiates(termAt, outputs, 'logProbs');
});

test('reasoning-irl: discounted sums of logits, standardised by the last ones', async () => {
  // The last logits are 2, 0, -1 and -1 times a deviation of 1 / sqrt(2) from a mean of 1.
  const logits = (z) => z.map((value) => 1 + value / Math.SQRT2);
  const group = [[1, -1, 2], [0], [-1], [-1]].map((z) => tokenScored(0, 'discriminator', logits(z)));
  const of = async (set) =>
    (await advantagesBy('reasoning-irl', [group], { set }))[0].map((value) => value * Math.SQRT2);
  assertClose(await of(), [1.72, 0.8, 2], 3e-4);
  assertClose(await of(['modifiers.dense.constants.gamma=0']), [1, -1, 2], 3e-4);
});

test("reasoning-irl: the discriminator's loss, its gradient and its corruptions", async () => {
  const outputs = [[2, -1], [0.5], [1, 1, -2]].map((values) => ({
    logProbs: values,
    values: Float64Array.from(values),
  }));
  const objective = discriminatorLoss(
    outputs.map(({ logProbs }) => ({ tokens: logProbs })),
    1,
    0.1,
  );
  await assertDifferentiates(() => ({ touches: () => true, objective }), outputs, 'values');
  const slice = { sequence: [0, 0, 1, 2, 2, 2] };
  const entropy = (logit, label) =>
    -label * Math.log(1 / (1 + Math.exp(-logit))) - (1 - label) * Math.log(1 / (1 + Math.exp(logit)));
  const [expert, ...others] = outputs.map(({ logProbs }, own) =>
    mean(logProbs.map((logit) => entropy(logit, own ? 0.05 : 0.95))),
  );
  const value = objective(slice, { values: outputs.flatMap(({ logProbs }) => logProbs) }, { values: Array(6).fill(0) });
  assertClose(value, (expert + mean(others)) / 2, 1e-12);

  const copies = Array.from({ length: 50 }, (_, key) => corrupted('a-b 12 + 3', new Random(key)));
  for (const copy of copies) assert.equal([...copy].filter((letter, at) => letter !== 'a-b 12 + 3'[at]).length, 1);
  assert.ok(copies.includes('a-b 12 - 3') && copies.every((copy) => copy.startsWith('a-b')));
  assert.equal(corrupted('no sums', new Random(0)), undefined);
});

test("reasoning-irl: neither a reference in the group nor a given prefix is taught as the policy's", async () => {
  const reward = await partOf('reward', { type: 'discriminator', name: 'critic', corruptions: 0, smoothing: 0 });
  const common = { sampledAt: 1, scores: { critic: { value: 0 } } };
  const rollouts = [
    rolloutOf(0, 3, { ...common, written: Uint8Array.of(0, 1, 1) }),
    rolloutOf(1, 4, { ...common, text: 'yes', extra: true }),
  ];
  let slopes;
  async function update(sequences, objective) {
    const outputs = sequences.map(({ tokens }) => ({ logProbs: tokens, values: tokens.map(() => 0) }));
    slopes = evaluate({ touches: () => true, objective }, outputs).gradients.map(({ values }) => [...values]);
    return { applied: true, loss: 0 };
  }
  const lesson = { minibatches: [rollouts.map((rollout) => ({ rollout }))], optimizer: { lr: 1 } };
  await reward.learn(lesson, contextOf({ models: { critic: { update } } }));
  assert.deepEqual(slopes, [Array(4).fill(-1 / 16), [0, 1 / 8, 1 / 8]]);
});

test("an algorithm's whitening does not come before a method's own step credit", async () => {
  for (const method of ['prime', 'vppo', 'prorag', 'grpo-vps', 'mig', 'treerl', 'red']) {
    const recipe = method === 'red' ? 'lab-rm' : undefined;
    const [usual, overPpo] = [await stageOf(method, [], recipe), await stageOf(method, ['algorithm=ppo'], recipe)];
    assert.deepEqual(overPpo.modifiers, usual.modifiers, method);
  }
});

test('teacher-forcing-reward: returns equal those from raw logits, less the expected logit', async () => {
  const [logits, chosen] = [
    [
      [2, 0.5],
      [1, 0],
      [7, 9],
    ],
    [0, 1, 0],
  ];
  const normalisers = logits.map((row) => Math.log(sum(row.map(Math.exp))));
  const logProbs = logits.map((row, at) => row.map((logit) => logit - normalisers[at]));
  const expect = (rows) => rows.map((row, at) => sum(row.map((value, id) => value * Math.exp(logProbs[at][id]))));
  const score = async (_, { alternatives }) => [
    {
      logProbs: logProbs.map((row, at) => row[chosen[at]]),
      entropies: expect(logProbs).map((value) => -value),
      alternativeLogProbs: alternatives ? logProbs.map((row) => Math.max(...row)) : undefined,
    },
  ];
  for (const [kind, worths, first] of [
    ['max', logits.map((row) => Math.max(...row)), 1],
    ['log-sum-exp', normalisers, 0.687],
  ]) {
    const rewards = logits.map((row, at) => row[chosen[at]] - (worths[at + 1] ?? 0));
    assertClose(rewards[0], first, 1e-3);
    const reward = await partOf('reward', { type: 'teacher-values', state_value: kind });
    const [{ tokenScores }] = await reward.score([{}], contextOf({ rollout: {}, models: { reference: { score } } }));
    const [advantages] = await advantagesBy('teacher-forcing-reward', [[tokenScored(0, 'teacher', tokenScores)]]);
    assertClose(
      advantages,
      expect(logits).map((baseline, at) => (sum(rewards.slice(at)) - baseline) / 100),
      1e-8,
    );
  }
});
