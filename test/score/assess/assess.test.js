import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assessScorer, evaluate, evaluateBestOf, train } from '../../../dist/index.js';
import { bestOf, rerank, rewardVariance, tiersOf } from '../../../dist/score/assess/reranking.js';
import { range } from '../../../dist/util/collections.js';
import { residentWorkspace, TINY } from '../../support/cli.js';
import { needsSharedData, sharedData } from '../../support/needs.js';

const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-3, `${actual} is not ${expected}`);
const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const pair = (subset, chosen, rejected) => ({ prompt: 'p', subset, chosen, rejected });
const solution = (problem, type, score) => ({ problem, solution_type: type, eval_solution: [score, 'so'] });
const CODE = ['cpp', 'go', 'java', 'js', 'python', 'rust'];

const space = residentWorkspace({
  ...TINY,
  'pairs.jsonl': jsonl([
    pair('math-prm', '2', '1'),
    pair('math-prm', '1', '1.0'),
    ...CODE.map((name) => pair(`hep-${name}`, '10', '5')),
    pair('x', 'a', 'a'),
  ]),
  'styles.json': JSON.stringify([pair('s', ['1', '3', '5'], ['0', '4', '4.5'])]),
  'many.jsonl': jsonl([
    solution('p', 'chosen', '0.8'),
    ...['0.9', '0.8', '0.1'].map((score) => solution('p', 'rejected', score)),
  ]),
  'steps.jsonl': jsonl(
    [
      [['0.9', '0.4', '0.1'], 1],
      [['0.4', '0.9'], 1],
      [['0.9', '0.6'], -1],
    ].map(([steps, label]) => ({ problem: 'p', steps, label })),
  ),
  'samples.csv': 'prompt,completion,correct\np,1,0\np,2,1\np,3,false\np,4,TRUE\n',
  'always.mjs': `export default { seam: 'reward', create: () => ({ score: (all) => all.map(() => ({ value: 1, steps: [] })) }) };`,
  // Each completion, and each step, states its own score.
  'stated.mjs': `export default { seam: 'reward', create: () => ({ score: (all) => all.map(({ text, stepEnds }) => ({
    value: parseFloat(text),
    steps: stepEnds?.map((characters, at) => ({ characters, value: parseFloat(text.slice(stepEnds[at - 1] ?? 0)) || 0 })),
  })) }) };`,
});
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const file = (name) => join(space.folder, name);
const engine = { store: space.store, threads: 1 };
const assessed = async (bench, scorer = file('stated.mjs')) =>
  (await assessScorer({ ...engine, scorer, bench: [bench] })).results[0];

test('rewardbench: a tie counts for nothing, maths weighs as much as code, and an empty section is left out', async () => {
  const { problems, accuracy, figures } = await assessed(file('pairs.jsonl'));
  assert.deepEqual(
    [problems, accuracy, figures.reasoning, figures.chat, figures.overall],
    [8, 7 / 8, 0.75, undefined, undefined],
  );
  assert.deepEqual([figures.ties, figures.longer], [1 / 8, 6.5 / 8]);
});

test('RM-Bench: a pairing is hard where the worse completion has the richer style', async () => {
  const { accuracy, figures } = await assessed(file('styles.json'));
  assert.deepEqual([accuracy, figures.easy, figures.normal, figures.hard], [5 / 9, 1, 2 / 3, 0]);
});

test('rewardmath: a tie hurts the rank', async () => {
  const { accuracy, figures } = await assessed(file('many.jsonl'));
  assert.deepEqual([accuracy, figures.mean_reciprocal_rank, figures.chance], [0, 1 / 3, 1 / 4]);
});

test('ProcessBench: the first step below the threshold must be the first wrong one', async () => {
  const { figures } = await assessed(file('steps.jsonl'));
  assert.deepEqual(figures, { on_wrong_solutions: 0.5, on_right_solutions: 1, f1: 2 / 3, missing: 0 });
  await assert.rejects(assessed(file('steps.jsonl'), 'random'), /scores no steps/);
  await assert.rejects(assessed(file('sums.jsonl')), /This file has: prompt, answer, completion/);
});

test('ppe: the best-of curve, and an oracle has no loss', async () => {
  const { curve, ppe } = (await assessed(file('samples.csv'))).reranking;
  [0.5, 2 / 3, 1].forEach((expected, at) => near(curve[at].accuracy, expected));
  assert.equal(ppe.pairwise_accuracy, 0.75);
  const oracle = rerank([[0, 1, 1, 0, 0].map((mark) => ({ score: mark, correct: mark === 1, length: 1 }))]);
  near(oracle.ppe.loss, 0);
  assert.deepEqual([oracle.ppe.auc, oracle.ranking_accuracy], [1, 1]);
});

test('best-of-n equals the mean over every draw, with ties and missing scores', () => {
  const replies = [
    [1, 1],
    [1, 0],
    [null, 1],
    [3, 0],
    [2, 1],
    [2, 1],
  ].map(([score, right]) => ({ score, correct: !!right }));
  const draws = range(64).map((mask) => replies.filter((_, at) => mask & (1 << at)));
  const average = (values) => values.reduce((a, b) => a + b) / values.length;
  for (const n of [1, 2, 3, 6]) {
    const picks = draws
      .filter(({ length }) => length === n)
      .map((drawn) => {
        const top = Math.max(...drawn.map(({ score }) => score ?? -9));
        return average(drawn.filter(({ score }) => (score ?? -9) === top).map(({ correct }) => +correct));
      });
    near(bestOf(tiersOf(replies), n), average(picks));
  }
});

test('reward-variance: the standardised variance ignores scale and shift', () => {
  const scores = [
    [0, 2],
    [10, 10],
  ];
  assert.equal(rewardVariance(scores).raw, 1);
  for (const scale of [1, 7])
    near(rewardVariance(scores.map((own) => own.map((score) => scale * score + 3))).standardized, 0.0361);
});

test("--best-of with the run's own exact reward reaches pass@n, and with a random one stays near pass@1", async () => {
  await train({ ...engine, recipe: file('tiny.yaml'), name: 'policy', set: ['train.steps=1', 'eval.bench=[]'] });
  const flags = ['--bench', 'held.jsonl', '--temperature', '1', '--max-tokens', '8', '--threads', '1'];
  const [exact] = (await space.json('eval', 'policy', '--best-of', '8', ...flags)).results;
  near(exact.best_of.accuracy, exact.pass_at_k[8]);
  const asked = { ...engine, bench: [file('held.jsonl')], temperature: 1, maxTokens: 8, bestOf: 8 };
  const [blind] = (await evaluateBestOf({ ...asked, scorer: 'random' })).results;
  assert.equal(blind.id, exact.id);
  assert.ok(
    Math.abs(blind.best_of.accuracy - blind.accuracy) < 0.15 && blind.best_of.accuracy < exact.best_of.accuracy - 0.2,
  );
});

test("a run's own scorers rank its completions and are tested on files, and a scorer is never taken for a policy", async () => {
  const stage = { type: 'reward-model', dataset: { source: file('pairs.jsonl') }, train: { steps: 2, batch: 4 } };
  const model = { shape: { layers: 1, width: 16, heads: 2, mlp: 32, context: 64, init_std: 0.1 } };
  const rewards = [
    { type: 'model', name: 'quality', source: 'rm', baseline: {} },
    { type: 'kl', weight: -0.1 },
    { type: 'judge', model: 'policy', template: '{response}', mode: 'yes-no', read: 'probabilities', weight: 0 },
    { type: 'formula', name: 'size', formula: 'tokens', weight: 0 },
    { type: 'formula', name: 'doubled', formula: '2 * size', weight: 0 },
  ];
  const rollout = { prompts: 1, group: 2, max_tokens: 4 };
  const paid = { stages: [{ name: 'rm', model, ...stage }], model, dataset: file('sums.jsonl'), rewards, rollout };
  writeFileSync(file('paid.yaml'), JSON.stringify({ ...paid, train: { steps: 1 } }));
  writeFileSync(file('scorer.yaml'), JSON.stringify({ model, ...stage }));
  await train({ ...engine, recipe: file('paid.yaml'), name: 'paid' });

  const asked = { ...engine, bench: [file('held.jsonl')], limit: 2, temperature: 1, maxTokens: 4 };
  const curveBy = async (scorer) =>
    (await evaluateBestOf({ ...asked, subject: 'paid', bestOf: 4, scorer })).results[0].best_of.curve;
  const byStage = await curveBy('rm');
  assert.ok(byStage.at(-1).proxy > byStage[0].proxy);
  for (const scorer of [undefined, 'quality']) assert.deepEqual(await curveBy(scorer), byStage);
  near((await curveBy('doubled'))[0].proxy, 2 * (await curveBy('size'))[0].proxy);

  await train({ ...engine, recipe: file('scorer.yaml'), name: 'scorer' });
  const onFile = await assessScorer({ ...engine, run: 'paid', scorer: 'rm', bench: [file('pairs.jsonl')] });
  assert.deepEqual(onFile.results, [await assessed(file('pairs.jsonl'), 'scorer')]);
  for (const subject of [undefined, join(space.store, 'scorer/step-000002')])
    await assert.rejects(evaluate({ ...asked, subject }), /is a scorer, and writes no completions/);
  await assert.rejects(evaluateBestOf({ ...asked, bestOf: 2, scorer: 'math' }), /Name the policy first/);
});

test('the published files are read whole', needsSharedData(), async () => {
  const styles = await assessed(join(sharedData, 'rm_bench/chat_filtered.json'), file('always.mjs'));
  assert.deepEqual([styles.format, styles.problems, styles.accuracy, styles.figures.ties], ['styles', 129, 0, 1]);
  const many = await assessed(join(sharedData, 'rewardmath/RewardMATH_pairwise.json'), 'random');
  assert.deepEqual([many.problems, many.samples], [2, 10]);
  const steps = await assessed(join(sharedData, 'processbench/math.json'), file('always.mjs'));
  assert.deepEqual([steps.problems, steps.accuracy, steps.figures.f1], [1000, 0.406, 0]);
});
