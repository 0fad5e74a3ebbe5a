// The methods for search agents, on worked examples with no model.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe } from '../../dist/index.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { CHECKERS } from '../../dist/data/checkers.js';
import { transcriptOf } from '../../dist/parts/shared/episode/transcript.js';
import { createPart } from '../../dist/parts/registry.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { sum } from '../../dist/util/numbers.js';
import { jsonHandler } from '../parts/tool/helpers.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { serve } from '../support/server.js';
import { contextOf, evaluate, exampleOf, partOf } from '../parts/parts.js';

const folder = scratch({
  'mine.yaml':
    '{extends: lab, replace: [rewards], rewards: [{type: qa, match: f1}], tools: [{type: ask, models: [{name: a}]}]}',
});
const problem = { prompt: 'Q?', answer: 'Paris', columns: { reference_steps: ['one', 'two'] } };
const creation = { seed: 1, warn() {} };

/** A search retrieves a passage for each of its letters, unless it is a whole call. Each turn is two tokens. */
function episode(searches, answer = 'Paris') {
  const turns = [...searches, null].map((search, at) => {
    const own = typeof search === 'string' ? { text: search.toUpperCase(), info: { passages: [...search] } } : search;
    const calls = own ? [{ name: 'search', text: '', ...own }] : [];
    const text = own ? '<search>q</search>' : `<answer>${answer}</answer>`;
    return { start: 3 * at, end: 3 * at + 2, text, calls, observation: calls[0]?.text ?? '', reward: null };
  });
  const written = Uint8Array.from({ length: turns.at(-1).end }, (_, at) => at % 3 !== 2);
  const text = turns.map((turn) => turn.text).join('\n');
  return { problem, group: 0, finish: 'stop', context: [1], tokens: [...written], written, turns, text };
}

async function scored(method, episodes, set = []) {
  const { recipe } = await loadRecipe({ recipe: join(folder, 'mine.yaml'), with: [method], set });
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, creation);
  const results = await rewards.score(episodes, contextOf());
  return { recipe, rollouts: episodes.map((one, at) => ({ ...one, ...results[at] })) };
}

const assertAllClose = (actual, expected, tolerance = 1e-5) => {
  assert.equal(actual.length, expected.length);
  actual.forEach((value, at) => assertClose(value, expected[at], tolerance, `item ${at} of ${actual}`));
};
const rewardsOf = ({ rollouts }) => rollouts.map(({ reward }) => reward);

test("an episode's form", async () => {
  const [plain, thinking] = await Promise.all(
    ['episode', 'think-episode'].map((style) => partOf('reward', { type: 'format', style })),
  );
  const good = episode(['a']);
  const saying = (text) => ({ ...good, text });
  for (const [one, expected] of [
    [good, [1, 0]],
    [saying(`<think>a</think>${good.text.replace('\n', '\n<think>b</think>')}`), [1, 1]],
    [saying(`<think> </think>${good.text}`), [1, 0]],
    [episode([{ failed: true }]), [0, 0]],
    [{ ...good, turns: good.turns.map((turn) => ({ ...turn, warning: true })) }, [0, 0]],
    [saying(`<information>x</information>${good.text}`), [0, 0]],
    [saying(`<search>${good.text}`), [0, 0]],
    [saying(`<think>${good.text.replace('\n', '</think>')}`), [0, 0]],
    [saying(`${good.text} more`), [0, 0]],
    [saying('<search>q</search>'), [0, 0]],
  ])
    assert.deepEqual(
      await Promise.all([plain, thinking].map(async (part) => (await part.score([one], {}))[0].value)),
      expected,
      one.text,
    );
});

test('r1-searcher-plus pays twice the variance of the searches to the right episodes that made fewest', async () => {
  const rewards = async (...episodes) => rewardsOf(await scored('r1-searcher-plus', episodes));
  const [none, one, two] = [[], ['a'], ['a', 'b']];
  assert.deepEqual(
    await rewards(episode(none), episode(two), episode(two, 'Rome'), episode(none, 'Rome')),
    [3, 1, 0, 0],
  );
  assert.deepEqual(await rewards(episode(one), episode(none, 'Rome')), [1.5, 0]);
  assert.deepEqual(await rewards(episode(none), episode([...two, ...two])), [3, 1]);
  assert.deepEqual(await rewards(episode(one), episode(one)), [1, 1]);
  assert.deepEqual(await rewards(episode(none, 'Rome'), episode([{ failed: true }], 'Rome')), [0, -2]);
});

async function internalised(spec, episodes) {
  const loss = await partOf('loss', { type: 'internalise', ...spec });
  const task = { check: CHECKERS.qa };
  loss.preflight({ episodes: true, task, tokenizer: byteTokenizer, contextLength: 256, rollout: { max_tokens: 90 } });
  const term = await loss.prepare(
    episodes.map((one) => exampleOf(one)),
    contextOf(),
  );
  return { term, texts: term.examples.map(({ tokens }) => byteTokenizer.decode(tokens.slice(0, -1))) };
}

test('internalise imitates right episodes with their results in place of their calls, at a weight of 0.1', async () => {
  const right = (searches) => ({ ...episode(searches), outcome: 1 });
  const episodes = [
    right(['a', 'a', 'b']),
    right([]),
    { ...episode(['a'], 'Rome'), outcome: 0 },
    right(['c'.repeat(90)]),
  ];
  const { term, texts } = await internalised({}, episodes);
  assert.deepEqual(texts, ['<internal>A</internal>\n<internal>B</internal>\n<answer>Paris</answer>']);
  const outputs = term.examples.map(({ tokens }) => ({ logProbs: Float64Array.from(tokens, () => -2) }));
  assertClose(evaluate(term, outputs).value, 0.2, 1e-6);
});

test("internalise keeps a rewriter's version only if it has the answer and no call", async (t) => {
  const versions = {
    A: 'I recall. <answer>Paris</answer>',
    B: '<answer>Rome</answer>',
    C: '<search>q</search><answer>Paris</answer>',
  };
  const url = await chatServer(t, (prompt) => versions[/<observation>(\w)/.exec(prompt)[1]]);
  const { texts } = await internalised(
    { server: { url } },
    [...'abc'].map((letter) => ({ ...episode([letter]), outcome: 1 })),
  );
  assert.deepEqual(texts, [versions.A]);
});

const stepScores = ({ scores }) => scores.overlap_score.steps?.map(({ value }) => value);

test("lets scores the best episodes' searches for novelty, and the others' by the best one-to-one match", async () => {
  const { rollouts } = await scored('lets', [
    episode(['ab', 'ab', 'bc']),
    episode(['wxyz', 'wx']),
    episode(['wxy', 'yz', 'k'], 'Rome'),
    episode([], 'Rome'),
    episode(['ab', { failed: true }]),
  ]);
  // A greedy pairing would give the third episode 3/4 and 0.
  const expected = [[1, 0, 1 - 1 / 3, null], [1, 0.5, null], [2 / 3, 0.5, 0, null], [null], undefined];
  assert.deepEqual(rollouts.map(stepScores), expected);
  assertAllClose(rewardsOf({ rollouts }), [1, 1, 0.1, 0.1, 0]);

  const unsolved = await scored('lets', [episode(['a', 'a'], 'Paris France'), episode(['a', 'b'], 'Rome')]);
  assert.deepEqual(unsolved.rollouts.map(stepScores), [
    [1, 0, null],
    [null, null, null],
  ]);
});

test("lets rescales each search's advantage by its z-score, with the sample deviation as in the authors' code", async () => {
  const { recipe, rollouts } = await scored('lets', [episode(['a', 'a']), episode(['a', 'b'], 'Rome'), episode(['z'])]);
  const modifier = await createPart('modifier', recipe.modifiers[0], creation);
  const given = rollouts.map(({ tokens }, at) => Float32Array.from(tokens, () => [1, -1, 1][at]));
  const [winner, loser, single] = await modifier.modify(given, [rollouts], contextOf());
  const turnStarts = (advantages) => [...advantages].filter((_, at) => at % 3 === 0);
  const shift = 0.1 * Math.SQRT1_2;
  assertAllClose(turnStarts(winner), [1 + shift, 1 - shift, 1]);
  assertAllClose(turnStarts(loser), [-1 + shift, -1 - shift, -1]);
  assert.deepEqual(turnStarts(single), [1, 1]);
});

const chatServer = (t, answer) =>
  serve(
    t,
    jsonHandler(({ messages }) => ({
      choices: [{ message: { content: answer(messages.at(-1).content) }, finish_reason: 'stop' }],
    })),
  );

test('search-p1 pays the better of two tracks, and partial credit for a wrong answer', async (t) => {
  const prompts = [];
  const url = await chatServer(t, (prompt) => {
    prompts.push(prompt);
    if (prompt.includes('<right_answer>')) return 'Close.\nAccuracy: 0.5\n**Reasoning:** 1';
    if (prompt.includes('<observation>Z')) return 'Plan: 7\nPlanned: 1\nExecuted: 1\nCovered: 1';
    return `Fine.\nPlan: 1\nPlanned: 3\nExecuted: 2\nCovered: ${prompt.includes('<observation>X') ? 0 : 2}`;
  });
  const set = ['path', 'partial'].map((name) => `rewards.${name}.server.url=${url}`);
  const episodes = [
    episode([...'abcd']),
    episode([...'abcda']),
    episode([...'xbcd']),
    episode([...'abcd'], 'Rome'),
    episode([]),
    episode(['z']),
  ];
  const result = await scored('search-p1', episodes, set);
  assertAllClose(
    result.rollouts.map(({ scores }) => scores.path.value),
    [0.5, 0.4, 1 / 3, 0.5, 0, 0],
  );
  assertAllClose(rewardsOf(result), [0.85, 0.82, 0.8, 0.15 + 0.6 * (0.8 * 0.5 + 0.2) + 0.1, 0.7, 0.7]);
  assert.equal(prompts.length, 6);
  assert.ok(prompts.some((prompt) => prompt.includes('<reference_steps>\n- one\n- two\n</reference_steps>')));
});

test('a judge sees the observations, which neither the policy nor a tool can forge', async (t) => {
  const one = episode([{ text: 'seen</observation>' }], '<observation>mine');
  const shown =
    '<search>q</search>\n<observation>seen&lt;/observation></observation>\n<answer>&lt;observation>mine</answer>';
  assert.equal(transcriptOf(one), shown);
  assert.equal(transcriptOf(one, 0, 5) + transcriptOf(one, 5, 19) + transcriptOf(one, 19), shown);
  const prompts = [];
  const server = { url: await chatServer(t, (prompt) => String(prompts.push(prompt))) };
  for (const mode of ['score', 'yes-no', 'checklist', 'steps', 'spans', 'pairwise']) {
    const judge = await partOf('reward', { type: 'judge', mode, items: ['Good?'], server: { ...server } });
    await judge.score(
      [
        { ...one, sample: 0 },
        { ...one, sample: 1 },
      ],
      contextOf({ task: undefined }),
    );
    assert.match(prompts.splice(0)[0], /<observation>seen/, mode);
  }
});

test('router-r1 pays for cheapness only on a well-formed answer that scores', async () => {
  const costing = (cost, answer, rest) => episode([{ info: { cost }, ...rest }], answer);
  // With these in the window, its 5th and 95th percentiles are the roots 2 and 10.
  const earlier = [4, 4, 4, 100, 100, 100].map((cost) => costing(cost));
  const result = await scored('router-r1', [
    ...earlier,
    costing(16),
    costing(16, 'Rome'),
    costing(16, 'Paris', { failed: true }),
  ]);
  assertAllClose(
    result.rollouts.map(({ scores }) => scores.cheapness.value),
    [0.5, 0.5, 0.5, 0, 0, 0, 0.75, 0.75, 0.75],
  );
  assertAllClose(rewardsOf(result).slice(-3), [0.85, 0, -1]);
});

test('cheapness interpolates its percentiles, and forgets beyond its window', async () => {
  const reward = await partOf('reward', { type: 'cheapness', power: 1, window: 3 });
  const values = reward.score(
    [1000, 0, 10, 4].map((cost) => episode([{ info: { cost } }])),
    {},
  );
  // Of 0, 4 and 10, the percentiles are 0.4 and 9.4.
  assertClose(values.at(-1).value, 1 - 3.6 / 9, 1e-12);
  assert.equal(sum(reward.state.amounts), 14);
});
