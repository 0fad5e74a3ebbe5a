// The methods that work with a poor reward, with none, or by choosing their data.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { dryRun, score } from '../../dist/index.js';
import { factorsOf } from '../../dist/parts/mixer/convergence.js';
import { createPart } from '../../dist/parts/registry.js';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { supervise } from '../../dist/util/reporter.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { assertResumes, demo, trainSmall } from './demo.js';

const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const folder = scratch({
  'reworded.jsonl': lines([{ question: 'Two and two?', paraphrase: 'Twice $2?', answer: '4' }]),
  'plain.jsonl': lines([{ question: '2+2?', answer: '4' }]),
  'phrases.jsonl': lines([
    { completion: 'Wait, I need to think. Hence, thus; WAIT. Alternatively not.', judge: 0.3 },
    { completion: 'Wait, I need to think. Hence, thus. Alternatively not.', judge: 0.6 },
    { completion: `wait thus hence therefore perhaps ${'a '.repeat(24)}`, judge: 0 },
  ]),
});
const file = (name) => join(folder, name);
const make = (seam, spec) => createPart(seam, spec, { seed: 1, warn() {} });
const SMALL_LAB = ['dataset.limit=64'];
const answerOf = ({ text }) => /A:(\d+)$/.exec(text)?.[1];

test("recap's weights are those of its worked example", () => {
  const flat = [1, 1, 1, 1];
  for (const scale of [1, 7]) {
    const [falling, settled] = factorsOf([[1, 1, 0.5, 0.5].map((loss) => scale * loss), flat], 2, 5);
    assertClose(falling, 1.1265, 1e-4);
    assertClose(settled, 0.8735, 1e-4);
  }
  assertClose(factorsOf([[1, 1, 0.5, 0.5], flat], 2, 1e9)[0], 1, 1e-8);
  assert.deepEqual(factorsOf([[1, 0.5, 0.1], flat], 2, 5), [1, 1]);
});

test("recap scales each part's advantages by a weight that follows the reward's history", async () => {
  const set = ['dataset.mix.answers.limit=32', 'dataset.mix.working.limit=32', 'mixer.window=1'];
  const options = { with: ['recap'], steps: 4, set };
  const { steps } = await trainSmall('lab-mixed', options);
  assert.equal(steps[1].metrics['weight/math'], 1);
  const [math, work] = ['math', 'shows-work'].map((name) => {
    const [older, recent] = [1, 2].map((at) => 1 - steps[at].metrics[`reward/${name}`]);
    return Math.exp((older / recent + Math.abs(older - recent) / (older + recent)) / 5);
  });
  const weight = (2 * math) / (math + work);
  assert.ok(Math.abs(weight - 1) > 1e-3);
  assertClose(steps[3].metrics['weight/math'], weight, 1e-6);
  for (const group of steps[3].groups.filter((own) => own.some(({ advantage }) => advantage !== 0))) {
    const spread = Math.hypot(...group.map(({ advantage }) => advantage)) / Math.sqrt(group.length - 1);
    assertClose(spread, group[0].problem.dataset === 'answers' ? weight : 2 - weight, 1e-4);
  }
  await assertResumes('lab-mixed', options, 3);
});

test('precision and violation recall are those of the worked example', async () => {
  const logged = {};
  const group = [1, 1, 1, 1, 1, 0].map((value, at) => ({ correct: at < 2, scores: { judge: { value } } }));
  const audit = await make('filter', { type: 'audit', threshold: 0.5 });
  assert.deepEqual(audit.keep([group], { step: 1, log: (name, value) => (logged[name] = value) }), [group]);
  assert.deepEqual(logged, { 'precision/judge': 0.4, 'violation_recall/judge': 0.25 });
});

test('only prompts that were solved once, with at most one soft constraint, stay in use', async () => {
  const spec = { type: 'learnable', visits: 3, success_threshold: 1, at_most: { soft: 1 } };
  const sampler = await make('sampler', spec);
  const problems = [[], ['a'], '["a", "b"]'].map((soft) => ({ columns: { soft } }));
  const observe = (outcomes) =>
    sampler.observe(
      [{ index: 0 }, { index: 1 }],
      outcomes.map((outcome) => [{ outcome }]),
      { log() {} },
    );
  observe([0, 0]);
  observe([0, 1]);
  assert.deepEqual(new Set(sampler.pick(6, problems)), new Set([0, 1]));
  observe([0, 0]);
  assert.deepEqual(sampler.pick(4, problems), [1, 1, 1, 1]);
  // As older checkpoints hold it.
  sampler.state = { drawn: 0, failures: { 0: -1, 1: 3 } };
  assert.deepEqual(sampler.pick(4, problems), [0, 0, 0, 0]);
  sampler.state = { drawn: 0, failures: { 0: 3, 1: 3 } };
  assert.deepEqual(new Set(sampler.pick(16, problems)), new Set([0, 1]));
});

test('precision-over-diversity stops asking what its pilot never solved', async () => {
  const set = ['dataset.limit=8', 'rollout.group=2', 'sampler.visits=1'];
  const options = { with: ['precision-over-diversity'], steps: 4, set };
  const { steps } = await trainSmall('lab-few', options);
  const pilot = steps.slice(0, 2).flatMap(({ groups }) => groups);
  const solved = pilot.filter((group) => group.some(({ correct }) => correct)).map(([{ problem }]) => problem.id);
  assert.ok(solved.length < 8);
  assert.equal(steps[3].metrics.retired, 8 - solved.length);
  assert.ok(steps.slice(2).every(({ rollouts }) => rollouts.every(({ problem }) => solved.includes(problem.id))));
  await assertResumes('lab-few', options, 2);
});

test("votes cross over as in co-reward's worked example, with no gold answer", async () => {
  const vote = await make('reward', { type: 'vote', voters: 'partner', labels: 'all' });
  const pay = async (...groups) => {
    const completions = groups.flatMap((answers, group) =>
      answers.map((answer) => ({ problem: { id: 'x' }, group, text: answer ? `\\boxed{${answer}}` : 'hm' })),
    );
    return (await vote.score(completions, {})).map(({ value }) => value);
  };
  assert.deepEqual(await pay([4, 4, 5, null], [5, 5, 5, 4]), [0, 0, 1, 0, 0, 0, 0, 1]);
  assert.deepEqual(await pay([null, null], [5, null]), [0, 0, 0, 0]);
  assert.deepEqual(await pay([7, 6, 6, 7], [6, 7]), [0, 1, 1, 0, 0, 1]);
  await assert.rejects(pay([1]), /two groups/);
});

test("co-reward asks each problem two ways, and pays for the other way's majority", async () => {
  const options = { with: ['co-reward'], set: SMALL_LAB };
  const groups = (await trainSmall('lab', options)).steps.flatMap((step) => step.groups);
  groups.forEach((group, at) => {
    const other = groups[at ^ 1];
    const terms = ([{ problem }]) => problem.prompt.match(/[+-]?\d+/g).sort();
    assert.deepEqual(terms(group), terms(other));
    const votes = (answer) => other.filter((rollout) => answer && answerOf(rollout) === answer).length;
    const label = other.map(answerOf).reduce((best, answer) => (votes(answer) > votes(best) ? answer : best));
    assert.deepEqual(
      group.map(({ reward }) => reward),
      group.map((rollout) => Number(answerOf(rollout) === label)),
    );
  });
  assert.ok(groups.some(([{ problem }], at) => problem.prompt !== groups[at ^ 1][0].problem.prompt));
  await assertResumes('lab', options);
});

test("a paraphrase takes the question's place in the template, and co-reward says when there is none", async () => {
  const { train } = await loadTask({ source: file('reworded.jsonl'), template: 'Q: {question} Go.' }, supervise({}));
  assert.equal(train[0].paraphrase, 'Q: Twice $2? Go.');
  const request = { recipe: 'lab', with: ['co-reward'], threads: 1 };
  const quick = ['stages.base.dataset.limit=8', `dataset=${file('plain.jsonl')}`];
  await assert.rejects(dryRun({ ...request, set: quick }), /dataset\.fields\.paraphrase/);
  await assert.rejects(dryRun({ ...request, set: [...quick, 'rollout.prompts=3'] }), /must be even/);
});

test("noisy-rewards negates whole groups' advantages, and leaves accuracy true", async () => {
  const signs = async (tune) => {
    const { plain, changed } = await demo('noisy-rewards', {
      steps: 1,
      set: [...SMALL_LAB, 'rollout.prompts=12'],
      tune,
    });
    assert.equal(changed.steps[0].metrics.accuracy, plain.steps[0].metrics.accuracy);
    return changed.steps[0].groups.map((group, at) => {
      const before = plain.steps[0].groups[at];
      const sign = group[0].reward === before[0].reward ? 1 : -1;
      group.forEach(({ advantage }, sample) => assertClose(advantage, sign * before[sample].advantage, 1e-6));
      return sign;
    });
  };
  assert.deepEqual(new Set(await signs([])), new Set([1, -1]));
  assert.equal(mean(await signs(['rewards.outcome.noise.flip=1'])), -1);
});

test('phrases count once each, repetition costs, and they soften only a low score', async () => {
  const formula = 'if(row.judge < 0.5, min(1, row.judge + 0.1 * phrases), row.judge)';
  const { rows } = await score({
    subject: file('phrases.jsonl'),
    reward: ['phrases', `{type: formula, formula: "${formula}"}`],
  });
  // The third has 10 runs of 20 words, of which one kind repeats.
  [0.25, 0.25, 0.15].forEach((value, at) => assertClose(rows[at].rewards.phrases, value, 1e-12));
  [0.325, 0.6].forEach((value, at) => assertClose(rows[at].rewards.formula, value, 1e-12));
});

test("spurious-rewards pays without regard to the answer, or for the starting model's fixed vote", async () => {
  const run = (reward, steps = 1) =>
    trainSmall('lab', { with: ['spurious-rewards'], steps, set: ['dataset.limit=4', ...reward] });
  const [{ rollouts: tossed }] = (await run([])).steps;
  assert.equal(new Set(tossed.map(({ reward, correct }) => `${reward} ${correct}`)).size, 4);
  const [{ rollouts: formed }] = (await run(['rewards.outcome={type: format}', 'rollout.temperature=1.5'])).steps;
  assert.ok(formed.some(({ reward, correct }) => reward === 1 && !correct));

  const vote = 'rewards.outcome={type: vote, voters: reference, samples: 2}';
  const voted = (await run([vote], 2)).steps.flatMap(({ rollouts }) => rollouts);
  const labelOf = ({ scores }) => scores.vote.reason.replace('the vote is ', '');
  const labels = new Map(voted.map((rollout) => [rollout.problem.id, labelOf(rollout)]));
  for (const rollout of voted)
    assert.equal(rollout.reward, Number(answerOf(rollout) === labels.get(rollout.problem.id)));
  const [{ rollouts: wrong }] = (await run([vote, 'rewards.outcome.labels=wrong'])).steps;
  for (const { problem, reward } of wrong) assert.equal(reward === null, labels.get(problem.id) === problem.answer);
  assert.ok(wrong.some(({ reward }) => reward !== null));
});

test("the vote's worked example enters the wrong labels only if the gold differs", async () => {
  const vote = await make('reward', { type: 'vote', voters: 'group', labels: 'wrong' });
  vote.preflight({ task: await loadTask({ source: file('plain.jsonl') }, supervise({})), rollout: { group: 4 } });
  const texts = ['\\boxed{3}', '\\boxed{3}', '\\boxed{5}', ''];
  const completions = range(8).map((at) => ({
    problem: { answer: at < 4 ? '5' : '3' },
    group: at >> 2,
    text: texts[at % 4],
  }));
  assert.deepEqual(
    (await vote.score(completions, {})).map(({ value }) => value),
    [1, 1, 0, 0, null, null, null, null],
  );
});
