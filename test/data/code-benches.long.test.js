import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { range } from '../../dist/util/collections.js';
import { supervise } from '../../dist/util/reporter.js';
import { needsSharedData, sharedData } from '../support/needs.js';
import { needsSandbox } from '../code/support.js';

process.env.RLR_DATA = sharedData;
const options = { ...needsSharedData(), ...needsSandbox() };
const all = (problems) => range(problems.length).map((at) => problems.at(at));

async function failing(check, problems, replyTo = ({ completion }) => completion) {
  const verdicts = await Promise.all(problems.map((problem) => check.later(replyTo(problem), problem, 'strict')));
  return problems.flatMap(({ id }, at) => (verdicts[at].correct ? [] : `${id}: ${verdicts[at].reason}`));
}

test('every reference solution of HumanEval passes, and an unfinished function does not', options, async () => {
  const { problems, check } = await loadBench('humaneval', supervise({}));
  assert.equal(problems.length, 164);
  assert.deepEqual(await failing(check, problems), []);
  // Their tests call helpers that the prompt defines.
  const helped = [32, 38, 50].map((at) => problems[at]);
  assert.deepEqual(await failing(check, helped, ({ columns }) => columns.canonical_solution), []);
  assert.equal((await failing(check, helped, ({ columns }) => columns.prompt)).length, 3);
  assert.equal((await failing(check, [problems[32]], () => 'poly = find_zero = lambda *_: 0')).length, 1);
});

// RLR_TEST_ALL_MBPP=1 tries all 964.
test('MBPP has its standard splits, and its reference solutions pass', options, async () => {
  const { train, validation, test: held, check, rejected } = await loadTask({ source: 'mbpp' }, supervise({}));
  const splits = [held, validation, train].map(all);
  assert.deepEqual(rejected, []);
  assert.deepEqual(
    splits.map((own) => [own.length, own[0].id, own.at(-1).id]),
    [
      [500, '11', '510'],
      [90, '511', '600'],
      [374, '601', '974'],
    ],
  );
  // A function named `sum`, trees in the set-up, a module in the tests, and types and objects as arguments.
  const unusual = ['126', '367', '533', '596', '601', '927'];
  const tried = splits
    .flat()
    .filter(({ id }) => process.env.RLR_TEST_ALL_MBPP || unusual.includes(id) || id % 50 === 0);
  assert.deepEqual(await failing(check, tried), []);
});
