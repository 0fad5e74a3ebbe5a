import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RewardSet } from '../../../../dist/parts/shared/mixture/reward-set.js';
import { creditMetrics } from '../../../../dist/train/rl/credit-metrics.js';
import { labTask } from '../../../../dist/lab/chains/task.js';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { modifiedBy } from '../../loop.js';
import { contextOf, partOf, rolloutOf } from '../../parts.js';
import { assertClose } from '../../../support/numbers.js';
import { stepped } from './support.js';

/** Every token starts with an advantage of 9, which it keeps where the formula is missing. */
async function valuesOf(formula, groups, options = {}) {
  const part = await partOf('modifier', { type: 'step-advantages', add: `(${formula}) - advantage`, ...options });
  const nines = groups.flat().map(({ tokens }) => new Float32Array(tokens.length).fill(9));
  return (await modifiedBy(part, nines, groups, contextOf())).flatMap((own) => [...own]);
}

test('a step formula reads along its rollout, and passes over a step with no score', async () => {
  const rollout = stepped(1, [-2, -2.5, null, -1, -1.25], { before: -3 });
  for (const [formula, expected] of [
    ['change', [1, -0.5, 9, 1.5, -0.25]],
    ['gain', [1, 0, 9, 1, 0]],
    ['previous(score)', [9, -2, -2.5, 9, -1]],
    ['next(score)', [-2.5, 9, -1, -1.25, 9]],
    ['earlier_sum(score)', [0, -2, -4.5, -4.5, -5.5]],
    ['earlier_min(score)', [9, -2, -2.5, -2.5, -2.5]],
    ['earlier_max(score)', [9, -2, -2, -2, -1]],
    ['onward_sum(gain, 0.5)', [1.125, 0.25, 0.5, 1, 0]],
    ['position == rollout_min(position, score < -2)', [0, 1, 0, 0, 0]],
    ['steps + before + outcome', [3, 3, 3, 3, 3]],
  ])
    assert.deepEqual(await valuesOf(formula, [[rollout]]), expected, formula);
  assert.deepEqual(await valuesOf('change + gain', [[stepped(1, [2, 3])]]), [0, 2]);
});

test('statistics count steps or tokens, over the group, its like rows or the batch', async () => {
  const groups = [[stepped(1, [0, 4], { lengths: [3, 1] }), stepped(0, [2])], [stepped(0, [10])]];
  for (const [formula, per, expected] of [
    ['group_mean(score)', 'step', [2, 2, 2, 2, 2, 10]],
    ['group_mean(score)', 'token', [1.2, 1.2, 1.2, 1.2, 1.2, 10]],
    ['batch_mean(score)', 'step', [4, 4, 4, 4, 4, 4]],
    ['alike_mean(score, position)', 'step', [1, 1, 1, 4, 1, 10]],
    ['group_sum(token == 1)', 'token', [2, 2, 2, 2, 2, 1]],
    ['token', 'step', [1, 1, 1, 4, 1, 1]],
  ])
    assertClose(await valuesOf(formula, groups, { per }), expected, 1e-6, formula);
});

test('tokens that the policy was given get no credit, and count in no statistic', async () => {
  const rollout = stepped(1, [100, 1, 3], { lengths: [2, 3, 1], written: Uint8Array.of(0, 0, 1, 1, 0, 1) });
  assert.deepEqual(await valuesOf('group_max(score) + token', [[rollout]]), [9, 9, 4, 4, 9, 6]);
  const shaper = await partOf('shaper', { type: 'step-rewards', weight: 2 });
  assert.deepEqual([...(await shaper.shape([[rollout]], contextOf()))[0]], [0, 0, 0, 2, 0, 6]);
});

test('a rollout whose reward is missing keeps its advantages, and an empty batch is no error', async () => {
  const unscored = rolloutOf(1, 2, { scores: { process: { value: null } } });
  assert.deepEqual(await valuesOf('score', [[unscored, stepped(0, [1])]]), [9, 9, 1]);
  assert.deepEqual(await valuesOf('score', []), []);
});

test('a shaper pays a rollout whose reward is missing what its peers got, and not nothing', async () => {
  const unscored = (group) => rolloutOf(1, 2, { group, scores: { process: { value: null } } });
  const groups = [[unscored(0), stepped(0, [1, 2]), stepped(0, [1])], [unscored(1)], [stepped(0, [8], { group: 2 })]];
  const shaper = await partOf('shaper', { type: 'step-rewards' });
  shaper.preflight({ rewards: ['process'] });
  const paid = (await shaper.shape(groups, contextOf())).map((own) => [...own]);
  assert.deepEqual(paid, [[0, 2], [1, 2], [1], [0, 4], [8]]);
});

test('mistakes in a step formula are named', async () => {
  for (const [seam, options, message] of [
    ['modifier', { reward: 'proces' }, /needs a reward named "proces".*Did you mean "process"/],
    ['modifier', { add: 'chnage' }, /unknown name "chnage".*"change"/],
    ['modifier', { add: 'onward_summ(score)' }, /unknown function.*"onward_sum"/],
    ['modifier', { define: { a: 'b', b: 'a + 1' } }, /a reads b reads a/],
    ['modifier', { constants: { gain: 1 } }, /"gain", which already has a meaning/],
    ['shaper', { formula: 'advantage' }, /unknown name "advantage"/],
  ]) {
    const part = await partOf(seam, { type: seam === 'shaper' ? 'step-rewards' : 'step-advantages', ...options });
    assert.throws(() => part.preflight({ rewards: ['math', 'process'] }), { name: 'UserError', message });
  }
  const whole = rolloutOf(1, 2, { scores: { process: { value: 1 } } });
  await assert.rejects(valuesOf('score', [[whole]]), { name: 'UserError', message: /"process" gave no step scores/ });
});

test("a reward's formula reads summaries of step scores", async () => {
  const completion = { text: '45+3=49\n49+0=49\n49-2=47\nA:47', problem: { prompt: '45+3-2?' }, group: 0, sample: 0 };
  const expected = { sum: 3, mean: 0.75, min: 0, max: 1, product: 0, first: 0, last: 1, count: 4, before: null };
  const derived = Object.keys(expected).map((kind) => ({ type: 'formula', name: kind, formula: `process.${kind}` }));
  const specs = [{ type: 'lab-steps', name: 'process' }, ...derived].map((spec) => ({ ...spec, weight: 0 }));
  const set = await RewardSet.open(specs, { type: 'sum' }, { seed: 1, warn() {} });
  const [{ scores }] = await set.score([completion], { step: 0 });
  for (const [kind, value] of Object.entries(expected)) assert.equal(scores[kind].value, value, kind);
});

test('first_error_rank is 1 for credit that singles out the first error, and 0.5 for credit that is blind', () => {
  const lines = ['45+3=48\n', '48-2=47\n', '47+0=47\n', '47+1=49\n', 'A:49'];
  const [text, problem, task] = [lines.join(''), { prompt: '45+3-2+1?' }, labTask()];
  const rollout = rolloutOf(0, 0, { text, problem, tokens: byteTokenizer.encode(text), finish: 'length' });
  const flawless = { ...rollout, text: '45+3=48\n48-2=46\n46+1=47\nA:47' };
  const measure = (byLine, own = rollout) => {
    const advantages = Float32Array.from(lines.flatMap((line, at) => Array(line.length).fill(byLine[at])));
    const credited = [own, flawless].map((each) => ({ ...each, advantages }));
    return creditMetrics(credited, task, byteTokenizer);
  };
  assert.deepEqual(measure([0, -1, 0, -5, 0]), { first_error_rank: 1, first_error_cases: 1, needless_steps: 0.5 });
  assert.equal(measure([0, 1, 0, 0, 0]).first_error_rank, 0);
  assert.equal(measure(Array(5).fill(-0.3)).first_error_rank, 0.5);
  assertClose(measure([0, -1, -1, -1, -1]).first_error_rank, 2 / 3, 1e-12);
  // Credit that blames each line in turn averages to chance.
  const blind = lines.map((_, blamed) => measure(lines.map((_, at) => -Number(at === blamed))).first_error_rank);
  assertClose(blind.reduce((a, b) => a + b) / 5, 0.5, 1e-12);
  const written = Uint8Array.from(rollout.tokens, (_, at) => Number(at >= 16));
  assert.equal(measure([0, -1, 0, 0, 0], { ...rollout, written }).first_error_cases, 0);
  const dropped = { ...rollout, trained: false };
  assert.equal(
    creditMetrics([dropped, { ...flawless, trained: false, measured: false }], task, byteTokenizer).needless_steps,
    1,
  );
  assert.deepEqual(creditMetrics([dropped], { ...task, checkSteps: undefined }, byteTokenizer), {});
});
