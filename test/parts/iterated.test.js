// Rounds, and the methods that select, pair or mend what a round samples.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { checkLabSteps } from '../../dist/lab/chains/working.js';
import { dryRun, loadRecipe, UserError } from '../../dist/index.js';
import { balanceOf } from '../../dist/parts/shared/batch/balance.js';
import { pairsOf } from '../../dist/parts/shared/losses/pairing.js';
import { readProposal } from '../../dist/parts/shared/generation/proposals.js';
import { range } from '../../dist/util/collections.js';
import { mean, sum } from '../../dist/util/numbers.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';
import { assertResumes, demoOf, trainSmall } from '../methods/demo.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from './parts.js';

const onFew = ({ set = [], ...options }) => ({ ...options, set: ['dataset.limit=64', ...set] });
const trainFew = (recipe, options) => trainSmall(recipe, onFew(options));
const textsOf = ({ rollouts }) => rollouts.map(({ text }) => text);
const trained = (rollouts) => rollouts.filter(({ advantage }) => advantage !== null);
const specOf = async (method, slot, name) =>
  (await loadRecipe({ recipe: demoOf(method), with: [method] })).recipe[slot].find((part) => part.name === name);

test('the policy that began a round samples all of it and is its reference, also after a resume', async () => {
  const options = { steps: 3, set: ['algorithm.round=2', 'train.lr=1e-3'] };
  const { steps } = await trainFew('lab-iterative-dpo', options);
  const still = await trainFew('lab', { steps: 3, set: ['train.lr=0'] });
  assert.deepEqual(textsOf(steps[1]), textsOf(still.steps[1]));
  assert.notDeepEqual(textsOf(steps[2]), textsOf(still.steps[2]));
  assert.deepEqual(
    steps.map(({ metrics }) => [metrics.round, Math.abs(metrics.loss - Math.LN2) < 1e-9, metrics.logprob_gap]),
    [
      [1, true, 0],
      [1, false, 0],
      [2, true, 0],
    ],
  );
  for (const { metrics, groups } of steps)
    assert.equal(metrics.pairs, groups.filter((group) => new Set(group.map(({ reward }) => reward)).size > 1).length);
  await assertResumes('lab-iterative-dpo', onFew(options));
});

test('rejection sampling stores every reply, and imitates the first right one of each prompt', async () => {
  const [{ groups, rollouts }] = (await trainFew('lab-rejection-sampling', { steps: 1 })).steps;
  assert.equal(rollouts.length, 32);
  assert.deepEqual(
    trained(rollouts),
    groups.flatMap((group) => group.find(({ correct }) => correct) ?? []),
  );
  assert.ok(trained(rollouts).length > 0);
});

test('the losses of a round read the policy at temperature 1, whatever sampled it', async () => {
  const lossAt = async (...set) =>
    (await trainFew('lab-rejection-sampling', { steps: 1, set: ['rollout.temperature=0.5', ...set] })).steps[0].metrics;
  const [plain, tempered] = [await lossAt(), await lossAt('updates.temperature=0.5')];
  assert.ok(plain.loss > 1.2 * tempered.loss, `${plain.loss} and ${tempered.loss}`);
  assert.deepEqual([plain.logprob_gap, tempered.logprob_gap], [0, 0]);
});

test("dno pairs a teacher's 5 with students' 6, 5 and 3 in five ways, and its loss has the right gradient", async () => {
  const spec = await specOf('dno', 'losses', 'policy');
  const group = (teacher, ...students) =>
    [rolloutOf(teacher, 2, { extra: true, text: 'yes' }), ...students.map((points) => rolloutOf(points, 2))].map(
      (one) => exampleOf(one),
    );
  const named = (examples) => pairsOf(examples, spec.all_pairs).map((pair) => pair.join('>'));
  const examples = group(5, 6, 5, 3);
  assert.deepEqual(named(examples).sort(), ['0>3', '1>0', '1>2', '1>3', '2>3']);
  assert.deepEqual(named(group(6, 5, 4)).sort(), ['0>2', '1>2']);
  assert.deepEqual(named(group(4, 4, 1)), []);

  const loss = await partOf('loss', spec);
  const round = { score: async (all) => all.map(() => ({ logProbs: [-2, -2] })) };
  const termOf = (some) => (current) => loss.prepare(some, contextOf({ models: { round }, current }));
  const outputsOf = (...totals) => totals.map((total) => ({ logProbs: Float64Array.of(-1, total + 1) }));
  const ahead = outputsOf(-4, -2);
  assertClose(evaluate(await termOf(group(3, 6))(ahead), ahead).value, 0.5981, 1e-4);
  await assertDifferentiates(termOf(examples), outputsOf(-3, -9, -2, -6), 'logProbs');
});

test("dno trains on the teacher's reply too, keeps it out of the metrics, and rehearses earlier rounds", async () => {
  const set = ['algorithm.round=1', 'modifiers.rehearse.share=1', 'modifiers.rehearse.decay=0'];
  const { steps } = await trainFew(demoOf('dno'), { with: ['dno'], steps: 3, set });
  const pairsIn = (group) => {
    const wins = (chosen, at) => (other) => chosen.reward >= 5 && chosen.reward - other.reward >= (at === 5 ? 2 : 1);
    return sum(group.map((chosen, at) => group.filter(wins(chosen, at)).length));
  };
  const own = steps.map(({ groups }) => sum(groups.map(pairsIn)));
  assert.ok(own.every((count) => count > 0));
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.pairs),
    [own[0], own[0] + own[1], own[1] + own[2]],
  );
  for (const { metrics, groups } of steps) {
    assertClose(metrics.loss, Math.LN2, 1e-9);
    assert.ok(groups.every((group) => group[5].text === group[5].problem.completion && group[5].reward === 6));
    assertClose(
      metrics.accuracy,
      mean(groups.flatMap((group) => group.slice(0, 5).map(({ correct }) => +correct))),
      1e-9,
    );
  }
});

test('rehearse brings back 30% of a round in the next, and 15% in the one after', async () => {
  const rehearse = await partOf('modifier', { type: 'rehearse' });
  const advantages = Float32Array.of(0);
  const examples = range(2000).map((group) => exampleOf(rolloutOf(1, 1, { group, sampledAt: 1 }), { advantages }));
  const shares = range(5).map((at) => {
    const given = at === 0 ? examples : [];
    const context = contextOf({ step: at + 1, round: { steps: 2 } });
    return (rehearse.recompose(given, context).examples.length - given.length) / examples.length;
  });
  [0, 0, 0.3, 0, 0.15].forEach((share, at) => assertClose(shares[at], share, share / 8));
});

test("b-star's balance, threshold and cap", async () => {
  const sample = (right, wrong) => [
    ...range(right).map(() => rolloutOf(1, 1)),
    ...range(wrong).map(() => rolloutOf(0, 1)),
  ];
  const balance = (...counts) => balanceOf(sample(...counts), { enough: 8, success_threshold: 0.5 });
  assert.deepEqual([balance(3, 1), balance(8, 2), balance(8, 0), balance(0, 0)], [0.28125, 0.8, 1, 0]);

  const reply = (outcome, reward, text) => rolloutOf(outcome, 1, { reward, text });
  const groups = [
    [reply(0, 0.15, 'a'), reply(1, 0.9, 'b'), reply(1, 1.1, 'c'), reply(1, 1.1, 'c'), reply(1, 0.8, 'd')],
    [reply(0, 0.1, 'e'), reply(1, 1, 'f')],
  ];
  async function kept(options) {
    const context = contextOf();
    const filter = await partOf('filter', { ...(await specOf('b-star', 'filters', 'best')), ...options });
    return [filter.keep(groups, context).map((group) => group.map(({ text }) => text).join('')), context.logged];
  }
  assert.deepEqual(await kept({}), [['cbd', 'f'], { 'best/threshold': 0.15, 'best/balance': 0.25, 'best/kept': 2 }]);
  assert.deepEqual((await kept({ fill: 1.5 }))[0], ['cb', 'f']);
});

test('b-star samples a round at the temperature whose probes held the most right replies', async () => {
  const temperatures = [5, 1, 0.01];
  const set = [`rollout.temperatures=[${temperatures}]`, 'rollout.reference=false', 'rollout.max_tokens=48'];
  const { steps } = await trainFew(demoOf('b-star'), { with: ['b-star'], set });
  const distinctRight = (rollouts) => [...new Set(rollouts.filter(({ correct }) => correct).map(({ text }) => text))];
  const found = temperatures.map((_, at) =>
    sum(steps[0].groups.map((group) => distinctRight(group.slice(8 + 8 * at, 16 + 8 * at)).length)),
  );
  assert.ok(found[1] > Math.max(found[0], found[2]), `${found}`);
  assert.deepEqual(
    steps.map(({ metrics }) => [metrics.temperature, metrics.generated_replies]),
    [
      [1, 128],
      [1, 32],
    ],
  );
  for (const group of steps[1].groups) {
    assert.deepEqual(textsOf({ rollouts: trained(group) }).sort(), distinctRight(group).sort());
    for (const { reward, correct, text, problem } of group)
      assertClose(reward, correct + 0.2 * checkLabSteps(text, problem).every(Boolean), 1e-9);
  }
});

/** The stage that int puts in front, as a last stage, whose rollouts can be read back. */
async function mendingKeys() {
  const { stages } = (await loadRecipe({ recipe: demoOf('int'), with: ['int'] })).recipe;
  const stage = stages.find(({ name }) => name === 'mended');
  return ['algorithm', 'rollout', 'rewards', 'filters'].map((key) => `${key}=${JSON.stringify(stage[key])}`);
}

test('int teaches the right start of a wrong attempt and one right step, and RL goes on from there', async () => {
  const [{ groups }] = (await trainFew(demoOf('int'), { steps: 1, set: await mendingKeys() })).steps;
  const taught = groups.flatMap((group) => trained(group).map((one) => ({ ...one, attempt: group[one.parent] })));
  assert.ok(taught.some(({ text }) => text.includes('\n')));
  for (const { text, tokens, problem, attempt, reward } of taught) {
    const wrongAt = checkLabSteps(attempt.text, problem).indexOf(false);
    const step = problem.completion.split('\n')[wrongAt];
    assert.equal(text, [...attempt.text.split('\n').slice(0, wrongAt), step].join('\n'));
    assert.deepEqual(tokens, [...Buffer.from(text)]);
    assert.ok(!attempt.correct && !step.includes(problem.answer) && reward >= 1 / 8);
  }

  const tune = ['stages.mended.train={steps: 3, lr: 1.0e-3}'];
  const [plain, changed] = [
    await trainFew(demoOf('int'), { steps: 1 }),
    await trainFew(demoOf('int'), { with: ['int'], steps: 1, set: tune }),
  ];
  const working = ({ steps }) => textsOf(steps[0]).filter((text) => text.includes('=')).length;
  assert.ok(working(changed) > working(plain), `${working(plain)}, then ${working(changed)}`);
});

test('int asks a critic twice, and drops what it cannot use', async (t) => {
  const asked = [];
  const url = await serve(t, async (request, response) => {
    const question = (await json(request)).messages[0].content;
    asked.push(question);
    const content = question.includes('<attempt>') ? 'Hm. {"location": 1, "content": "Go on."}' : 'My own solution.';
    response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: 'stop' }] }));
  });
  const set = [...(await mendingKeys()), 'rollout.prompts=8', `rollout.critic.server={url: "${url}"}`];
  const [{ rollouts }] = (await trainFew(demoOf('int'), { steps: 1, set })).steps;
  const wrong = rollouts.filter(({ sample, correct }) => sample < 2 && !correct);
  assert.deepEqual(
    rollouts.filter(({ sample }) => sample >= 2).map(({ text }) => text),
    wrong.flatMap(() => ['Go on.', 'Go on.']),
  );
  assert.ok(asked.some((question) => question.includes(`<reference>\n${wrong[0].problem.completion}\n`)));
  assert.match(asked.at(-1), /<solution>\nMy own solution\.\n[^]*<attempt>\nStep 1: /);

  const attempt = { problem: { answer: '42' }, steps: ['a', 'b', 'c', 'd'] };
  const read = (text) => readProposal({ text, cutOff: false }, attempt);
  const proposing = (location, content) => read(`So:\n${JSON.stringify({ location, content })}`);
  assert.deepEqual(proposing(3, 'Try {x} = 142 or 42.5.'), { location: 3, content: 'Try {x} = 142 or 42.5.' });
  assert.equal(
    read(String.raw`{"content": "Use \frac{1}{2} \times 4.\nThen add.", "location": "2"}`).content,
    'Use \\frac{1}{2} \\times 4.\nThen add.',
  );
  for (const unusable of [
    proposing(3, 'It is 42.'),
    proposing(5, 'x'),
    proposing(0, 'x'),
    proposing(1, ' '),
    read('{"loc'),
  ])
    assert.equal(unusable, undefined);
});

test('they say what they lack before any training', async () => {
  const folder = scratch({ 'unsolved.jsonl': '{"prompt": "12+1?", "answer": "13"}\n' });
  const unsolved = `dataset.source=${join(folder, 'unsolved.jsonl')}`;
  for (const [recipe, method, set, message] of [
    ['lab-tutored', 'dno', [unsolved], /rollout\.reference needs reference solutions/],
    ['lab', 'int', [unsolved], /"interventions" needs reference solutions/],
    ['lab', 'b-star', [], /needs a reward named "process"/],
    ['lab-iterative-dpo', null, ['updates.round=null'], /needs rounds\. Set updates\.round/],
    ['lab-dpo', null, ['losses.preference.reference=round'], /needs rounds/],
  ]) {
    const request = {
      recipe,
      with: method ? [method] : [],
      set: ['stages.base.dataset.limit=8', 'dataset.limit=8', ...set],
    };
    await assert.rejects(dryRun({ ...request, threads: 1 }), { constructor: UserError, message });
  }
});
