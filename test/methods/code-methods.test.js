// The methods about code: their worked examples, and their mechanisms in the lab's demos.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { compile, labLanguage } from '../../dist/code/lab-language.js';
import { labCodeTask } from '../../dist/data/lab-code.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { weightsOf } from '../../dist/parts/modifier/rare-checks.js';
import { learnability, Referee } from '../../dist/parts/shared/generation/referee.js';
import { groupBy } from '../../dist/util/collections.js';
import { mean, standardDeviation, sum } from '../../dist/util/numbers.js';
import { similarity } from '../../dist/util/similarity.js';
import { demo, trainSmall } from './demo.js';
import { assertClose } from '../support/numbers.js';

const passesOf = (program, { prompt }) =>
  [0, 1, 2, 3, 4, 5].map((x) => Number(String(compile(program)?.(x)) === prompt[x]));
const codeIn = (text, tag = 'code') => new RegExp(`<${tag}>(.*)</${tag}>`).exec(text)?.[1];

test("the lab's language computes what JavaScript does, and rejects what is malformed", () => {
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('x', '0', '3', '12'),
      fc.tuple(tie('expression'), fc.constantFrom(...'+-*<'), tie('expression')).map((parts) => parts.join(' ')),
      fc.tuple(tie('expression'), tie('expression'), tie('expression')).map(([a, b, c]) => `(${a}?${b}:${c})`),
    ),
  }));
  const agrees = (text, x) => text.length > 200 || compile(text)(x) === Number(new Function('x', `return ${text}`)(x));
  fc.assert(fc.property(expression, fc.integer({ min: 0, max: 5 }), agrees), { seed: 1 });
  for (const text of ['', 'x<', 'x<3?1', '(x', 'x x', 'y', '('.repeat(9999)]) assert.equal(compile(text), undefined);
});

test('no function of lab-code is in two splits, and every reference solution passes', () => {
  const { train, validation, test: held, check } = labCodeTask('?');
  const all = [...train, ...validation, ...held];
  assert.equal(new Set(all.map(({ prompt }) => prompt)).size, all.length);
  assert.ok(all.every((problem) => check(problem.completion, problem).correct && !check('x+9', problem).correct));
});

test('verpo counts two duplicate easy tests as about one', () => {
  weightsOf([1, 1, 0.25], 2).forEach((weight, at) => assertClose(weight, [0.0677, 0.0677, 0.6064][at], 1e-4));
  assert.deepEqual(weightsOf([0, 0], 2), [0.5, 0.5]);
});

for (const recipe of ['lab-code', 'lab-code-revise']) {
  test(`verpo adds each attempt's weighted tests to the discounted outcome, in ${recipe}`, async () => {
    const { steps } = await trainSmall(recipe, { with: ['verpo'], steps: 1 });
    for (const group of steps[0].groups) {
      const attempts = group.map(({ turns, text, problem }) =>
        (turns ?? [{ text, start: 0 }]).map(({ text: own, start }) => {
          return { start, passes: passesOf(labLanguage.programIn(own) ?? '', problem) };
        }),
      );
      const rates = [0, 1, 2, 3, 4, 5].map((at) => mean(attempts.flat().map(({ passes }) => passes[at])));
      const weights = weightsOf(rates, 2);
      const dense = ({ passes }) => sum(passes.map((passed, at) => passed * weights[at]));
      const outcomes = attempts.map((own) => (own.at(-1).passes.every(Boolean) ? 0.95 ** own.length : 0));
      attempts.forEach((own, at) => {
        for (const attempt of own) {
          const expected = outcomes[at] - mean(outcomes) + dense(attempt) - mean(attempts.flat().map(dense));
          assertClose(group[at].advantages[attempt.start], expected, 1e-5);
        }
      });
    }
    assert.ok(recipe === 'lab-code' || steps[0].rollouts.some(({ turns }) => turns.length > 1));
  });
}

test('verpo learns from a group in which nothing passes every test, where GRPO cannot', async () => {
  const { plain, changed } = await demo('verpo', { steps: 1, set: ['rollout.prompts=16', 'rollout.group=4'] });
  const [before, after] = [plain, changed].map(({ steps }) =>
    steps[0].groups.filter((group) => group.every(({ correct }) => !correct)).flat(),
  );
  assert.ok(before.every(({ advantage }) => advantage === 0) && after.some(({ advantage }) => advantage > 0));
});

test("cleaner's similarity is difflib's", () => {
  assert.deepEqual([similarity('abcd', 'abce'), similarity('abcd', 'wxyz')], [0.75, 0]);
  assertClose(similarity('WIKIMEDIA', 'WIKIMANIA'), 14 / 18, 1e-12);
});

test('cleaner trains on episodes without their failed calls, and keeps the thought behind a slip', async () => {
  const { plain, changed } = await demo('cleaner', { steps: 1, set: ['rollout.prompts=8'] });
  const [{ groups, metrics }] = changed.steps;
  const kinds = [];
  for (const group of groups) {
    for (const rewritten of group.filter(({ sample }) => sample >= 8)) {
      const played = group.find(({ sample }) => sample === rewritten.sample - 8);
      assert.ok(played.advantage === null && rewritten.advantage !== null);
      const [failed, retry, ...rest] = played.turns;
      if (!failed.calls[0]?.failed || retry.calls[0]?.failed || rest.length !== 1) continue;
      const isSlip = similarity(codeIn(failed.text, 'run'), codeIn(retry.text, 'run')) >= 0.5;
      const thought = (isSlip ? failed : retry).text.split('<run>')[0];
      const expected = `${thought}<run>${codeIn(retry.text, 'run')}</run><r>${retry.observation}</r>${rest[0].text}`;
      assert.equal(byteTokenizer.decode(rewritten.tokens.slice(0, -1)), expected);
      assert.equal(rewritten.turns[1].start, expected.length - rest[0].text.length);
      if (failed.text[0] !== retry.text[0]) kinds.push(isSlip);
    }
  }
  assert.ok(kinds.includes(true) && kinds.includes(false));
  const kept = groups.flat().filter(({ advantage, turns }) => advantage !== null && turns[0].calls[0]?.failed);
  assert.ok(kept.length > 0, 'some episodes still teach recovery');
  assert.equal(metrics.failed_calls, plain.steps[0].metrics.failed_calls);
  assert.equal(metrics.logprob_gap, 0);
});

test("reveal pays code for its gain, and tests for their validity and the next code's gain", async () => {
  const { changed } = await demo('reveal', { steps: 1 });
  let revised = 0;
  for (const { turns, problem, reward, advantages } of changed.steps[0].rollouts) {
    const bodies = turns.map(({ text }, at) => codeIn(text, at % 2 === 0 ? 'code' : 'test'));
    if (bodies.includes(undefined)) continue;
    const shares = bodies.map((body, at) => {
      if (at % 2 === 0) return mean(passesOf(body, problem));
      const holds = (pair) =>
        /^\d+=/.test(pair) && pair === `${parseInt(pair)}=${compile(problem.completion)(parseInt(pair))}`;
      return mean([...new Set(body.split(' '))].map((pair) => Number(holds(pair))));
    });
    const gain = (at) => (at < shares.length ? 5 * (shares[at] - (shares[at - 2] ?? 0)) : 0);
    assertClose(reward, 1 + 5 * shares.findLast((_, at) => at % 2 === 0), 1e-9);
    // The critic starts at 0.
    turns.forEach(({ start }, at) =>
      assertClose(advantages[start], reward + (at % 2 === 0 ? gain(at) : shares[at] + gain(at + 1)), 1e-5),
    );
    if (turns.length > 2 && gain(2) !== 0) revised++;
  }
  assert.ok(revised > 0);
});

test('agent-rlvr retries only failures, and pairs them with successes under the plain prompt', async () => {
  const { plain, changed } = await demo('agent-rlvr', { steps: 1, set: ['rollout.prompts=64', 'rollout.group=2'] });
  const [{ groups, metrics }] = changed.steps;
  const seen = new Set();
  let pairs = 0;
  for (const group of groups) {
    const [first, retries] = [group.slice(0, 2), group.slice(2)];
    assert.equal(retries.length, first.filter(({ correct }) => !correct).length);
    assert.ok(group.every(({ problem }) => /^\d{6}\?$/.test(problem.prompt)));
    const right = group.filter(({ correct }) => correct).length;
    pairs += Math.min(2, right, group.length - right) ** 2;
    seen.add(retries.length === 0 ? 'unguided' : retries.length === 2 && right > 0 ? 'rescued' : 'other');
  }
  assert.ok(seen.has('unguided') && seen.has('rescued'));
  assert.equal(metrics.pairs, pairs);
  assert.equal(metrics.accuracy, plain.steps[0].metrics.accuracy);
  assert.ok(metrics['guided/solved'] / metrics['guided/retries'] > metrics.accuracy, 'the hint helps');
});

test('absolute-zero values what is sometimes solved, and takes any input that gives the output', async () => {
  assert.deepEqual([0, 2 / 8, 1].map(learnability), [0, 0.75, 0]);
  const referee = new Referee(labLanguage, {});
  const square = await referee.puzzleIn('abduction', 'x*x;2', []);
  const verdicts = await Promise.all(['2', '-2', '3', 'x'].map((reply) => referee.solves('abduction', square, reply)));
  assert.deepEqual(verdicts, [true, true, false, null]);
  assert.equal(await referee.puzzleIn('deduction', 'x<;2', []), null);
});

test('absolute-zero solves its own proposals, and compares rollouts within each of six tasks', async () => {
  const { steps } = await trainSmall('lab-code', { with: ['absolute-zero'], set: ['rollout.prompts=8'] });
  const [{ groups, rollouts, metrics }, second] = steps;
  for (const [proposal, , , solution] of groups) {
    const [program, input] = proposal.text.split(';');
    if (proposal.reward === -1) continue;
    assert.equal(solution.problem.prompt, `${proposal.text}=`);
    assert.equal(solution.reward === 1, solution.text === String(compile(program)(Number(input))));
  }
  for (const alike of groupBy(rollouts, ({ sample }) => sample).values()) {
    const rewards = alike.map(({ reward }) => reward);
    for (const { reward, advantage } of alike)
      assertClose(advantage, (reward - mean(rewards)) / (standardDeviation(rewards) + 1e-6), 1e-5);
  }
  const proposed = rollouts.filter(({ sample }) => sample < 3).map(({ reward }) => reward);
  assert.ok(proposed.every((reward) => [-1, -0.5].includes(reward) || (reward < 1 && Number.isInteger(8 * reward))));
  assert.ok(proposed.some((reward) => reward > 0) && proposed.includes(-0.5));
  assert.equal(metrics['self-play/tasks'], proposed.filter((reward) => reward !== -1).length);
  const invented = new Set(rollouts.map(({ text }) => text.split(';')[0]));
  assert.ok(second.groups.some(([{ problem }]) => invented.has(problem.prompt.split(';')[0])));
});
