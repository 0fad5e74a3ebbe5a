import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ORDER_COLUMN } from '../../src/data/judging-spec.js';
import { openBench } from '../../src/eval/benches.js';
import { rewardDifference } from '../../src/eval/compare/rewards.js';
import { meanInterval } from '../../src/eval/estimates.js';
import { benchAsItWas } from '../../src/eval/outdated.js';
import { settingsOf } from '../../src/eval/run-bench.js';
import { sampleOf } from '../../src/eval/sample.js';
import { pairedDifference } from '../../src/eval/statistics.js';
import { bestStep, kindOf } from '../../src/store/best.js';
import { range } from '../../src/util/collections.js';
import { mean } from '../../src/util/numbers.js';
import { Random } from '../../src/util/random.js';
import { supervise } from '../../src/util/reporter.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

// Student (1908): the hours of sleep that ten patients gained under two drugs.
const SLEEP = [
  [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
  [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
];
const unbounded = (a, b) => pairedDifference([a], [b], { unbounded: true });

test("a mean reward has Student's interval, and a difference one that holds it, on any scale", () => {
  const paired = [0.7001142, 2.4598858];
  assertClose(meanInterval(SLEEP[1].map((hours, at) => hours - SLEEP[0][at])), paired, 1e-6);
  const { difference, interval } = unbounded(...SLEEP);
  assert.ok(interval[0] < paired[0] && interval[1] > paired[1]);
  const scaled = unbounded(...SLEEP.map((side) => side.map((hours) => 1000 * hours - 7)));
  assertClose(
    [scaled.difference, ...scaled.interval].map((value) => value / 1000),
    [difference, ...interval],
    1e-9,
  );
  const [a, b] = [
    [1, 0, 0, 1, 0, 0, 1, 1],
    [1, 1, 0, 1, 1, 0, 1, 0],
  ];
  assert.deepEqual(unbounded(a, b), pairedDifference([a], [b]));
  const zeros = Array(16).fill(0);
  assert.deepEqual(unbounded(zeros, zeros), pairedDifference([zeros], [zeros]));
  assert.throws(() => unbounded([1, NaN], [1, 2]), /finite/);
});

test('with heavy tails, equal models are seldom called different, and a true gain is mostly found', () => {
  const random = new Random('rewards');
  const skewed = () => 10 * Math.log(random.uniform()) ** 2;
  const share = (gain, verdict) =>
    mean(
      range(200).map(() => {
        const levels = range(60).map(() => 500 * random.uniform());
        const [a, b] = [0, gain].map((shift) => levels.map((level) => level + shift + skewed()));
        return Number(unbounded(a, b).verdict === verdict);
      }),
    );
  assert.ok(share(0, 'inconclusive') >= 0.94);
  assert.ok(share(30, 'better') > 0.8);
});

test('a reward that fails far more often on one side gives no verdict', () => {
  const side = (value, missing) => ({ scores: [range(50).map((at) => (at < 50 * missing ? NaN : value))], missing });
  assert.equal(rewardDifference(side(2, 0.04), side(1, 0), {}).verdict, 'worse');
  assert.equal(rewardDifference(side(2, 0.5), side(1, 0), {}).verdict, 'inconclusive');
});

test('the best step counts step 0, and only rewards that can be set against each other', () => {
  const best = (...summaries) => {
    const results = summaries.map((more, step) => ({
      step,
      settings: {},
      summary: { bench: 'x:validation', accuracy: NaN, rewards_sha256: 'r', ...more },
    }));
    return bestStep(results, [1, 2], [kindOf('x:validation', {})]);
  };
  assert.equal(best({ accuracy: 0.5 }, { accuracy: 0.5, reward: 9 }, { accuracy: 0.4 }), 0);
  assert.equal(best({ reward: -9 }, { reward: -5 }, { reward: -7 }), 1);
  assert.equal(best({ reward: 1, reward_missing: 0.9 }, { reward: 0.5 }, { reward: 0.7 }), 2);
  assert.equal(best({ reward: 9, rewards_sha256: 'before an edit' }, { reward: 0.8 }, { reward: 0.7 }), 1);
});

const ROWS = range(400).map((at) => ({
  prompt: `Question ${at}?`,
  answer: `${at}`,
  subject: `s${Math.floor(at / 100)}`,
}));
const file = `${scratch({ 'bench.jsonl': ROWS.map((row) => JSON.stringify(row)).join('\n') })}/bench.jsonl`;
const limited = (limit, first) => openBench(file, { limit, first }, supervise({}));

test('a limit samples across the bench, within any larger limit, and keeps pairs together', async () => {
  const [few, more, all] = [await limited(16), await limited(100), await limited()];
  assert.equal(new Set(few.problems.map(({ columns }) => columns.subject)).size, 4);
  assert.deepEqual([few.problems.length, more.problems.length], [16, 100]);
  assert.ok(few.problems.every(({ id }) => more.problems.some((other) => other.id === id)));
  const rows = sampleOf({ ...all, facets: [ORDER_COLUMN] }, 9).map((problem) => all.problems.indexOf(problem));
  assert.deepEqual(
    rows,
    range(10).map((at) => 2 * Math.floor(rows[at - (at % 2)] / 2) + (at % 2)),
  );
});

test('a result of version 0.2.0 is read with the first problems, and never with the sample', async () => {
  const [first, sample] = [await limited(16, true), await limited(16)];
  const problemsOf = async (bench, rlr) =>
    (await benchAsItWas(undefined, { settings: settingsOf(bench), summary: { bench: file, rlr } }))?.problems;
  assert.deepEqual(
    (await problemsOf(first)).map(({ prompt }) => prompt),
    ROWS.slice(0, 16).map(({ prompt }) => prompt),
  );
  assert.deepEqual(settingsOf({ ...sample, problems: await problemsOf(sample, '0.3.0') }), settingsOf(sample));
  assert.equal(await problemsOf(sample), undefined);
});
