import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needsSandbox } from '../../code/support.js';
import { code } from '../../support/methods/python.js';
import { partOf } from '../parts.js';

const columns = { tests: [0, 1, 2, 3, 4].map((x) => `assert f(${x}) == ${2 * x}`), code: 'def f(x): return 2 * x' };
const TESTS = '<test>\nassert f(0) == 0\nassert f(5) == 10\nassert f(-1) == -2\nassert f(1) == 77\n</test>';

test('revise runs only the valid written tests in training, and all in an evaluation', needsSandbox(), async () => {
  const environment = await partOf('environment', { type: 'revise', tests: 'written' });
  const play = async (training) => {
    const episode = environment.reset({ problem: { columns }, training });
    const reactions = [];
    for (const turn of [code('x * x'), TESTS, code('2 * x * (x != 3)'), TESTS])
      reactions.push(await episode.step(turn, []));
    return reactions;
  };
  const [trained, evaluated] = [await play(true), await play(false)];
  assert.deepEqual(
    trained.map(({ reward }) => reward),
    [0.4, 0.75, 0.8, 0.75],
  );
  assert.match(trained[1].observation, /^2 of 3 tests failed:\nassert f\(5\) == 10 {2}# got 25\n/);
  assert.deepEqual([trained[2].success, trained[3].done], [false, true]);
  assert.match(evaluated[3].observation, /^1 of 4 tests failed:\nassert f\(1\) == 77/);
});
