import assert from 'node:assert/strict';
import { test } from 'node:test';
import { figureOf } from '../../src/report/figures.js';
import { ticksOver } from '../../src/report/page/intervals.js';
import { plotsOf } from '../../src/report/plots.js';
import { resultsByBench } from '../../src/report/scores.js';
import { rewardFailure } from '../../src/report/search-evaluation.js';
import { findWarnings } from '../../src/report/warnings.js';

const stepsOf = (length, metricsAt) =>
  Array.from({ length }, (_, at) => ({ step: at + 1, seconds: 2, metrics: metricsAt(at + 1) }));
const runOf = (steps, { earlier = [], evals = [] } = {}) => ({
  recipe: { type: 'sft' },
  steps,
  evals,
  stages: [...earlier, { stage: { name: 'last' }, steps }],
});
function plotsFor(...groups) {
  const subjects = groups.map((runs) => ({ name: 'a', runs }));
  return plotsOf(subjects, resultsByBench(subjects));
}
const byReward = (step, reward, more = {}) => ({
  ...{ step, bench: 'b', settings: {}, accuracy: NaN, pass_at_k: {}, metric: 'reward' },
  ...{ reward, reward_interval: [reward - 0.1, reward + 0.1], ...more },
});

test('a long run is averaged until it is zoomed into, and a run that stopped early has no later values', () => {
  const run = (length) => runOf(stepsOf(length, (step) => ({ reward: step })));
  const [plot] = plotsFor([run(4000), run(20)]).stages[0].main;
  const { x, lines } = figureOf(plot);
  assert.deepEqual([x.length, x[0], x.at(-1)], [400, 10, 4000]);
  assert.deepEqual(
    lines[0].runs.map((values) => values.slice(0, 3)),
    [
      [5.5, 15.5, 25.5],
      [5.5, 15.5, null],
    ],
  );
  const close = figureOf(plot, [100.5, 102.5]);
  assert.deepEqual(
    [close.x, close.lines[0].runs[0]],
    [
      [100, 101, 102, 103],
      [100, 101, 102, 103],
    ],
  );
});

test('metrics share a plot only if they agree at every step of every run, and constants are listed', () => {
  const run = (odd) =>
    runOf(stepsOf(9, (step) => ({ reward: step, accuracy: step, 'reward/a': step === odd ? 0 : step, lr: 3 })));
  const titles = ({ main, rewards }) => [...main, ...rewards].map(({ title, same }) => [title, ...same].join());
  const [[same], [apart]] = [plotsFor([run(0)], [run(0)]).stages, plotsFor([run(0)], [run(9)]).stages];
  assert.deepEqual(titles(same), ['Reward,accuracy,reward/a']);
  assert.deepEqual(titles(apart), ['Reward,accuracy', 'reward/a']);
  assert.deepEqual(same.constants, [['lr', 3]]);
});

test('what a reward logs is drawn beside it', () => {
  const steps = stepsOf(3, (step) => ({ reward: step, 'missing/json': 0, 'json/parsed': -step, kl: 2 * step }));
  const [{ rewards, others }] = plotsFor([runOf(steps)]).stages;
  assert.deepEqual(
    [rewards, others].map((plots) => plots.map(({ title }) => title)),
    [['json/parsed'], ['kl']],
  );
});

test('a stage that runs share through the cache is one line', () => {
  const steps = stepsOf(5, (step) => ({ loss: 1 / step }));
  const run = (trainedBy) => runOf([], { earlier: [{ stage: { name: 'base' }, steps, trainedBy }] });
  const [, base] = plotsFor([run(), run('first')], [run('first')]).stages;
  assert.deepEqual(
    figureOf(base.main[0]).lines.map(({ subject, runs }) => [subject, runs.length]),
    [[0, 1]],
  );
});

test('held-out curves follow the reward where there is no accuracy, and leave trials out', () => {
  const rewards = (mean) => ({ rewards: { a: { mean }, b: { mean: 7 - mean } } });
  const evals = [0, 2, 4].map((step) => byReward(step, step - 1, rewards(step - 1)));
  const run = runOf(
    stepsOf(4, () => ({ tokens: 10 })),
    { evals: [...evals, byReward(4, 99, { trial: true })] },
  );
  const figures = plotsFor([run]).heldOut.map((plot) => figureOf(plot));
  assert.deepEqual(
    figures.map(({ title, same, share, x, lines }) => [title, same, share, x, lines[0].runs[0]]),
    [
      ['Reward on b', ['reward/a'], false, [0, 2, 4], [-1, 1, 3]],
      ['Reward on b', ['reward/a'], false, [0, 20, 40], [-1, 1, 3]],
      ['Reward on b', ['reward/a'], false, [0, 4, 8], [-1, 1, 3]],
      ['reward/b on b', [], false, [0, 2, 4], [8, 6, 4]],
    ],
  );
});

test("IFEval's figures and each field are shares, with a curve each", () => {
  const evals = [0, 1, 2].map((step) => ({
    ...{ step, bench: 'b', settings: {}, pass_at_k: {}, accuracy: step / 10 },
    ifeval: { prompt_level_strict_acc: step / 10, inst_level_loose_acc: step / 5 },
    checks: { by_name: { city: { accuracy: step / 4 } } },
  }));
  const { heldOut, checks } = plotsFor([runOf([], { evals })]);
  const figures = [...heldOut, ...checks].filter(({ axis }) => axis === 'step').map((plot) => figureOf(plot));
  assert.deepEqual(
    figures.map(({ title, same, share, lines }) => [title, same, share, lines[0].runs[0][2]]),
    [
      ['Accuracy on b', ['prompt_level_strict_acc'], true, 0.2],
      ['inst_level_loose_acc on b', [], true, 0.4],
      ['accuracy of city on b', [], true, 0.5],
    ],
  );
});

test('a held-out reward that falls as the training reward rises is overfitting, unless it is a trial', () => {
  const steps = stepsOf(8, (step) => ({ reward: step }));
  const kinds = (more) =>
    findWarnings({ steps, evals: [byReward(0, 2, more), byReward(8, 1, more)] }).map(({ kind }) => kind);
  assert.deepEqual([kinds({}), kinds({ trial: true })], [['overfitting'], []]);
});

test('falling entropy is no fault of a supervised stage', () => {
  const history = { steps: stepsOf(8, (step) => ({ entropy: 10 ** -step })), evals: [] };
  assert.deepEqual([findWarnings(history).length, findWarnings(history, { type: 'sft' }).length], [1, 0]);
});

test('an axis has round ticks that enclose its values', () => {
  const ticks = (...values) => ticksOver(values).map((tick) => Number(tick.toPrecision(9)));
  assert.deepEqual(ticks(0.348, 0.7), [0.3, 0.4, 0.5, 0.6, 0.7]);
  assert.deepEqual(ticks(-31, NaN, 12), [-40, -20, 0, 20]);
  assert.deepEqual(ticks(0, 0), [0, 0.5]);
});

test('under rewards, a sample fails if it earns less than the best or nothing', () => {
  const failed = (...rewards) => rewards.map(rewardFailure(rewards));
  assert.deepEqual(failed(2, 1.5, null, 2), [false, true, true, false]);
  assert.deepEqual(failed(0, -1), [false, true]);
  assert.deepEqual(
    [failed(0, 0), failed(1, 1)],
    [
      [true, true],
      [false, false],
    ],
  );
});
