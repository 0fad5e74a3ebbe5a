// Each method's mechanism, as a run of its demo stored it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dryRun } from '../../dist/index.js';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { demo, trainSmall } from './demo.js';
import { assertClose } from '../support/numbers.js';
import { byTurn } from '../parts/shared/episode/episodes.js';

const SMALL = ['rollout.prompts=12', 'dataset.limit=100'];

/** The first step, whose episodes are the same with and without the method. */
async function firstStep(method, ...set) {
  const { plain, changed } = await demo(method, { steps: 1, set: [...SMALL, ...set] });
  const [before, after] = [plain.steps[0], changed.steps[0]];
  assert.deepEqual(...[before, after].map(({ rollouts }) => rollouts.map(({ tokens }) => tokens)));
  assert.notEqual(plain.weights, changed.weights);
  return { before, after };
}

const credit = (rollout) => byTurn(rollout, rollout.advantages);

test('vpr gives each turn the z-score of its verdict', async () => {
  for (const group of (await firstStep('vpr')).after.groups) {
    const zScore = ({ reward }, at) => {
      const share = mean(group.flatMap(({ turns }) => turns[at]?.reward ?? []));
      return (reward - share) / Math.sqrt(share * (1 - share)) || 0;
    };
    for (const rollout of group) assertClose(credit(rollout), rollout.turns.map(zScore), 1e-6);
  }
});

test('salt gives a turn the mean advantage of the episodes that began alike', async () => {
  const { before, after } = await firstStep('salt');
  before.groups.forEach((group, index) => {
    const opening = ({ turns }, at) => JSON.stringify(turns.slice(0, at + 1).map(({ action }) => action));
    const shared = (own, at) =>
      mean(group.filter((other) => opening(other, at) === opening(own, at)).map(({ advantage }) => advantage));
    for (const rollout of after.groups[index])
      assertClose(
        credit(rollout),
        rollout.turns.map((_, at) => shared(rollout, at)),
        1e-6,
      );
  });
});

test("aem's factors average 1 in a group, and span at most a factor of e", async () => {
  const { before, after } = await firstStep('aem');
  const spans = after.groups.flatMap((group, index) => {
    if (before.groups[index][0].advantage === 0) return [];
    const factors = group.flatMap((rollout, at) =>
      credit(rollout).map((own) => own / before.groups[index][at].advantage),
    );
    assertClose(mean(factors), 1, 1e-5);
    return Math.max(...factors) / Math.min(...factors);
  });
  assertClose(Math.max(...spans), Math.E, 1e-4);
});

test('selaur learns from a group that failed throughout, and keeps wins above losses', async () => {
  // Which groups fail depends on the processor's rounding. Of so many small ones, about a quarter do.
  const { after } = await firstStep('selaur', 'rollout.prompts=48', 'rollout.group=3');
  const failed = after.groups.filter((group) => group.every(({ correct }) => !correct));
  assert.ok(failed.some((group) => group.some((rollout) => Math.abs(credit(rollout)[0]) > 0.01)));
  for (const group of after.groups) {
    assertClose(sum(group.flatMap(credit)), 0, 1e-5);
    const openings = (won) => group.filter(({ correct }) => correct === won).map((rollout) => credit(rollout)[0]);
    assert.ok(Math.min(...openings(true)) > Math.max(...openings(false)));
  }
});

test('userrl compares the discounted rewards of the turns', async () => {
  for (const group of (await firstStep('userrl')).after.groups) {
    const scores = group.map(({ turns }) => sum(turns.map(({ reward }, at) => reward * 0.8 ** at)));
    const expected = scores.map((score) => (score - mean(scores)) / (standardDeviation(scores) + 1e-6));
    assertClose(
      group.map(({ advantage }) => advantage),
      expected,
      1e-5,
    );
  }
});

test("mira adds an episode's progress to its first turn's return, and less to later ones", async () => {
  for (const group of (await firstStep('mira')).after.groups) {
    const totals = group.map(({ reward, turns }) => reward + 0.3 * turns.at(-1).info.progress);
    assertClose(
      group.map((rollout) => credit(rollout)[0]),
      totals.map((total) => total - mean(totals)),
      1e-6,
    );
    for (const rollout of group)
      assert.deepEqual(
        credit(rollout),
        credit(rollout).sort((a, b) => b - a),
      );
  }
});

test('echo-terminal adds its loss, trains on groups with no signal, and at a weight of 0 is GRPO', async () => {
  const { before, after } = await firstStep('echo-terminal');
  const surprise = after.metrics['observations/cross_entropy'];
  assert.ok(surprise > 0.1 && after.metrics.trained_tokens > before.metrics.trained_tokens);
  assertClose(after.metrics.loss, before.metrics.loss + 0.05 * surprise, 1e-6);
  const off = await demo('echo-terminal', {
    steps: 1,
    set: SMALL,
    tune: ['losses.observations.weight=0'],
  });
  assert.equal(off.changed.weights, off.plain.weights);
  await assert.rejects(
    dryRun({ recipe: 'lab-calls', with: ['echo-terminal'], threads: 1 }),
    /needs tools or an environment/,
  );
});

test('ppo trains its critic on episodes, whose observations get no advantage', async () => {
  const { steps } = await trainSmall('lab-guessing', {
    steps: 2,
    set: [...SMALL, 'algorithm={type: ppo, minibatches: 1}'],
  });
  for (const { metrics, rollouts } of steps) {
    assert.ok(metrics.value_grad_norm > 0 && metrics.grad_norm > 0 && metrics.logprob_gap === 0);
    const [given, own] = [0, 1].map((mark) =>
      rollouts.flatMap(({ advantages, written }) => advantages.filter((_, at) => written[at] === mark)),
    );
    assert.deepEqual([...new Set(given)], [0]);
    assertClose([mean(own), standardDeviation(own)], [0, 1], 1e-4);
  }
});

test('toolrl gives part credit for calls that the exact reward calls wrong', async () => {
  const { plain, changed } = await demo('toolrl', { steps: 1 });
  const { rollouts } = changed.steps[0];
  const readable = rollouts.flatMap(({ text, problem, reward }) => {
    const [, thought, name, a, b] =
      /^(<think><\/think>\n)?<tool_call>\n\{"name":"(\w+)","parameters":\{"a":"(\w)"(?:,"b":"(\w)")?\}\}\n<\/tool_call>$/.exec(
        text,
      ) ?? [];
    if (!name) return [];
    const points =
      name === problem.columns.name ? 1 + (b ? 1 : 0.5) + (a === problem.prompt[2]) + (b === problem.prompt[3]) : 0;
    assertClose(reward, (thought ? 1 : 0) + (6 * points) / 4 - 3, 1e-9);
    return reward;
  });
  assert.ok(readable.length > rollouts.length / 2 && new Set(readable).size > 3);
  assert.deepEqual([...new Set(plain.steps[0].rollouts.map(({ reward }) => reward))].sort(), [0, 1]);
});
