// Worked examples for the methods that branch off a rollout, on made-up rollouts and made-up models.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labTask } from '../../dist/lab/chains/task.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { createPart } from '../../dist/parts/registry.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { monteCarloValues } from '../../dist/parts/shared/steps/continuations.js';
import { answerStart, ReasoningSplitter } from '../../dist/parts/shared/steps/reasoning.js';
import { StepSplitter } from '../../dist/parts/shared/steps/split.js';
import { ladderOf } from '../../dist/parts/shared/steps/subproblems.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { examplesOf } from '../../dist/train/examples.js';
import { range } from '../../dist/util/collections.js';
import { assertClose } from '../support/numbers.js';
import { serve } from '../support/server.js';
import { contextOf, evaluate, exampleOf, partOf, rolloutOf } from './parts.js';

const task = labTask();
const { encode, decode, endId } = byteTokenizer;
const problem = { id: 'one', prompt: '40+1+1?', answer: '42', columns: {} };
const asked = { problem, context: encode(problem.prompt), group: 0 };
const settings = { temperature: 1, max_tokens: 200, max_prompt_tokens: 1024, group: 4 };
const made = { seed: 1, warn() {} };

function said(text, rest = {}) {
  const tokens = [...encode(text), endId];
  return rolloutOf(null, tokens.length, { ...asked, text, tokens, finish: 'stop', ...rest });
}

/** `chanceOf(what it has read, what it scores)` is the probability of each scored token. */
const believing = (chanceOf) => ({
  score: async (all) =>
    all.map(({ context, tokens }) => ({
      logProbs: tokens.map(() => Math.log(chanceOf(decode(context), decode(tokens)))),
    })),
});

/** `replyTo(what it has read, the request's number)` gives its text, and optionally each token's entropy. */
const writing = (replyTo) => ({
  generate: async (all) =>
    all.map(({ context }, index) => {
      const [text, entropy = 1] = [replyTo(decode(context), index)].flat();
      const tokens = [...encode(text), endId];
      return { tokens, logProbs: tokens.map(() => -1), entropies: tokens.map(() => entropy), finish: 'stop' };
    }),
});

const linesIn = (text) => text.split('\n').length - 1;
const distinct = (values) => [...values].filter((value, at) => at === 0 || value !== values[at - 1]);

/** A method's own parts, on one group: these rollouts, or those that its strategy samples for `prompt`. */
async function under(method, { rollouts, prompt = asked, policy, set = [], modifiers: count, group = 4 }) {
  const { recipe } = await loadRecipe({ recipe: 'lab', with: [method], set });
  const context = contextOf({ task, rollout: settings, models: { policy: { contextLength: 1024, ...policy } } });
  rollouts ??= await (
    await createPart('rollout', recipe.rollout, made)
  ).rollOut([prompt], { ...settings, group }, context);
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, made);
  const all = (await rewards.score(rollouts, context)).map((mixture, at) => ({ ...rollouts[at], ...mixture }));
  const scored = all.filter(({ probe }) => !probe);
  context.probes = all.filter(({ probe }) => probe);
  const estimated = await (await createPart('advantage', recipe.advantage, made)).estimate([scored], context);
  const modifiers = await Promise.all(recipe.modifiers.slice(0, count).map((one) => createPart('modifier', one, made)));
  const examples = await examplesOf([scored], estimated, modifiers, context);
  return { recipe, context, scored, examples, advantages: examples.map((example) => distinct(example.advantages)) };
}

test('reasoning ends where the answer begins, and its steps can be capped', () => {
  const steps = (text, options, cue) =>
    new ReasoningSplitter({ split: 'task', max_steps: 32, ...options }, cue)
      .ends(said(text), task, byteTokenizer)
      .map(({ tokens }) => text.slice(0, tokens));
  assert.deepEqual(steps('a\nb\nA:4'), ['a\n', 'a\nb\n']);
  assert.deepEqual(steps('A:4'), []);
  assert.deepEqual(steps('a\nb'), ['a\n', 'a\nb']);
  assert.deepEqual(steps('One. So it is \\boxed{4}.', {}, 'The answer is \\boxed{'), ['One.']);
  assert.deepEqual(steps('<think>A:1\nb</think>\nA:4'), ['<think>A:1\n', '<think>A:1\nb']);
  assert.deepEqual(steps('a\nb\nc\nd\nA:4', { max_steps: 2 }), ['a\nb\n', 'a\nb\nc\nd\n']);
});

test('the answer begins with its sentence, even where the box is displayed on a later line', () => {
  for (const [reasoning, answer] of [
    ['It is 10.\n\n', 'So we have:\n\\[\n\\boxed{10}\n\\]'],
    ['$$\n12 - 2\n$$\n', 'Answer:\n\n$$\n\\boxed{10}\n$$'],
    ['It is 10.\n', '\\[\n\\boxed{10}\n\\]'],
    ['$$\n12 - 2\n$$\n', '\\boxed{10}'],
  ])
    assert.equal(answerStart(reasoning + answer, '\\boxed{'), reasoning.length, answer);
});

test('steps cut by entropy begin at uncertain tokens, and need a sampler', () => {
  const entropies = [...'..9.9..9.9.9.9.'].map((mark) => (mark === '9' ? 2 : 0.1));
  const splitter = new StepSplitter({ split: 'entropy', uncertain: { quantile: 0.7, per_step: 2 } });
  const cut = splitter.steps(said('abcdefghijklmn', { entropies }), task, byteTokenizer).map(({ text }) => text);
  assert.deepEqual(cut, ['abcdefg', 'hijk', 'lmn']);
  assert.throws(() => splitter.steps({ text: 'ab', problem }), /needs the sampler's entropies/);
  assert.throws(() => new StepSplitter({ split: 'lines', uncertain: {} }), /needs split: entropy/);
});

test('continuations value each step, and equal prefixes share theirs', async () => {
  const read = [];
  const policy = writing((text, index) => (read.push(text), text.includes('bad') || index % 4 === 0 ? 'A:1' : 'A:42'));
  const reward = await partOf('reward', { type: 'continuations' });
  const context = contextOf({ task, rollout: settings, models: { policy } });
  const [first, second] = await reward.score([said('ok\nbad\nA:1'), said('ok\nA:42')], context);
  assert.deepEqual([first.before, ...first.steps.map(({ value }) => value), first.value], [0.75, 0.75, 0, null, 0.5]);
  assert.deepEqual(
    second.steps.map(({ value }) => value),
    [0.75, null],
  );
  assert.equal(read.length, 3 * 4);

  const full = { ...policy, tokenizer: byteTokenizer, contextLength: asked.context.length + 3 };
  const cuts = [0, 3].map((kept) => ({ reply: said('ok\nA:42'), kept }));
  assert.deepEqual(await monteCarloValues(full, cuts, { task, count: 4, seed: 1, settings }), [0.75, null]);
});

test("grpo-vps: each segment earns 1.2 times its change in the answer's probability", async () => {
  const policy = believing((text) => Math.sqrt([0.1, 0.4, 0.3, 0.9][linesIn(text)] ?? 0));
  const rollouts = ['42', '17'].map((answer) =>
    said(`a\nb\nc\nA:${answer}`, { entropies: [1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0] }),
  );
  const set = ['rewards.belief.steps.uncertain.per_step=1'];
  const { advantages } = await under('grpo-vps', { rollouts, policy, set });
  assertClose(advantages[0], [0.86, 0.38, 1.22, 0.5], 1e-6);
  const plain = await under('grpo-vps', { rollouts, policy, set: [...set, 'modifiers.progress.constants.alpha=0'] });
  assert.deepEqual(plain.advantages, [[0.5], [-0.5]]);
});

test('mig: only new highs are paid, on the reasoning, and only right replies are imitated', async () => {
  const levels = { '?': -3, a: -2, b: -2.5, c: -1, d: -1.2, x: -9 };
  const policy = believing((text) => Math.exp(levels[/(.)\n?A:$/.exec(text)[1]]));
  const rollouts = ['a\nb\nc\nd\nA:17', 'a\nx\nb\nc\nd\nA:17', 'A:17'].map((text) => said(text));
  const gains = await under('mig', { rollouts, policy, set: ['modifiers.gains.add=gain'] });
  assertClose(gains.advantages[0], [1, 0, 1, 0], 1e-6);
  // S = (2, 2, 0), whose z-score is 1 / sqrt(3).
  const { advantages, recipe, context } = await under('mig', { rollouts, policy });
  assertClose(advantages.flat(), [0.57735, 0, 0.57735, 0, 0], 1e-5);

  const loss = await createPart(
    'loss',
    recipe.losses.find(({ name }) => name === 'self-imitation'),
    made,
  );
  const outputs = [2, 3].map((length) => ({ logProbs: Array(length).fill(-length) }));
  const valueOf = (...outcomes) =>
    evaluate(
      loss.prepare(
        outcomes.map((outcome, at) => exampleOf(rolloutOf(outcome, 2 + at))),
        context,
      ),
      outputs,
    ).value;
  assertClose([valueOf(0, 1), valueOf(0, 0)], [0.1 * 3, 0], 1e-7);
});

test('spae: potentials, the damping after saturation, and the shaping', async () => {
  async function spae(probes, set) {
    const at = (text) => probes[Math.max(0, linesIn(text) - 1)];
    const policy = {
      ...believing((text) => at(text)[0] || 1e-30),
      ...writing((text) => ['42', -Math.log(at(text)[1] || 1e-30)]),
    };
    const rollouts = ['42', '17'].map((answer) => said(`${'x\n'.repeat(probes.length)}A:${answer}`));
    const { examples, context } = await under('spae', { rollouts, policy, set, modifiers: 1 });
    return { logged: context.logged, steps: range(probes.length + 1).map((step) => examples[0].advantages[2 * step]) };
  }
  const pairs = [
    [1, 1],
    [0, 1],
    [0, 0],
    [0.8, 0.9],
  ];
  const potentials = await spae(pairs, ['modifiers.potential.scale=0', 'modifiers.potential.add=phi']);
  assertClose(potentials.steps, [1, -1, 0, 0.58, 0], 1e-6);
  const settled = await spae(Array(3).fill([1, 1]));
  assertClose(
    settled.steps,
    [1, 0.6839, 0.5677, 1].map((factor) => 0.5 * factor),
    1e-4,
  );
  const diagnostics = ['solving_tokens', 'checking_tokens', 'right_to_wrong'];
  assert.deepEqual(
    diagnostics.map((name) => settled.logged[`potential/${name}`]),
    [2, 4, 1],
  );
  // Potentials of (0.5, -0.5, -1) rise by (0, -1, -0.5), so u = (1, 0, 0.5).
  const shaped = await spae([
    [1, 0],
    [0, 0.5],
    [0, 1],
  ]);
  assertClose(
    shaped.steps,
    [0.9293, -0.789, -0.1403, 0].map((g) => 0.5 + 0.5 * g),
    1e-4,
  );
});

test('mrt: continuations are measured against the answers forced at their cut', async () => {
  async function mrt(forced, continued, set) {
    const rounds = [
      ['a\nb\nA:1'],
      continued.map((right) => (right ? 'A:42' : 'A:1')),
      forced.map((right) => (right ? '42' : '1')),
    ];
    const policy = {
      generate: (all) =>
        writing((_, index) => rounds[0][index])
          .generate(all)
          .finally(() => rounds.shift()),
    };
    return (await under('mrt', { policy, set })).examples.map(({ advantages }) => advantages.at(-1));
  }
  assert.deepEqual(await mrt([1, 0, 0, 0], [1, 1, 0, 1]), [0.75, 0.75, -0.25, 0.75]);
  assert.deepEqual(await mrt([1, 1, 1, 1], [1, 1, 1, 1]), [0, 0, 0, 0]);
  assert.deepEqual(await mrt([1, 0, 1, 0], [0, 0, 0, 0]), [-0.5, -0.5, -0.5, -0.5]);
  const withOutcome =
    'modifiers=[{type: step-advantages, split: task, add: "reward - group_mean(reward, token == 1)"}]';
  assert.deepEqual(await mrt([1, 0, 0, 0], [1, 1, 0, 1], [withOutcome]), [1, 1, -1, 1]);
});

test('midway cuts only where the context has room for an answer', async () => {
  const midway = await partOf('rollout', { type: 'midway' });
  const prompts = range(8).map((group) => ({ ...asked, group }));
  const rollOut = (room) => {
    const policy = { ...writing(() => 'a\nb\nc\nA:1'), contextLength: asked.context.length + room };
    return midway.rollOut(prompts, settings, contextOf({ task, models: { policy } }));
  };
  const forced = (await rollOut(5)).filter(({ probe }) => probe);
  assert.equal(forced.length, 8 * 4);
  assert.deepEqual(new Set(forced.map(({ text }) => text.split('A:')[0])), new Set(['', 'a\n']));
  assert.deepEqual(await rollOut(2), []);
});

test('treerl: segments earn their lead over the root and their parent, damped where they are shared', async () => {
  const leaf = (text, sample, shared = 0) =>
    said(text, { sample, sampledBy: range(text.length + 1).map((at) => (at < shared ? 0 : sample)) });
  const rollouts = [leaf('X\nA:42', 0), leaf('X\nA:17', 1, 2), leaf('Y\nA:17', 2)];
  const expected = [0.236, 1.167, 0.236, -0.833, -0.667];
  assertClose((await under('treerl', { rollouts })).advantages.flat(), expected, 1e-3);
  // By tokens, the two part only at their answers' first digits.
  const set = ['advantage.segments=tokens', 'modifiers.paths.segments=tokens'];
  const merged = await under('treerl', { rollouts: rollouts.map(({ text }) => said(text)), set });
  assertClose(merged.examples[1].advantages.slice(3, 5), [0.236, -0.833], 1e-3);

  const mostlyWrong = range(9).map((sample) => said(sample === 4 ? 'A:42' : 'A:17', { sample }));
  const { examples } = await under('treerl', { rollouts: mostlyWrong, set: ['modifiers.paths.keep=1'] });
  assert.deepEqual(
    examples.map(({ rollout }) => rollout.sample),
    [4],
  );
  assertClose(examples[0].advantages[0], 16 / 9, 1e-6);
  const alike = await under('treerl', { rollouts: [leaf('X\nA:17', 0), leaf('X\nA:18', 1, 2)] });
  assert.deepEqual(alike.advantages, [[0], [0]]);
});

test('p2s: a wrong group earns its faithfulness to the best gold chain, and a solved one costs nothing', async () => {
  const read = [];
  const chains = writing((text, index) => (read.push(text), ['bad\nA:1', 'GOOD.\nA:42', 'A:42', 'endless'][index]));
  const logChanceOf = (context, scored) => {
    if (scored === '42') return context.includes('bad') ? -9 : -0.5;
    if (context.endsWith('__')) return -1;
    return { 'GOOD.\n': -0.9, 'D.\n': -0.8 }[scored];
  };
  const policy = { ...chains, ...believing((...seen) => Math.exp(logChanceOf(...seen))) };
  const rollouts = [said('abc\nA:17'), said('no answer')];
  const set = ['rewards.path.chunks=2', 'rewards.path.template="{answer}|{prompt}"'];
  const { scored } = await under('p2s', { rollouts, policy, set });
  assert.deepEqual(read, Array(4).fill('42|40+1+1?'));
  assertClose(
    scored[0].scores.path.steps.slice(0, 2).map(({ value }) => value),
    [0.2, -0.5],
    1e-9,
  );
  assertClose(
    scored.map(({ reward }) => reward),
    [-0.1825, -1.1825],
    1e-4,
  );

  const deaf = await under('p2s', { rollouts, policy: { ...chains, ...believing(() => 0.5) } });
  assert.deepEqual(
    deaf.scored[0].scores.path.steps.slice(0, 3).map(({ value }) => value),
    [0, 0, 0],
  );
  // This policy can neither write nor score.
  const solved = await under('p2s', { rollouts: [...rollouts, said('A:42')] });
  assert.deepEqual(
    solved.scored.map(({ reward }) => reward),
    [0, -1, 1],
  );
});

test('scrl: subproblems count until the first failure, and are compared one by one', async () => {
  const columns = { subproblems: [{ question: 'What is 40+1?', answer: 41 }] };
  const tagged = [
    [41, 42],
    [41, 7],
    [7, 42],
  ].map(([a, b]) => `-<p1>${a}</p1>-<p2>${b}</p2>`);
  const policy = writing((text, index) =>
    text.includes('1. What is 40+1?') ? [...tagged, 'no tags'][index - 4] : `A:${41 + (index % 2)}`,
  );
  const prompt = { ...asked, problem: { ...problem, columns } };
  const { scored, advantages } = await under('scrl', { policy, prompt, group: 8 });
  assert.deepEqual(
    scored.map(({ extra }) => Number(extra ?? 0)),
    [0, 0, 0, 0, 1, 1, 1, 1],
  );
  assert.deepEqual(advantages.slice(0, 4).flat(), [-1, 1, -1, 1]);
  const expected = [[0, 1, 0, 1.732], [0, 1, 0, -0.577], [0, -1, 0, -0.577], [0]];
  assertClose(advantages.slice(4).flat(), expected.flat(), 1e-3);
});

test('subproblems come from a column, as a list or as JSON, or else from the results of a reference solution', () => {
  const ladder = (subproblems, completion) =>
    ladderOf({ ...problem, completion, columns: { subproblems } }, 'subproblems', 3);
  assert.deepEqual(ladder('[{"question": "Q", "answer": 1}]').rungs, [{ question: 'Q', answer: '1' }]);
  const solution = 'She has 2 = 1+1 = 2 eggs.\nThat costs 2*600 = $1,200.\n3=3\n4-8.5=-4.5\n5=5\n6=6\nA:6';
  assert.deepEqual(ladder('', solution).rungs, [1200, -4.5]);
  assert.equal(ladder(null, '1+1=2\nA:2'), undefined);
  for (const bad of ['[', 3, ['Q'], [{ question: 'Q' }], [{ question: ' ', answer: 1 }]])
    assert.throws(() => ladder(bad), /"subproblems" of problem one must be a list of \{question, answer\}/);
});

test("cir-sr: importance follows the chances of the reply's own answer", async () => {
  const policy = believing((text, answer) => (answer === '7' ? [0.1, 0.5, 0.9][linesIn(text) - 1] : 0.3));
  const rollouts = ['a\nb\nc\nA:7', 'a\nb\nc\nA:8', 'A:7', 'a\nb\nc\n'].map((text) => said(text));
  const { scored } = await under('cir-sr', { rollouts, policy, set: ['rewards.importance.cuts=3'] });
  assertClose(
    scored.map(({ scores }) => scores.importance.value),
    [0.1566, 0, 0, 0],
    1e-4,
  );
});

test('cir-sr: reasoning suffices if a judge finds one answer in it, with the question and without', async (t) => {
  const seen = [];
  const url = await serve(t, async (request, response) => {
    const { content } = JSON.parse(Buffer.concat(await request.toArray())).messages[0];
    seen.push(content);
    const informed = content.includes(problem.prompt);
    const answer = informed ? '0.5' : content.includes('clear') ? '**1/2**.' : 'none';
    response.end(
      JSON.stringify({ choices: [{ message: { content: content.includes('odd') ? 'Eh' : `Answer: ${answer}` } }] }),
    );
  });
  const rollouts = ['clear\nA:99\nso\nA:99', 'vague\nA:42', 'odd\nA:42', 'A:42'].map((text) => said(text));
  const set = [`rewards.sufficiency.server.url=${url}`];
  const { scored } = await under('cir-sr', { rollouts, policy: believing(() => 0.5), set });
  assert.deepEqual(
    scored.map(({ scores }) => scores.sufficiency.value),
    [1, 0, null, 0],
  );
  assert.equal(seen.length, 6);
  assert.ok(seen.every((content) => !/99|42/.test(content)));
});
