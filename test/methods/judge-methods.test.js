// The methods that ask a judge, on their demos, where the lab's checker stands in for it; and judges in this process.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { cpuMemory } from '../../dist/device/cpu/memory.js';
import { limitsBeside } from '../../dist/policy/memory.js';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { demoOf, trainSmall } from './demo.js';
import { completions } from '../parts/reward/support.js';
import { assertClose } from '../support/numbers.js';
import { createJudge, mockJudge } from '../parts/shared/judge/support.js';

const firstStep = async (method, set = []) =>
  (await trainSmall(demoOf(method), { with: [method], steps: 1, set })).steps[0];
const rewardsOf = (rollouts) => rollouts.map(({ reward }) => reward);
const someDiffer = (rollouts) => assert.ok(rollouts.some(({ reward, correct }) => reward !== Number(correct)));

/** Whether each line is right, the answer's last, worked out apart from the lab's own checker. */
function verdictsOn({ text, problem }) {
  const [start, ...moves] = problem.prompt.match(/[+-]?\d+/g);
  const lines = text.split('\n');
  const results = [start, ...lines.map((line) => line.split('=')[1])];
  return lines.map((line, at) =>
    at < lines.length - 1
      ? line === `${results[at]}${moves[at]}=${Number(results[at]) + Number(moves[at])}`
      : at === moves.length && line === `A:${results[at]}`,
  );
}

const qualityOf = (rollout) => {
  const verdicts = verdictsOn(rollout);
  return sum(verdicts.map(Number)) / Math.max(verdicts.length, rollout.problem.columns.steps + 1);
};

test('llm-proxy-reward pays the verdict in place of the outcome', async () => {
  const { rollouts, metrics } = await firstStep('llm-proxy-reward', ['rollout.prompts=12']);
  assert.deepEqual(
    rewardsOf(rollouts),
    rollouts.map((rollout) => Number(verdictsOn(rollout).every(Boolean))),
  );
  someDiffer(rollouts);
  assert.equal(
    metrics['reward/agreement'],
    mean(rollouts.map(({ reward, correct }) => Number(reward === Number(correct)))),
  );
});

test('carmo asks once for each prompt and once for each distinct reply', async () => {
  const { rollouts, groups, metrics } = await firstStep('carmo');
  assert.equal(
    metrics['judge_calls/quality'],
    sum(groups.map((group) => 1 + new Set(group.map(({ text }) => text)).size)),
  );
  for (const rollout of rollouts)
    assert.ok(Math.abs(rollout.reward - qualityOf(rollout)) <= 0.125 + 1e-9 && (4 * rollout.reward) % 1 === 0);
  someDiffer(rollouts);
});

test('cm2 withholds an item whose need is unmet', async () => {
  const { rollouts } = await firstStep('cm2', ['rollout.prompts=8']);
  const expected = rollouts.map(verdictsOn).map((verdicts) => {
    if (verdicts.length === 1) return 0;
    return 0.2 + (verdicts.slice(0, -1).every(Boolean) ? 0.5 + 0.3 * verdicts.at(-1) : 0);
  });
  assertClose(rewardsOf(rollouts), expected, 1e-12);
  assert.ok(rollouts.some((rollout) => rollout.reward === 0.2 && verdictsOn(rollout).at(-1)));
});

test('reasoning-arena leaves mixed groups alone, and gives the others something to learn from', async () => {
  const { groups, metrics } = await firstStep('reasoning-arena', ['rollout.prompts=12', 'rollout.group=3']);
  const tied = groups.filter((group) => new Set(group.map(({ correct }) => correct)).size === 1);
  for (const { reward, correct } of groups.filter((group) => !tied.includes(group)).flat())
    assert.equal(reward, Number(correct));
  for (const group of tied)
    for (const a of group) for (const b of group) if (qualityOf(a) > qualityOf(b)) assert.ok(a.advantage > b.advantage);
  assert.ok(tied.length < groups.length && tied.flat().some(({ advantage }) => advantage > 0.5));
  assert.equal(metrics['judge_calls/quality'] + metrics['judge_cached/quality'], 3 * tied.length);
  assert.deepEqual([metrics['reward/routed'], metrics['missing/quality']], [tied.length / 12, 0]);
});

test('clarity pays a lucky guess no more than an honest mistake', async () => {
  const { rollouts } = await firstStep('clarity', ['rollout.prompts=8']);
  const paid = { 'true,true': 1, 'true,false': 0, 'false,true': 0, 'false,false': -1 };
  const kinds = rollouts.map(({ correct, text }) => String([correct, /=(\d+)\nA:\1$/.test(text)]));
  assert.deepEqual(
    rewardsOf(rollouts),
    kinds.map((kind) => paid[kind]),
  );
  assert.equal(new Set(kinds).size, 4);
});

test('llm-critic-dense-rewards charges 0.2 for each token of a quoted line', async () => {
  const { groups } = await firstStep('llm-critic-dense-rewards');
  for (const group of groups) {
    const tokenRewards = group.map((rollout) => {
      const verdicts = verdictsOn(rollout);
      const lines = rollout.text
        .split('\n')
        .map((line, at) => [...Array(line.length).fill(verdicts[at] ? 0 : -0.2), 0]);
      return [...lines.flat().slice(0, -1), Number(rollout.correct)];
    });
    const baseline = mean(tokenRewards.map((own) => sum(own)));
    group.forEach(({ advantages }, index) =>
      assertClose(
        advantages,
        tokenRewards[index].map((_, at) => sum(tokenRewards[index].slice(at)) - baseline),
        1e-5,
      ),
    );
  }
  assert.ok(groups.flat().some(({ advantages }) => new Set(advantages).size > 1));
});

test("tp-grpo lowers a right reply's listed steps by the group's accuracy, and spares a wrong one's others", async (t) => {
  const { url } = await mockJudge(t, ({ response }, { prompt }) => {
    const isLong = response.includes('Step 3');
    return `Steps: ${!isLong ? 1 : prompt.includes('answer is right') ? '2, 3' : 2}`;
  });
  const set = [`rewards.process.server.url=${url}`];
  const lowered = { true: 0, false: 0 };
  for (const group of (await firstStep('tp-grpo', set)).groups) {
    const outcomes = group.map(({ correct }) => Number(correct));
    for (const { text, correct, advantages } of group) {
      const z = (correct - mean(outcomes)) / (standardDeviation(outcomes) || 1);
      const lines = text.split('\n');
      const listed = lines.length < 3 ? [0] : correct ? [1, 2] : [1];
      const expected = lines.map((_, at) => {
        if (at === lines.length - 1) return z;
        return correct ? z - listed.includes(at) * mean(outcomes) : listed.includes(at) * z;
      });
      assertClose(
        advantages,
        lines.flatMap((line, at) => Array(line.length + 1).fill(expected[at])),
        1e-3,
      );
      lowered[correct] += expected.some((value) => value !== z);
    }
  }
  assert.ok(lowered.true > 0 && lowered.false > 0);
});

test("the step judge's demo scores each line, in one call or in many", async () => {
  const viaPoints = (await trainSmall('lab-step-judge', { with: ['ppr-renorm'], steps: 1 })).steps[0];
  for (const { rollouts } of [viaPoints, await firstStep('tp-grpo')]) {
    for (const rollout of rollouts)
      assert.deepEqual(
        rollout.scores.process.steps.map(({ value }) => value === 1),
        verdictsOn(rollout),
      );
    assert.ok(rollouts.some(({ advantages }) => new Set(advantages).size > 1));
  }
});

test('the policy or an earlier stage can be the judge', async () => {
  const judge = (name, model) =>
    `{type: judge, name: ${name}, model: ${model}, template: "{question}{response}", fence: false, read: probabilities, weight: 0}`;
  const set = [`rewards=[{type: math}, ${judge('own', 'policy')}, ${judge('frozen', 'base')}]`, 'rollout.prompts=2'];
  const { steps } = await trainSmall('lab', { steps: 2, set });
  const [before, after] = steps.map(({ rollouts }) =>
    ['own', 'frozen'].map((name) => rollouts.map(({ scores }) => scores[name].value)),
  );
  assert.ok(before.flat().every((value) => value >= 0 && value <= 1 && value !== null));
  assert.deepEqual(before[0], before[1]);
  assert.notDeepEqual(after[0], after[1]);
});

test('a local judge gets no special id from a reply, and an empty or overlong prompt is a missing reward', async () => {
  const contexts = [];
  const generate = async (requests) =>
    requests.map(
      ({ context }) => contexts.push(context) && { tokens: byteTokenizer.encode('Score: 2<|end|>'), finish: 'stop' },
    );
  const model = async () => ({ tokenizer: byteTokenizer, contextLength: 400, generate, score: async () => [] });
  const scores = await (
    await createJudge({ model: 'policy' })
  ).score(completions(['a<|end|>', 'b'.repeat(400)]), { step: 1, model });
  assert.deepEqual([scores[0].value, scores[1].value, contexts.length], [0.25, null, 1]);
  assert.match(scores[1].reason, /fills the judge's context of 400/);
  assert.ok(!contexts[0].includes(byteTokenizer.endId));
  const bare = await createJudge({ model: 'policy', template: '{response}', fence: false });
  const [empty] = await bare.score(completions(['']), { step: 1, model });
  assert.match(empty.reason, /prompt is empty/);
});

test("a judge's keys and values get no more bytes than the policy's", () => {
  const shape = (layers, kvHeads) => ({
    biases: {},
    layers,
    family: 'llama',
    kvHeads,
    heads: 4,
    headSize: 64,
    width: 256,
    mlpWidth: 512,
  });
  assert.equal(limitsBeside({ cacheTokens: 8000 }, shape(3, 2), shape(30, 4), cpuMemory(2)).cacheTokens, 400);
  assert.equal(limitsBeside({ cacheTokens: 8000 }, shape(30, 4), shape(3, 2), cpuMemory(2)).cacheTokens, 8000);
});
