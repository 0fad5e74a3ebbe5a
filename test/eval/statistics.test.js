import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pairedDifference } from '../../dist/eval/statistics.js';
import { alarmRate } from './simulate.js';

const near = (actual, expected) =>
  actual.forEach((value, index) => assert.ok(Math.abs(value - expected[index]) < 1e-5, `${actual} is not ${expected}`));
const flat = (problems, score) => Array(problems).fill(score);
// So many samples that the two imagined problems weigh nothing.
const EXACT = { samples: 1e12 };

test("with one seed a side, it is SciPy's ttest_rel", () => {
  const [a, b] = [[[0.2, 0.7, 0.5, 0.6, 0.1, 0.4]], [[0.5, 0.9, 0.4, 1, 0.3, 0.8]]];
  const alone = pairedDifference(a, b, EXACT);
  near([alone.p_value, ...alone.interval], [0.0277932, 0.0379391, 0.4287276]);
  assert.equal(alone.verdict, 'better');
  assert.equal(pairedDifference(b, a, EXACT).verdict, 'worse');

  const amongFour = pairedDifference(a, b, { ...EXACT, comparisons: 4 });
  near([amongFour.p_value / 4, ...amongFour.interval], [0.0277932, -0.0562716, 0.5229382]);
  assert.equal(amongFour.verdict, 'inconclusive');
});

test("when only the seeds vary, it is SciPy's ttest_ind", () => {
  const side = (accuracies) => accuracies.map((accuracy) => flat(100, accuracy));
  const { p_value, interval } = pairedDifference(side([0.4, 0.46, 0.41]), side([0.5, 0.58, 0.55]), EXACT);
  near([p_value, ...interval], [0.0157998, 0.0372224, 0.2027776]);
});

test('a few unanimous problems decide only when the exact sign test would', () => {
  for (let wins = 1; wins <= 8; wins++) {
    const expected = 2 * 0.5 ** wins < 0.05 ? 'better' : 'inconclusive';
    assert.equal(pairedDifference([flat(wins, 0)], [flat(wins, 1)]).verdict, expected, `${wins} of ${wins}`);
    const among500 = [...flat(wins, 1), ...flat(500 - wins, 0)];
    assert.equal(pairedDifference([flat(500, 0)], [among500]).verdict, expected, `${wins} of 500`);
  }
});

test('all zeros leave an interval about as wide as the rule of three', () => {
  const { difference, interval, verdict, p_value } = pairedDifference([flat(100, 0)], [flat(100, 0)]);
  assert.deepEqual([difference, verdict, p_value], [0, 'inconclusive', 1]);
  assert.ok(interval[1] > 0.025 && interval[1] < 0.035 && interval[0] === -interval[1], `${interval}`);
});

test('scores that cannot be paired are refused', () => {
  assert.throws(() => pairedDifference([[0, 1]], [[0, 1, 1]]), /same problems/);
  assert.throws(() => pairedDifference([[0, 1]], []), /at least one run/);
  assert.throws(() => pairedDifference([[0, NaN]], [[0, 1]]), /from 0 to 1/);
});

test('equal methods are called different under 7% of the time', () => {
  for (const seeds of [3, 10]) {
    for (const spread of [0, 0.02, 0.04, 0.06]) {
      const rate = alarmRate({ seeds: [seeds, seeds], spread });
      assert.ok(rate < 0.07, `${rate} at ${seeds} seeds and a spread of ${spread}`);
    }
  }
});

test('a gap of 0.08 is found at least 70% of the time with 3 seeds', () => {
  for (const difficulty of ['uniform', 'constant']) {
    const rate = alarmRate({ seeds: [3, 3], spread: 0.02, gap: 0.08, difficulty });
    assert.ok(rate >= 0.7, `${rate} on ${difficulty} problems`);
  }
});
