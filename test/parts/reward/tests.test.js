import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkTests } from '../../../dist/data/tests.js';
import { DOUBLE, RIGHT } from '../../code/doubling.js';
import { needsSandbox } from '../../code/support.js';
import { partOf } from '../parts.js';

test('the reward, the checker and its blocking form agree', needsSandbox(), async () => {
  const problem = { columns: DOUBLE };
  const texts = [`${RIGHT}# anew`, 'def double(y): return y * y', ''];
  assert.equal(checkTests(texts[1], problem).reason, '2 of 3 tests passed (AssertionError)');
  assert.equal((await checkTests.later(texts[0], problem)).correct, true);
  const completions = [...texts.map((text) => ({ text, problem })), { text: RIGHT, problem: { columns: {} } }];
  const scored = async (credit) => (await partOf('reward', { type: 'tests', credit })).score(completions, {});
  const [all, each] = [await scored('all'), await scored('each')];
  assert.deepEqual(
    [all, each].map((scores) => scores.map(({ value }) => value)),
    [
      [1, 0, 0, null],
      [1, 2 / 3, 0, null],
    ],
  );
  assert.deepEqual(all[1].checks, [true, false, true]);
});
