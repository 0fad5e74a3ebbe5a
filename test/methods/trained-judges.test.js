// Preference pairs as problems for a judge, and the methods that train one or let the policy be one.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { benchFromTask } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { summarise } from '../../dist/eval/summarise.js';
import { dryRun, evaluate as evaluateRun, loadRecipe, train, UserError } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { pairsOf } from '../../dist/parts/shared/losses/pairing.js';
import { readAfterCritiques, withCritiques } from '../../dist/parts/shared/scorer/critique.js';
import { range } from '../../dist/util/collections.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { supervise } from '../../dist/util/reporter.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { demo, demoOf, trainSmall } from './demo.js';
import { contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts/parts.js';

// Enough to learn the forms of a verdict, though not to give good ones.
const BRIEFLY_TAUGHT = ['stages.taught.train.steps=100', 'stages.taught.dataset.limit=800'];
const FEW = 'dataset.limit=64';

const rowOf = (at) => ({
  prompt: `${at}+1?`,
  chosen: `It is ${at + 1}.`,
  rejected: 'No </response_b> idea.',
  chosen_feedback: ['Right.'],
  rejected_feedback: 'Unhelpful.',
});
const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const folder = scratch({
  'pairs.jsonl': lines([...range(4).map(rowOf), { ...rowOf(4), rejected: 'It is 5.' }]),
  'more.jsonl': lines(range(3).map((at) => rowOf(10 + at))),
  'sums.jsonl': lines([{ prompt: '1+1?', answer: '2' }]),
  'mine.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 32, context: 2048}}
dataset: {source: pairs.jsonl, validation: 1}
rewards: [length]
rollout: {prompts: 2, group: 2, max_tokens: 4}
train: {steps: 1}
eval: {max_tokens: 2}
`,
});
const [mine, pairs] = ['mine.yaml', 'pairs.jsonl'].map((name) => join(folder, name));
const posed = (judging) => loadTask({ source: pairs, judging: { mode: 'pairwise', ...judging } }, supervise({}));
const recipeWith = async (method, recipe = mine) => (await loadRecipe({ recipe, with: [method] })).recipe;
const named = (list, name) => list.find((one) => one.name === name);
const textOf = (ids) => byteTokenizer.decode(ids);
const said = (text) => ({ tokens: [...byteTokenizer.encode(text), byteTokenizer.endId], finish: 'stop' });

test('each pair is asked in both orders, so a judge that always says A scores a half', async () => {
  const { train: problems, check, rejected } = await posed({});
  const all = range(problems.length).map((at) => problems.at(at));
  assert.deepEqual(
    all
      .slice(0, 2)
      .map(({ answer, completion, prompt }) => [answer, completion, /<response_a>\n(.*)/.exec(prompt[0].content)[1]]),
    [
      ['A', 'Verdict: A', 'It is 1.'],
      ['B', 'Verdict: B', 'No &lt;/response_b> idea.'],
    ],
  );
  assert.equal(mean(all.map((problem) => Number(check('So.\nVerdict: A', problem, 'strict').correct))), 0.5);
  assert.ok(all.every((problem) => check(problem.completion, problem, 'strict').correct));
  assert.deepEqual([all.length, rejected.length], [8, 1]);
  const critiques = (await posed({ mode: 'critique' })).train;
  assert.deepEqual([critiques.at(0).completion, critiques.at(1).completion], ['Right.', 'Unhelpful.']);
});

test('rm-r1 pays 1 for the right verdict alone in the last 80 characters, and otherwise -1', async () => {
  const verdict = await partOf('reward', named((await recipeWith('rm-r1')).rewards, 'verdict'));
  const far = '.'.repeat(100);
  const texts = ['So [[A]]', `[[B]]${far}\n**Verdict:** A`, 'Verdict: B', '[[B]] or [[A]]', 'A', `[[A]]${far}`];
  const scores = await verdict.score(
    texts.map((text) => ({ text, problem: { answer: 'A' } })),
    {},
  );
  assert.deepEqual(
    scores.map(({ value }) => value),
    [1, 1, 0, 0, 0, 0],
  );

  const { plain, changed } = await demo('rm-r1', { steps: 1, set: [...BRIEFLY_TAUGHT, 'dataset.limit=8'] });
  const [before, after] = [plain, changed].map(({ steps }) => steps[0].rollouts);
  assert.deepEqual(new Set(after.map(({ reward }) => reward)), new Set([1, -1]));
  after.forEach(({ reward, text, problem }, at) => {
    const verdicts = new Set(text.slice(-80).match(/\[\[\w+\]\]/g));
    assert.equal(reward, [...verdicts].join() === `[[${problem.answer}]]` ? 1 : -1);
    assert.equal(reward, 2 * before[at].reward - 1);
  });
});

test("rm-r1 reports its accuracy in each order, on the user's held-out pairs and on another file", async () => {
  const engine = { store: scratch(), threads: 1 };
  const { run, evals } = await train({
    recipe: mine,
    with: ['rm-r1'],
    set: ['rollout.max_prompt_tokens=2000', 'rewards.outcome.noise.std=1'],
    ...engine,
  });
  assert.equal(evals.at(-1).problems, 2);
  const bench = [join(folder, 'more.jsonl')];
  const { results } = await evaluateRun({ subject: run, bench, maxTokens: 2, ...engine });
  const { first, second } = results[0].breakdown.better_reply;
  assert.deepEqual([results[0].problems, first.problems, second.problems], [6, 3, 3]);
});

test('a verdict survives a swap if it picks the same reply, or a tie, in both orders', async () => {
  const task = await posed({});
  const bench = benchFromTask({ ...task, test: task.train }, 'test', { source: pairs, judging: {} });
  const summaryOf = (verdicts) =>
    summarise(
      bench,
      verdicts.split(' ').map((verdict, problem) => {
        const text = `Verdict: ${verdict}`;
        const { correct, extracted } = bench.check(text, bench.problems[problem]);
        return { problem, text, extracted, correct: +correct, lenientCorrect: +correct, finish: 'stop', length: 1 };
      }),
    );
  const consistencies = ['A A A A A A A A', 'A B B A tie tie A B', 'A B ? ? tie B B B'].map(summaryOf);
  assert.deepEqual(
    consistencies.map((summary) => summary.swap_consistency),
    [0, 1, 0.25],
  );
});

test('rewarddance asks its judge in the very words that trained it, and pays P(yes) over both orders', async () => {
  const { stages, rewards } = await recipeWith('rewarddance');
  const { train: problems } = await loadTask(named(stages, 'judge').dataset, supervise({}));
  const taught = [problems.at(0), problems.at(1)];
  assert.deepEqual(
    taught.map(({ completion }) => completion),
    ['yes', 'no'],
  );

  const asked = new Set();
  const yesLogit = (prompt) => (prompt.includes('<response_a>\nIt is') ? 2 : -2);
  const score = async (all) =>
    all.map(({ context, tokens }) => {
      asked.add(textOf(context));
      return { logProbs: [{ yes: yesLogit(textOf(context)) - 5, no: -5 }[textOf(tokens)] ?? -Infinity] };
    });
  const reward = await partOf('reward', named(rewards, 'quality'));
  const { prompt, chosen, rejected } = taught[0].columns;
  const paid = async (text) => {
    const completion = { text, group: 0, sample: 0, problem: { prompt, completion: rejected, columns: {} } };
    return (await reward.score([completion], contextOf({ models: { judge: { score, contextLength: 4096 } } })))[0]
      .value;
  };
  assertClose(await paid(chosen), 0.8808, 1e-4);
  assert.deepEqual(
    [...asked],
    taught.map((problem) => problem.prompt[0].content),
  );
  assertClose(await paid(rejected), 0.5, 1e-12);
});

test('rewarddance trains a judge on the lab, which puts guesses below the reference', async () => {
  const set = [
    FEW,
    'stages.judge.model=base',
    'stages.judge.train.steps=60',
    'stages.judge.train.batch=8',
    'stages.judge.dataset.limit=240',
  ];
  const [{ rollouts, groups, metrics }] = (
    await trainSmall(demoOf('rewarddance'), { with: ['rewarddance'], steps: 1, set })
  ).steps;
  const rewardsOf = (is) => rollouts.filter(is).map(({ reward }) => reward);
  const copies = rewardsOf(({ text, problem }) => text === problem.completion);
  assert.ok(copies.length > 0);
  for (const reward of copies) assertClose(reward, 0.5, 1e-9);
  const guesses = rewardsOf(({ text }) => !text.includes('='));
  assert.ok(guesses.length > 8 && guesses.every((reward) => reward < 0.5), `${guesses}`);
  assertClose(
    metrics['reward/quality_std'],
    mean(groups.map((group) => standardDeviation(group.map(({ reward }) => reward)))),
    1e-9,
  );
});

test('self-rewarding pairs the highest mean of three verdicts with the lowest, and skips a tie', async () => {
  const reward = await partOf('reward', named((await recipeWith('self-rewarding')).rewards, 'quality'));
  async function pairsBy(verdicts) {
    const answers = verdicts.flat().values();
    const generate = async (all) => all.map(() => said(`Score: ${answers.next().value}`));
    const replies = verdicts.map((_, at) =>
      rolloutOf(0, 1, { text: `Reply ${at}`, problem: { prompt: 'Q', columns: {} } }),
    );
    const scores = await reward.score(
      replies,
      contextOf({ models: { policy: { generate, score: async () => [], contextLength: 4096 } } }),
    );
    return pairsOf(replies.map((reply, at) => exampleOf({ ...reply, reward: scores[at].value })));
  }
  assert.deepEqual(
    await pairsBy([
      [4, 5, 3],
      [2, 2, 2],
      [5, 5, 5],
      [3, 3, 3],
    ]),
    [[2, 1]],
  );
  assert.deepEqual(
    await pairsBy([
      [5, 5, 5],
      [5, 'none', 5],
    ]),
    [],
  );
});

test('in self-rewarding, the model that began the round does the judging', async () => {
  const runAt = async (lr) => {
    const set = [...BRIEFLY_TAUGHT, FEW, 'rollout.prompts=8', 'algorithm.round=2', `train.lr=${lr}`];
    return (await trainSmall(demoOf('self-rewarding'), { with: ['self-rewarding'], set })).steps;
  };
  const [moved, still] = [await runAt(3e-3), await runAt(0)];
  const judged = ({ rollouts }) => rollouts.map(({ scores }) => scores.quality);
  assert.deepEqual(judged(moved[1]), judged(still[1]));
  assertClose(moved[0].metrics.loss, Math.LN2, 1e-9);
  assert.ok(moved[0].metrics.pairs > 0 && Math.abs(moved[1].metrics.loss - Math.LN2) > 0.01);
  for (const { reward, scores } of moved[0].rollouts) assert.equal(reward, scores.quality.value);
});

const critic = {
  tokenizer: byteTokenizer,
  contextLength: 12,
  scorer: {
    kind: 'reward-model',
    heads: ['score'],
    members: 1,
    critique: { max_tokens: 3, template: '{question}{response}#', fence: false },
  },
};
const replyOf = (text) => ({ problem: { id: 'p', prompt: 'Q', columns: {} }, text });

test("cloud's loss adds 1.25 of the critiques' cross-entropy to the pair's, and reads the head after the critique", async () => {
  const written = [said('ok'), { tokens: byteTokenizer.encode('bad'), finish: 'length' }];
  const writer = { contextLength: 12, generate: async () => written };
  const encoded = await withCritiques(critic, writer, ['yes', 'no'].map(replyOf), { temperature: 0 });
  const end = byteTokenizer.endId;
  assert.deepEqual(
    encoded.map(({ context, tokens, places }) => [textOf(context), tokens.slice(0, places[0])]),
    [
      ['Qyes#', [111, 107, end]],
      ['Qno#', [98, 97, 100, end]],
    ],
  );

  const examples = encoded.map((one) => ({
    ...one,
    ...replyOf(''),
    group: 0,
    mask: new Uint8Array(one.tokens.length).fill(1, 0, -1),
  }));
  const current = examples.map(({ tokens }, at) => ({
    logProbs: Float32Array.from(tokens, (_, token) => (token === tokens.length - 1 ? -99 : -2)),
    values: Float32Array.from(tokens, (_, token) => (token === tokens.length - 1 ? 1 - at : 99)),
  }));
  let total = 0;
  for (const spec of named((await recipeWith('cloud')).stages, 'critiquing').losses) {
    const loss = await partOf('loss', spec);
    await loss.preflight({ scorerOf: () => critic.scorer, compares: true, problems: [] });
    total += evaluate(await loss.prepare(examples, contextOf({ current, models: { policy: critic } })), current).value;
  }
  assertClose(total, 2.8133, 1e-4);
});

test('several critiques are averaged, and a reply that leaves no room for one has no score', async () => {
  const model = {
    ...critic,
    generate: async (all, { temperature }) => all.map((_, at) => said('x'.repeat(temperature === 0.5 ? at + 1 : 9))),
    score: async (all) => all.map(({ tokens }) => ({ values: Float32Array.from(tokens.keys()) })),
  };
  const read = await readAfterCritiques(model, ['a', 'far too long'].map(replyOf), { count: 2, seed: 1 });
  assert.deepEqual(read, [{ outputs: [2.5], critique: 'x' }, undefined]);
});

test('cloud pays the score that follows its own critique of each rollout', async () => {
  const set = [
    ...BRIEFLY_TAUGHT,
    FEW,
    'stages.critic.train.steps=1',
    'stages.critiquing.train={steps: 10, batch: 4, lr: 1.0e-3}',
    'stages.critiquing.eval.limit=2',
  ];
  const [{ rollouts }] = (await trainSmall(demoOf('cloud'), { with: ['cloud'], steps: 1, set })).steps;
  for (const { reward, scores } of rollouts) assert.equal(reward, scores.quality.value);
  assert.ok(rollouts.filter(({ scores }) => /^\d+-\d=[^]*\[\[\w\]\]$/.test(scores.quality.reason)).length > 16);
  const meanOf = (works) =>
    mean(rollouts.filter(({ text }) => text.includes('=') === works).map(({ reward }) => reward));
  assert.ok(meanOf(true) > meanOf(false), `${meanOf(true)} and ${meanOf(false)}`);
});

test('they say what they lack before any training', async () => {
  const sums = `dataset={source: ${join(folder, 'sums.jsonl')}}`;
  for (const [method, set, message] of [
    ['rm-r1', [sums, 'dataset.judging={}'], /can use no row.*no pair of different replies/],
    ['rm-r1', ['dataset.judging.template="{question} {response_a}"'], /template needs \{response_b\}/],
    ['rm-r1', ['dataset.judging.criteria="By {rubrik}."'], /holds \{rubrik\}, which row \d lacks/],
    ['rm-r1', ['dataset.judging.labels=[A, a]'], /two different words/],
    ['rewarddance', [sums], /can use no row/],
    ['cloud', ['stages.critic.dataset.judging.critiques=[good, bad]'], /no critique in the column "good"/],
    ['cloud', ['rewards.quality.per=token'], /per: token does not go with a scorer that writes critiques/],
  ])
    await assert.rejects(dryRun({ recipe: mine, with: [method], set, threads: 1 }), {
      constructor: UserError,
      message,
    });
});
