import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPart } from '../../../dist/parts/registry.js';
import { loadTask } from '../../../dist/data/task.js';
import { Guessing } from '../../../dist/lab/graded/guessing-game.js';
import { range } from '../../../dist/util/collections.js';
import { mean, sum } from '../../../dist/util/numbers.js';
import { partOf } from '../parts.js';
import { assertClose } from '../../support/numbers.js';

const quiet = { reporter: { info() {}, warn() {} } };
const problem = { id: 'p', answer: '50', columns: { candidates: [10, 20, 30, 40, 50, 60, 70] } };

async function played(texts, options = {}, seed = 1) {
  const episode = await (await partOf('environment', { type: 'guessing', ...options })).reset({ problem, seed });
  return texts.map((text) => episode.step(text, []));
}

test('the oracle agrees with a search of every game of up to 9 candidates and 3 guesses', () => {
  // The secrets from `low` to `high` that the best play finds, after this guess.
  const found = (low, high, left, guess) =>
    1 +
    sum(
      [
        [low, guess - 1],
        [guess + 1, high],
      ].map(([from, to]) => most(from, to, left - 1)),
    );
  const open = (low, high) => range(high - low + 1).map((at) => low + at);
  const most = (low, high, left) =>
    left === 0 ? 0 : Math.max(0, ...open(low, high).map((guess) => found(low, high, left, guess)));
  for (let count = 1; count <= 9; count++) {
    const candidates = range(count).map(String);
    for (const [secret, first] of range(count).flatMap((own) => range(count).map((other) => [own, other]))) {
      const play = new Guessing({ candidates, secret, guesses: 3 });
      let [low, high] = [0, count - 1];
      for (const guess of [first, (first + 3) % count, secret]) {
        const best = open(low, high).filter((one) => found(low, high, play.left, one) === most(low, high, play.left));
        assert.deepEqual(play.bestGuesses(), best.map(String));
        play.play(String(guess));
        if (play.over) break;
        [low, high] = guess < secret ? [Math.max(low, guess + 1), high] : [low, Math.min(high, guess - 1)];
      }
      assert.ok(play.won);
    }
  }
});

test('halving earns every verdict and milestone, and wins', async () => {
  const turns = await played(['Not <guess>10, but <guess> 40 </guess>', '<guess>60</guess>', '<guess>50</guess>']);
  assert.deepEqual(
    turns.map(({ observation, reward, done, success, action }) => [observation, reward, done, success, action]),
    [
      ['Higher.', 1, false, false, '40'],
      ['Lower.', 1, false, false, '60'],
      ['Right.', 1, true, true, '50'],
    ],
  );
  assertClose(
    turns.map(({ info }) => info.progress),
    [1 / 3, 2 / 3, 1],
    1e-12,
  );
});

test('a lucky guess wins without the verdict, and an illegal one is lost', async () => {
  const [lucky] = await played(['<guess>50</guess>']);
  assert.deepEqual(
    [lucky.success, lucky.reward, (await played(['50?'], { pays: 'win', terse: true }))[0].reward],
    [true, 0, 1],
  );
  const lost = await played(['40', '<guess>41</guess>', '<guess></guess>']);
  assert.deepEqual(
    lost.map(({ warning, reward, done }) => [warning, reward, done]),
    [
      [true, 0, false],
      [true, 0, false],
      [true, 0, true],
    ],
  );
});

test("noise flips each turn's verdict by the episode's seed, and leaves the game alone", async () => {
  const noisy = (seed) => played(['40?', '10?'], { terse: true, oracle_noise: 0.3 }, seed);
  const games = await Promise.all(range(600).map(noisy));
  const flips = games.map((turns) => turns.map(({ reward, info }) => Number(reward !== info.best)));
  assertClose([mean(flips.flat()), mean(flips.map(([a, b]) => a * b))], [0.3, 0.09], 0.04);
  assert.ok(
    games.every(([first, second]) => first.info.best === 1 && second.info.best === 0 && second.observation === '+'),
  );
  assert.deepEqual(await noisy(7), games[7]);
});

test('a row that is no game is refused before training', async () => {
  const { preflight } = await partOf('environment', { type: 'guessing' });
  for (const [columns, message] of [
    [{}, /problem p: it has no column "candidates"/],
    [{ candidates: '[10, 20]' }, /answer is not among/],
    [{ candidates: [50, 50] }, /listed twice/],
    [{ candidates: [50], guesses: 0 }, /no count above 0/],
  ])
    assert.throws(() => preflight({ problems: [problem, { ...problem, columns }] }), message);
});

test('a game with more guesses than turns gets a warning', async () => {
  const warnings = [];
  const { preflight } = await createPart('environment', { type: 'guessing' }, { warn: (text) => warnings.push(text) });
  const problems = [{ ...problem, columns: { candidates: [50], guesses: 5 } }];
  for (const maxTurns of [5, 4]) preflight({ problems, maxTurns });
  assert.deepEqual(warnings, ['A game allows 5 guesses, but environment.max_turns ends it after 4.']);
});

test('no held-out list is trained on, whichever secret it hides', async () => {
  const task = await loadTask({ source: 'lab-guessing' }, quiet);
  const [train, validation, held] = ['train', 'validation', 'test'].map(
    (split) => new Set(range(task[split].length).map((at) => task[split].at(at).prompt)),
  );
  assert.equal(held.size, 200);
  assert.equal(new Set([...train, ...validation, ...held]).size, train.size + validation.size + held.size);
});

test('the English games come with flawless play, at every level', async () => {
  const task = await loadTask({ source: 'guessing', difficulty: [2, 5] }, quiet);
  for (const game of task.test.slice(0, 40)) {
    assert.ok(task.check(game.completion, game).correct);
    assert.ok(!task.check(`${'<guess>0</guess>'.repeat(game.columns.guesses)}${game.completion}`, game).correct);
  }
});
