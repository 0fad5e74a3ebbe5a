// The methods that branch off a rollout, each at work on its demo.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dryRun } from '../../dist/index.js';
import { sharedLength } from '../../dist/inference/prefix-tree.js';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { demo, demoOf, trainSmall } from '../methods/demo.js';

const FEW = 'dataset.limit=64';
const stepOf = async (method, ...set) =>
  (await trainSmall(demoOf(method), { with: [method], steps: 1, set: [FEW, ...set] })).steps[0];
const scored = ({ steps }) => steps.filter(({ value }) => value !== null);
const zScore = (value, values) => (value - mean(values)) / (standardDeviation(values) + 1e-6);

test("grpo-vps adds each segment's progress to the rollout's lead over its group", async () => {
  const tune = ['quantile=0.7', 'per_step=2'].map((one) => `rewards.belief.steps.uncertain.${one}`);
  const { plain, changed } = await demo('grpo-vps', { steps: 1, set: [FEW], tune });
  const [{ groups, rollouts }] = changed.steps;
  assert.deepEqual(
    rollouts.map(({ text }) => text),
    plain.steps[0].rollouts.map(({ text }) => text),
  );
  for (const group of groups) {
    for (const { reward, scores, advantages } of group) {
      const lead = reward - mean(group.map((other) => other.reward));
      let latest = scores.belief.before;
      for (const { tokens, value } of scores.belief.steps) {
        assertClose(advantages[tokens - 1], lead + 1.2 * ((value ?? latest) - latest), 1e-5);
        latest = value;
      }
    }
  }
  const worked = rollouts.filter(({ scores }) => scored(scores.belief).length > 1);
  assert.ok(worked.some(({ correct }) => correct) && worked.some(({ correct }) => !correct));
  for (const { scores, correct } of worked) assert.equal(scored(scores.belief).at(-1).value > 0.5, correct);
});

test("mig adds the z-score of the best likelihood's rise to the reasoning alone", async () => {
  const { groups } = await stepOf('mig');
  const rise = ({ scores: { belief } }) => Math.max(0, ...scored(belief).map(({ value }) => value - belief.before));
  for (const group of groups) {
    for (const rollout of group.filter(({ text }) => text.includes('='))) {
      const outcome = zScore(
        rollout.reward,
        group.map(({ reward }) => reward),
      );
      const expected = [outcome + zScore(rise(rollout), group.map(rise)), outcome];
      assertClose([rollout.advantages[0], rollout.advantages.at(-1)], expected, 1e-3);
    }
  }
  assert.ok(groups.flat().some((rollout) => rise(rollout) > 1));
});

test('spae ranks the steps of a right reply by their rise in potential, and whitens the batch', async () => {
  const { rollouts, metrics } = await stepOf('spae', 'rollout.retries=0', 'rewards.certainty.count=2');
  const trained = rollouts.filter(({ advantages }) => advantages);
  const all = trained.flatMap(({ advantages }) => advantages);
  assertClose([mean(all), standardDeviation(all)], [0, 1], 1e-3);
  let compared = 0;
  for (const { scores, advantages } of trained.filter(({ correct }) => correct)) {
    const potentials = scored(scores.belief).map(({ value: acc }, at) => {
      const conf = scores.certainty.steps[at].value;
      return 1.5 * acc * conf + 0.5 * acc - conf;
    });
    if (potentials.length < 2 || potentials.slice(0, -1).some((potential) => potential > 0.9)) continue;
    const lead = advantages[scored(scores.belief).at(-1).tokens - 1] - advantages[0];
    assert.equal(Math.sign(lead), Math.sign(potentials.at(-1) - potentials.at(-2)));
    compared++;
  }
  assert.ok(compared > 0 && metrics['potential/solving_tokens'] > 0);
});

test('mrt trains continuations of one prefix against the answers forced there', async () => {
  const { groups, metrics } = await stepOf('mrt', 'rollout.prompts=8');
  const prefixes = groups.map((group) => {
    const [continued, forced] = [group.slice(0, 8), group.slice(8)];
    const prefix = forced[0].text.split('A:')[0];
    assert.ok(
      forced.length === 4 &&
        forced.every(({ text, advantage }) => text.startsWith(`${prefix}A:`) && advantage === null),
    );
    for (const { text, reward, advantage, advantages } of continued) {
      assertClose(advantage, advantages.at(-1), 1e-6, 'the mean leaves out the prefix');
      assert.ok(text.startsWith(prefix));
      assertClose(advantages.at(-1), reward - mean(forced.map((answer) => answer.reward)), 1e-6);
    }
    return prefix.length;
  });
  assert.ok(metrics.kept_tokens > 0);
  assert.deepEqual([metrics.kept_tokens, metrics.logprob_gap], [mean(prefixes), 0]);
});

const EVERY_PATH = ['rollout.group=4', 'modifiers.paths.keep=99', 'rollout.rounds=2', 'train.micro_batch=8192'];

test('treerl branches off the same replies as GRPO samples, and only those count in the metrics', async () => {
  const { groups, metrics } = await stepOf('treerl', ...EVERY_PATH);
  const [plain] = (await trainSmall('lab', { steps: 1, set: [FEW, 'rollout.group=4'] })).steps;
  for (const name of ['accuracy', 'length', 'entropy', 'reward', 'logprob_gap'])
    assert.equal(metrics[name], plain.metrics[name], name);
  const branches = groups.flatMap((group) =>
    group.slice(4).map((branch) => ({ ...branch, from: group[branch.parent] })),
  );
  assert.equal(metrics.branches, branches.length / 4);
  assert.ok(branches.some(({ from }) => from.parent !== null));
  assert.ok(branches.every(({ tokens, from }) => sharedLength(tokens, from.tokens) > 0 && from.text.includes('=')));
  assert.ok(branches.some(({ advantages }) => Math.min(...advantages) < 0 && Math.max(...advantages) > 0));
});

test("a tree's trunk is computed once in training", async () => {
  const { groups, metrics } = await stepOf('treerl', ...EVERY_PATH);
  const trained = groups.flat().filter(({ advantages }) => advantages.some((advantage) => advantage !== 0));
  const inputs = trained.map(({ problem, text }) => problem.prompt + text);
  const beginnings = new Set(inputs.flatMap((input) => [...input].map((_, at) => input.slice(0, at + 1))));
  assert.equal(metrics.trained_tokens, beginnings.size);
  assert.ok(beginnings.size < 0.5 * sum(inputs.map(({ length }) => length)));
});

test('p2s gives an all-wrong group a signal, and leaves a solved one to its outcome', async () => {
  const { groups } = await stepOf('p2s', 'rollout.prompts=8', 'rollout.group=3', 'rewards.path.chunks=2');
  const [solved, unsolved] = [true, false].map((wanted) =>
    groups.filter((group) => group.some(({ correct }) => correct) === wanted),
  );
  assert.ok(solved.length > 0);
  for (const { reward, correct, scores } of solved.flat())
    assert.equal(reward, scores.declared.value ? Number(correct) : -1);
  assert.ok(unsolved.flat().every(({ reward, scores }) => reward === scores.path.value));
  assert.ok(unsolved.flat().some(({ advantage }) => advantage > 0));
});

test('scrl credits a wrong reply for the subproblems that it reached', async () => {
  const { groups } = await stepOf('scrl', 'rollout.prompts=8');
  const climbers = groups.flatMap((group) => group.slice(4));
  assert.ok(groups.flatMap((group) => group.slice(0, 4)).every(({ advantages }) => new Set(advantages).size === 1));
  assert.ok(climbers.some(({ correct, advantages }) => !correct && advantages[0] > 0));
  for (const { text, problem, scores } of climbers.filter((one) => one.problem.columns.steps <= 4))
    assert.equal(scores.subproblems.steps[0].value === 1, text.includes(problem.completion.match(/=\d+\n/)[0]));
});

test('cir-sr pays for working that the answer depends on, and nothing for a guess', async () => {
  const { rollouts } = await stepOf('cir-sr');
  const [worked, guessed] = [true, false].map((wanted) => rollouts.filter(({ text }) => text.includes('=') === wanted));
  assert.ok(guessed.length > 0 && guessed.every(({ reward, correct }) => reward === Number(correct)));
  assert.ok(mean(worked.map(({ scores }) => scores.importance.value)) > 0.2);
  for (const { reward, correct, scores } of worked)
    assertClose(reward, correct + 0.5 * (scores.importance.value + scores.sufficiency.value), 1e-9);
});

test('recipes that cannot work are refused before training', async () => {
  const refuses = (method, set, message) => assert.rejects(dryRun({ recipe: 'lab-few', with: [method], set }), message);
  await refuses('scrl', ['rollout.group=2'], /needs two rollouts with subproblems/);
  await refuses('scrl', ['rollout.group=4', 'rollout.template="{prompt}"'], /lacks \{subproblems\}/);
  await refuses('p2s', ['rewards.path.template="{prompt}{hint}"'], /has \{hint\}/);
  await refuses('mig', ['rewards.belief.measure=group-gain'], /cannot score steps by group-gain/);
});
