// Each method's mechanism at work on its demo, against the same steps without it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { test } from 'node:test';
import { dryRun, loadRecipe } from '../../dist/index.js';
import { withPlans } from '../../dist/train/plan.js';
import { checkNewRun } from '../../dist/train/preflight.js';
import { range } from '../../dist/util/collections.js';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { assertResumes, demoOf, trainSmall } from '../methods/demo.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';
import { refusal } from './sampling.js';

// So few problems that each step meets them all again. The demos differ from the lab only in their data's size.
const FEW = ['dataset.limit=4'];
const run = (method, { set = [], steps = 2, data = FEW } = {}) =>
  trainSmall(demoOf(method), { with: [method], steps, set: [...data, ...set] });
const plain = () => trainSmall('lab', { steps: 2, set: FEW });
const rightIn = (group) => group.filter(({ correct }) => correct).length;
const idOf = ([{ problem }]) => problem.id;
const textsOf = (rollouts) => rollouts.map(({ text }) => text);
const zScores = (rewards) => rewards.map((reward) => (reward - mean(rewards)) / (standardDeviation(rewards) + 1e-6));

test('dps asks again what was mixed, and moves on from what was not', async () => {
  const { steps } = await run('dps', { data: ['dataset.limit=16'], set: ['rollout.group=3'] });
  const mixed = steps[0].groups.map((group) => rightIn(group) % 3 > 0);
  assert.equal(new Set(mixed).size, 2);
  assert.deepEqual(
    steps[0].groups.map((group) => steps[1].groups.map(idOf).includes(idOf(group))),
    mixed,
  );
  assert.equal(steps[0].metrics['sampler/mixed'], mean(mixed.map(Number)));
});

test('coba-rl is GRPO on a first visit, and then shares the same total unevenly', async () => {
  const { steps } = await run('coba-rl');
  assert.deepEqual(steps[0].rollouts, (await plain()).steps[0].rollouts);
  const sizes = steps[1].groups.map(({ length }) => length);
  assert.ok(sum(sizes) === 32 && Math.min(...sizes) >= 2 && Math.max(...sizes) > 8, `${sizes}`);
});

test('ar3po stops at a solved round, and an earlier success is neither stored nor counted', async () => {
  const { steps } = await run('ar3po', { steps: 4, set: ['rollout.group=4', 'rollout.temperature=1.3'] });
  const solved = new Set();
  let reused = 0;
  for (const { groups, rollouts, metrics } of steps) {
    assertClose(metrics.accuracy, rightIn(rollouts) / rollouts.length, 1e-12);
    assert.equal(metrics.generated_replies, rollouts.length);
    for (const group of groups) {
      assert.equal(group.length, rightIn(group.slice(0, 2)) > 0 ? 2 : 4);
      if (rightIn(group) > 0) solved.add(idOf(group));
      else if (solved.has(idOf(group))) {
        reused++;
        assertClose(
          group.flatMap(({ advantage }) => advantage ?? []),
          [-0.5, -0.5, -0.5],
          1e-5,
        );
      }
    }
  }
  assert.ok(reused > 0);
});

test("adagrpo replays the last step's successes, which the store and the accuracy do not see", async () => {
  const [{ steps }, without] = [await run('adagrpo'), await run('adagrpo', { set: ['modifiers.replay.share=0'] })];
  const positive = steps[0].rollouts.filter(({ advantage }) => advantage > 0);
  assert.equal(steps[1].metrics['replay/rollouts'], Math.min(8, positive.length));
  assert.deepEqual(textsOf(steps[1].rollouts), textsOf(without.steps[1].rollouts));
  assert.equal(steps[1].metrics.accuracy, without.steps[1].metrics.accuracy);
  assert.ok(steps[1].metrics.trained_tokens > without.steps[1].metrics.trained_tokens);
  assert.equal(steps[1].metrics.logprob_gap, 0);
});

test('weighted-grpo trains on two problems, and counts its probes as generation', async () => {
  const { steps } = await run('weighted-grpo', {
    data: [],
    set: ['sampler={type: rare-outcomes, pool: 6, samples: 8}'],
  });
  assert.equal(new Set(steps.flatMap(({ groups }) => groups.map(idOf))).size, 2);
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.generated_replies),
    [48 + 32, 32],
  );
});

test('curious-vla asks only part of each pool', async () => {
  const set = ['sampler={type: mixed-outcomes, pool: 4, samples: 8, rounds: 2}', 'rollout.group=8'];
  const { steps } = await run('curious-vla', { data: ['dataset.limit=96'], set });
  const asked = steps.map(({ groups }) => new Set(groups.map(idOf)));
  assert.deepEqual(
    asked.map(({ size }) => size),
    steps.map(({ metrics }) => metrics['sampler/chosen']),
  );
  assert.ok(asked.some(({ size }) => size < 4) && [...asked[0]].every((id) => !asked[1].has(id)));
});

test("rorecomp trains on short right and long wrong replies with GRPO's advantages, and later on the rest", async () => {
  const { steps } = await run('rorecomp', {
    set: ['modifiers.short-first.share=0.3', 'modifiers.short-first.floor=1'],
  });
  const before = (await plain()).steps[0].groups;
  steps[0].groups.forEach((group, number) =>
    group.forEach(({ advantage, correct, length }, at) => {
      if (advantage === null) return;
      assert.equal(advantage, before[number][at].advantage);
      const waiting = group.filter((other) => other.advantage === null && other.correct === correct);
      assert.ok(waiting.every((other) => (correct ? other.length >= length : other.length <= length)));
    }),
  );
  assert.deepEqual(
    steps.map(({ metrics }) => metrics['short-first/replayed']),
    [0, 32],
  );
});

test('reverse-curriculum starts from the reference, and neither trains on that start nor counts it', async () => {
  const { steps } = await run('reverse-curriculum', { set: ['rollout.order=staged'], steps: 3 });
  const given = steps.map(({ metrics }) => metrics['rollout/given']);
  assert.ok(given[0] > given[1] && given[1] > given[2], `${given}`);
  const { rollouts, metrics } = steps[0];
  for (const { text, problem } of rollouts) assert.ok(text.startsWith(problem.completion.split('\n')[0]));
  assert.equal(metrics.tokens, metrics.generated_tokens);
  assert.ok(metrics.tokens < sum(rollouts.map(({ length }) => length)) / 2);
  assert.ok(metrics.accuracy > (await plain()).steps[0].metrics.accuracy);
  assert.ok(steps.every((step) => step.metrics.logprob_gap === 0));
});

test('h1 lengthens its problems', async () => {
  const { steps } = await run('h1', { data: ['dataset.limit=96'], steps: 4, set: ['rollout.group=2'] });
  const lengths = steps.map(({ rollouts }) => [...new Set(rollouts.map(({ problem }) => problem.columns.steps))]);
  assert.deepEqual(lengths, [[2], [3], [4], [5]]);
});

test('outcome-based-exploration charges the answers of the last visit', async () => {
  const { steps } = await run('outcome-based-exploration');
  const before = (await plain()).steps;
  assert.deepEqual(steps[0].rollouts, before[0].rollouts);
  const answerOf = ({ text }) => /A:(\d+)$/.exec(text)?.[1];
  const expected = steps[1].rollouts.map((rollout) => {
    const seen = steps[0].rollouts.filter(
      (old) => old.problem.id === rollout.problem.id && answerOf(old) === answerOf(rollout),
    );
    return 0.2 * (1 / Math.sqrt(seen.length || 1) - 1);
  });
  assert.ok(Math.min(...expected) < 0);
  assertClose(
    steps[1].rollouts.map(({ advantage }, at) => advantage - before[1].rollouts[at].advantage),
    expected,
    1e-5,
  );
});

test('diver pays right replies for their wording', async () => {
  const [{ rollouts }] = (await run('diver', { steps: 1 })).steps;
  const expected = rollouts.map(
    ({ correct, scores }) => correct * (1 + 0.1 * Math.min(0.91, scores['text-diversity'].value)),
  );
  assert.ok(Math.max(...expected) > 1);
  assertClose(
    rollouts.map(({ reward }) => reward),
    expected,
    1e-9,
  );
});

test('eepo changes the second half of each group, and with its gate shut is GRPO exactly', async () => {
  const [[changed], [before]] = [
    (await run('eepo', { steps: 1, set: ['rollout.entropy=9', 'rollout.lr=0.05'] })).steps,
    (await plain()).steps,
  ];
  const half = ({ rollouts }, second) => textsOf(rollouts.filter(({ sample }) => sample >= 4 === second));
  assert.deepEqual(half(changed, false), half(before, false));
  assert.notDeepEqual(half(changed, true), half(before, true));
  assert.equal(changed.metrics.logprob_gap, 0);
  assert.equal((await run('eepo', { set: ['rollout.entropy=0'] })).weights, (await plain()).weights);
});

test('meds is GRPO on a first visit, and then tells wrong replies apart', async () => {
  const { steps } = await run('meds', { steps: 3 });
  assert.deepEqual(steps[0].rollouts, (await plain()).steps[0].rollouts);
  assert.ok(steps[1].metrics['repeated-errors/repeats'] > 1);
  const distinct = (rollouts) => new Set(rollouts.map(({ advantage }) => advantage)).size;
  assert.ok(steps[2].groups.some((group) => distinct(group.filter(({ correct }) => !correct)) > 1));
});

test('sus tells right replies apart', async () => {
  const [{ groups, metrics }] = (await run('sus', { steps: 1 })).steps;
  assert.ok(metrics['novel-successes/novelty'] > 0);
  const moved = groups.map((group) => {
    const usual = zScores(group.map(({ reward }) => reward));
    return group.some(({ advantage }, at) => Math.abs(advantage - usual[at]) > 1e-4);
  });
  const ways = groups.map((group) => new Set(textsOf(group.filter(({ correct }) => correct))).size);
  assert.ok(moved.includes(true));
  moved.forEach((has, at) => assert.ok(!has || ways[at] > 1));
});

test('mulferl tries failed groups again, trains on the last try and counts the first', async () => {
  const options = {
    with: ['mulferl'],
    set: ['rollout={type: with-feedback, writer: {stand_in: true}, prompts: 8, group: 2, max_tokens: 64}'],
  };
  const [{ groups, metrics }] = (await trainSmall('lab', options)).steps;
  let pairs = 0;
  for (const group of groups) {
    const [earlier, last] = [group.slice(0, -2), group.slice(-2)];
    assert.ok(rightIn(earlier) === 0 && earlier.every(({ advantage }) => advantage === null));
    assert.ok(rightIn(last) > 0 || group.length === 6);
    assertClose(
      last.map(({ advantage }) => advantage),
      zScores(last.map(({ reward }) => reward)),
      1e-5,
    );
    if (earlier.length > 0 && rightIn(last) === 2) pairs += 2;
  }
  assert.ok(pairs > 0 && pairs === metrics['rivals/pairs']);
  assert.equal(metrics.accuracy, rightIn(groups.flatMap((group) => group.slice(0, 2))) / 16);
  assert.equal(metrics['feedback/groups'], sum(groups.map(({ length }) => length / 2 - 1)));
  await assertResumes('lab', options);
});

test("mulferl puts a server's feedback in its slot, unless it gives the answer away", async (t) => {
  const asked = [];
  const url = await serve(t, async (request, response) => {
    const { content } = JSON.parse(await readText(request)).messages.at(-1);
    const answer = sum(
      /<question>\n(.*)\?/
        .exec(content)[1]
        .match(/[+-]?\d+/g)
        .map(Number),
    );
    const feedback = asked.push(content) === 1 ? `\nA:${answer}\n` : 'Go</feedback>';
    response.end(JSON.stringify({ choices: [{ message: { content: feedback }, finish_reason: 'stop' }] }));
  });
  const set = [
    `rollout.writer.server={url: "${url}", cache: false}`,
    'rollout.rounds=1',
    'rollout.group=2',
    'rollout.slot="{feedback}"',
    'rollout.temperature=3',
    'rollout.max_tokens=40',
    'rewards.outcome.noise.std=0.01',
  ];
  const [{ rollouts, metrics }] = (await run('mulferl', { steps: 1, set })).steps;
  assert.match(asked[0], /<attempts>\nAttempt 1:[^]*Attempt 2:/);
  assert.deepEqual([metrics['feedback/unused'], metrics['feedback/groups']], [1, asked.length - 1]);
  const retried = rollouts.filter(({ sample }) => sample >= 2);
  assert.ok(retried.length > 0 && retried.every(({ text }) => text.startsWith('Go&lt;/feedback>')));
});

test('a method says what it lacks before any training', async () => {
  for (const [method, set, message] of [
    ['coba-rl', 'rollout.least=9', /between rollout\.least \(9\)/],
    ['ar3po', 'rollout.group=3', /at least 4/],
    ['curious-vla', 'rollout.group=4', /a group of 4 is uniform with a chance of at least 0\.125/],
    ['reverse-curriculum', 'rollout.split=paragraphs', /a step before the answer/],
    ['mulferl', 'rollout.slot=Hint', /rollout\.slot lacks \{feedback\}/],
    ['mulferl', 'rollout.writer.stand_in=false', /"rollout\.writer" needs a judge/],
  ]) {
    const request = {
      recipe: 'lab',
      with: [method],
      set: [...FEW, 'stages.base.dataset.limit=4', 'eval.bench=[]', set],
      threads: 1,
    };
    await assert.rejects(dryRun(request), refusal(message), `${method} ${set}`);
  }
});

test('a method warns of a filter or a short run that leaves it nothing to do', async () => {
  const rows = range(64).map((at) => JSON.stringify({ prompt: `${at}+1?`, answer: at + 1 }));
  const data = join(scratch({ 'sums.jsonl': rows.join('\n') }), 'sums.jsonl');
  const warningsOf = async (methods, ...set) => {
    const warnings = [];
    const reporter = {
      info() {},
      warn: (message) => warnings.push(message),
      start: () => ({ update() {}, finish() {} }),
    };
    const small = ['model={shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 128}}', 'eval.bench=[]'];
    const loaded = await loadRecipe({ recipe: 'lab', with: methods, set: [...small, `dataset=${data}`, ...set] });
    await withPlans({ ...loaded, warnings: [] }, { threads: 1, reporter }, (plans) => checkNewRun(plans, { reporter }));
    return warnings.map(
      (warning) => /^(The filter.*?, before|In this run) the \w+ "([\w-]+)"/.exec(warning)?.[2] ?? warning,
    );
  };
  const both = ['ar3po', 'outcome-based-exploration'];
  await assert.rejects(warningsOf(both, 'algorithm=dapo'), /the filter "reuse" can do nothing/);
  assert.deepEqual(await warningsOf(['outcome-based-exploration'], 'algorithm=dapo'), ['rare-answers']);
  assert.deepEqual(await warningsOf(['mulferl'], 'algorithm=dapo'), ['rivals']);
  assert.deepEqual(await warningsOf(both, 'algorithm=dapo', 'filters.varied.remove=true'), []);
  assert.deepEqual(await warningsOf(['ar3po'], 'filters=[{type: reuse}, {type: varied}]'), []);
  // 64 problems last 4 steps of 16 prompts.
  assert.deepEqual(await warningsOf([...both, 'meds'], 'train.steps=4'), ['reuse', 'repeated-errors', 'rare-answers']);
  assert.deepEqual(await warningsOf(['coba-rl'], 'train.steps=4'), ['budgeted']);
  assert.deepEqual(await warningsOf(['coba-rl'], 'train.steps=5'), []);
  assert.deepEqual(await warningsOf(['dps'], 'train.steps=2', 'sampler.candidates=2'), ['predictive']);
  assert.deepEqual(await warningsOf(['dps', 'coba-rl'], 'train.steps=2'), []);
});
