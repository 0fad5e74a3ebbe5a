// History, samplers and budgets, on worked examples.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { recall, remember } from '../../dist/parts/shared/history.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { allocate, preferenceFor } from '../../dist/parts/shared/generation/budget.js';
import { beginningsOf, spaced } from '../../dist/parts/rollout/from-reference.js';
import { spreadOf, uniformChance } from '../../dist/parts/sampler/mixed-outcomes.js';
import { rarePairs } from '../../dist/parts/sampler/rare-outcomes.js';
import { afterSeeing, afterWaiting, predicted, UNSEEN } from '../../dist/parts/shared/picking/transitions.js';
import { StepSplitter } from '../../dist/parts/shared/steps/split.js';
import { rolloutMetrics } from '../../dist/train/rl/rollout-metrics.js';
import { range } from '../../dist/util/collections.js';
import { mean, sum } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { copyUnsealed } from '../../dist/util/sealed.js';
import { contextOf, partOf } from './parts.js';
import { assertClose } from '../support/numbers.js';
import { groupOf, problemsOf, refusal, rewardsUnder } from './sampling.js';

test('a copy of a history shares its pages, and no later change reaches it', () => {
  const keys = [...range(2000), '__proto__', 'constructor'];
  const first = {};
  for (const key of keys) remember(first, key, { key });
  // As a resume gives it back.
  const history = JSON.parse(JSON.stringify(first));
  for (const key of keys) assert.deepEqual(recall(history, key), { key });
  const state = { history, drawn: [1] };
  const [copy, json] = [copyUnsealed(state), JSON.stringify(state)];
  remember(history, 7, { key: 'changed' });
  state.drawn.push(2);
  assert.equal(JSON.stringify(copy), json);
  assert.equal(Object.keys(history).filter((page) => history[page] !== copy.history[page]).length, 1);
  assert.throws(() => (recall(history, 8).key = 0), TypeError);
});

test('dps: the predictions after one and two visits, and their fading', () => {
  const once = afterSeeing(UNSEEN, 1, 0.5);
  assertClose(predicted(once), [0.3, 0.4, 0.3], 1e-12);
  assertClose(predicted(afterSeeing(once, 1, 0.5)), [0.24, 0.52, 0.24], 1e-12);
  assertClose(predicted(afterSeeing(UNSEEN, 2, 0.5))[1], 0.3, 1e-12);
  // After a step away, each column of counts is (1, 7/6, 1).
  assertClose(predicted(afterWaiting(once, 1, 0.5))[1], 7 / 19, 1e-12);
  for (const steps of [39, 1e12]) assertClose(predicted(afterWaiting(once, steps, 0.5)), predicted(UNSEEN), 1e-11);
});

test('dps asks the mixed problem, then the unseen, and the uniform ones last', async () => {
  const sampler = await partOf('sampler', { type: 'predictive' });
  const prompts = range(3).map((index) => ({ index }));
  sampler.observe(prompts, [groupOf([0, 0]), groupOf([0, 1]), groupOf([1, 1])], contextOf());
  assert.deepEqual(sampler.pick(2, problemsOf(4), contextOf({ step: 2 })), [1, 3]);
  assert.equal(sampler.pick(9, problemsOf(4), contextOf({ step: 2 })).length, 9);
});

test('coba-rl: a weak model spends on easy prompts and a strong one on hard, as a full search would', () => {
  const budget = { total: 24, least: 2, most: 128, saturation: 1 };
  assertClose([0.7, 0.3].map(preferenceFor), [7.3, 2.073], 1e-3);
  assert.deepEqual(allocate([0.2, 0.5, 0.8], preferenceFor(0.7), budget), [2, 8, 14]);
  assert.deepEqual(allocate([0.2, 0.5, 0.8], preferenceFor(0.3), budget), [19, 3, 2]);
  for (const trial of range(30)) {
    const random = new Random('budget', trial);
    const [rates, alpha] = [range(3).map(() => 0.05 + 0.9 * random.uniform()), 1 + 9 * random.uniform()];
    const worth = (counts) =>
      sum(rates.map((p, at) => (1 - Math.exp(-counts[at] * p * (1 - p))) * p ** (alpha - 1) * (1 - p) ** (10 - alpha)));
    const splits = range(11).flatMap((a) => range(11).map((b) => [a, b, 18 - a - b]));
    const allowed = splits.filter((counts) => counts.every((count) => count >= 2 && count <= 10));
    const best = allowed.reduce((a, b) => (worth(b) > worth(a) ? b : a));
    assert.deepEqual(allocate(rates, alpha, { ...budget, total: 18, most: 10 }), best);
  }
});

test('adagrpo: the shortest success earns most', async () => {
  const replies = [4, 8, 5, 2].map((length, at) => ({ text: at < 3 ? 'A:18' : 'A:17', tokens: range(length) }));
  assertClose(await rewardsUnder('adagrpo', replies), [1, 0.5, 0.8, 0], 1e-12);
  assert.deepEqual(await rewardsUnder('adagrpo', replies.slice(3)), [0]);
});

test('adagrpo: two failures in a row bring three epochs at exp(-2), and then the end', async () => {
  const sampler = await partOf('sampler', { type: 'learnable', in_a_row: true, cooldown: 3 });
  const [problems, context] = [problemsOf(2000), contextOf()];
  const tell = (outcomeOf) =>
    sampler.observe(
      problems.map((_, index) => ({ index })),
      problems.map((_, index) => [{ outcome: outcomeOf(index) }]),
      context,
    );
  // The odd problems fail twice in a row after a success. The even ones fail twice, around one.
  [(index) => index % 2, (index) => 1 - (index % 2), () => 0].forEach(tell);
  const asked = range(5).map(() => 0);
  while (sampler.state.drawn < 4 * problems.length) {
    const [index] = sampler.pick(1, problems);
    asked[Math.floor((sampler.state.drawn - 1) / problems.length)] += index % 2;
  }
  assertClose(mean(asked.slice(0, 3)) / 1000, 0.1353, 0.02);
  assert.equal(asked[3], 0);
  sampler.observe([], [], context);
  assert.equal(context.logged.retired, 1000);
});

test('weighted-grpo: the pair comes from its bands, and the penalty cancels', async () => {
  assert.deepEqual(rarePairs([0, 3 / 32, 7 / 32, 0.5, 29 / 32, 25 / 32, 1], 1, 8, 2), [2, 5]);
  assert.deepEqual(rarePairs([0, 0.4, 1, 0.45, 0.5], 1, 8, 2), [1, 4]);
  assert.deepEqual(rarePairs([0, 0.4, 1], 2, 8, 2), [1]);
  const estimator = await partOf('advantage', { type: 'group', epsilon: 0 });
  for (const sign of [1, -1]) {
    const replies = range(8).map((at) => ({ text: (at === 0) === (sign === 1) ? 'A:18' : 'A:17' }));
    const rewards = await rewardsUnder('weighted-grpo', replies);
    assert.deepEqual(new Set(rewards), new Set([1, -100]));
    // The paper's are in population standard deviations.
    const [rare, common] = estimator.estimate([groupOf(rewards)]).map(([own]) => own * Math.sqrt(8 / 7));
    assertClose([rare, common], [2.6458 * sign, -0.378 * sign], 1e-4);
  }
});

test('curious-vla: the tests of a prompt, and the focal map', async () => {
  assertClose([uniformChance(0.5, 8), uniformChance(0.9, 8)], [0.0078, 0.4305], 1e-4);
  const { rate, misfit } = spreadOf(range(32).map((at) => (at < 8 ? 3 : -1)));
  assertClose([rate, misfit], [0.25, 0], 1e-12);
  assert.ok(spreadOf(range(32)).misfit > 0.5);
  const { recipe } = await loadRecipe({ recipe: 'lab', with: ['curious-vla'] });
  const [{ formula, constants }] = recipe.rewards;
  const set = [`rewards=[${JSON.stringify({ type: 'f1', formula, constants })}]`];
  // The first has an F1 of 0.8.
  const replies = ['u b c', 'b c', 'x'].map((text) => ({ text, problem: { answer: 'b c', columns: {} } }));
  assertClose(await rewardsUnder('dps', replies, set), [0.6193, 1, 0], 1e-4);
});

test('reverse-curriculum: the starts of a solution never hold its answer, and a wrong answer earns 0.2', async () => {
  const task = { stepSeparator: '\n', check: (text) => ({ correct: text.includes('A:18') }) };
  const starts = (completion) => beginningsOf({ completion }, task, new StepSplitter({ split: 'task' }));
  assert.deepEqual(starts('s1\ns2\nA:18'), ['', 's1\n', 's1\ns2\n']);
  assert.deepEqual(starts('s1\nA:18\nThat is all.'), ['', 's1\n']);
  assert.deepEqual(starts(undefined), ['']);
  assert.deepEqual(spaced(9, 5), [0, 2, 4, 6, 8]);
  const replies = ['A:18', 'A:17', 'no idea'].map((text) => ({ text }));
  assert.deepEqual(await rewardsUnder('reverse-curriculum', replies), [1, 0.2, 0]);
});

test('given tokens stay out of the metrics and of the rewards that read the sampler', async () => {
  const given = {
    tokens: [1, 2, 3, 4],
    written: Uint8Array.of(0, 0, 1, 1),
    logProbs: [0, 0, -1, -3],
    entropies: [0, 0, 1, 2],
  };
  const group = groupOf([1], () => given);
  const { length, tokens, entropy } = rolloutMetrics([group]);
  assert.deepEqual([length, tokens, entropy], [2, 2, 1.5]);
  const context = contextOf({ rollout: {}, task: { answerCue: 'A:' } });
  assert.deepEqual((await partOf('reward', { type: 'confidence' })).score(group, context), [Math.exp(-2)]);
  assert.equal((await (await partOf('reward', { type: 'phase-entropy' })).score(group, context))[0].value, 1.5);
  const set = ['rewards=[{type: formula, formula: mean_logprob * mean_entropy}]'];
  assert.deepEqual(await rewardsUnder('dps', [{ ...given, text: '' }], set), [-3]);
});

async function levelsAsked(options, problems, { steps = 6, outcome = 0 } = {}) {
  const sampler = await partOf('sampler', { type: 'curriculum', ...options });
  sampler.preflight({ problems, task: { name: 'mine' }, rollout: { group: 2 } });
  return range(steps).map((at) => {
    const picked = sampler.pick(12, problems, contextOf({ step: at + 1, totalSteps: steps }));
    sampler.observe([], [groupOf([outcome])]);
    return [...new Set(picked.map((index) => Object.values(problems[index].columns)[0]))].sort().join();
  });
}

test('a curriculum goes through the levels of a column', async () => {
  const problems = problemsOf(12, (index) => ({ level: `L${[10, 2, 1][index % 3]}` }));
  assert.deepEqual(await levelsAsked({}, problems), ['L1', 'L1', 'L2', 'L2', 'L10', 'L10']);
  assert.deepEqual(await levelsAsked({ cumulative: true }, problems, { steps: 3 }), ['L1', 'L1,L2', 'L1,L10,L2']);
  assert.deepEqual(await levelsAsked({ levels: 2 }, problems, { steps: 2 }), ['L1,L2', 'L10']);
  assert.deepEqual(await levelsAsked({ order: ['L10', 'L1'] }, problems, { steps: 2 }), ['L10', 'L1']);
  const advance = { groups: 1 };
  assert.deepEqual(await levelsAsked({ advance }, problems, { outcome: 1 }), ['L1', 'L2', 'L10', 'L10', 'L10', 'L10']);
  assert.deepEqual(await levelsAsked({ advance }, problems), await levelsAsked({}, problems));
  await assert.rejects(levelsAsked({ column: 'levl' }, problems), refusal(/p0 lacks.*"level"/));
  await assert.rejects(levelsAsked({ order: ['L3'] }, problems), refusal(/lists "L3", which no problem has/));
  await assert.rejects(levelsAsked({}, problemsOf(2)), refusal(/sampler\.column/));
  await assert.rejects(
    levelsAsked(
      {},
      problemsOf(2, () => ({ level: 'hard' })),
    ),
    refusal(/"hard".*sampler\.order/),
  );
});

test("a curriculum keeps a mix's weights within a level", async () => {
  const parts = [3, 1, 0].map((weight, at) => ({ name: `part${at}`, weight, start: 4 * at, length: 4 }));
  const problems = Object.assign(
    problemsOf(12, (index) => ({ steps: index < 8 ? 1 + (index % 2) : 0 })),
    { parts },
  );
  const sampler = await partOf('sampler', { type: 'curriculum' });
  sampler.preflight({ problems });
  assert.deepEqual(sampler.pick(8, problems, contextOf()).sort(), [0, 0, 0, 2, 2, 2, 4, 6]);
});

test('a rollout whose outcome was asked for early is scored once, and normalised with its whole group', async () => {
  const specs = [
    { type: 'exact', name: 'main', weight: 1, normalize: 'center' },
    { type: 'random', name: 'side', weight: 0 },
  ];
  const rewards = await RewardSet.open(specs, { type: 'sum', missing: 'skip' }, { seed: 1, warn() {} });
  const calls = [];
  for (const name of ['main', 'side'])
    rewards.parts[`reward.${name}`].score = (all) => (
      calls.push(`${name} ${all.length}`),
      all.map(({ outcome }) => outcome)
    );
  const [group, context] = [groupOf([1, 1, 1, 0]), contextOf()];
  assert.deepEqual(await rewards.outcomes(group.slice(0, 3), context), [1, 1, 1]);
  assert.deepEqual(
    (await rewards.score(group, context)).map(({ reward }) => reward),
    [0.25, 0.25, 0.25, -0.75],
  );
  assert.deepEqual(calls, ['main 3', 'main 1', 'side 4']);
});
