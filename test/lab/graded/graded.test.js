import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadBench } from '../../../dist/data/bench.js';
import { loadTask } from '../../../dist/data/task.js';
import { gradeExpression } from '../../../dist/grade/expression.js';
import { score } from '../../../dist/index.js';
import { range } from '../../../dist/util/collections.js';
import { supervise } from '../../../dist/util/reporter.js';
import { scratch } from '../../support/scratch.js';

const quiet = supervise({});
const first = (problems, count = 300) => range(Math.min(count, problems.length)).map((index) => problems.at(index));
const sorted = (numbers) => numbers.toSorted((a, b) => a - b).join();

test('an expression is checked exactly, and must use each number once', () => {
  const outcome = (answer, numbers, extraction = 'strict') =>
    gradeExpression(answer, { numbers, target: 24 }, extraction).outcome;
  // In floating point this comes to 23.99999999999999.
  assert.equal(outcome('The answer is 8/(3-8/3)', [3, 3, 8, 8]), 'right');
  assert.equal(outcome('<answer>(10 − 4) × (2+2) = 24</answer>', [2, 2, 4, 10]), 'right');
  assert.equal(outcome('\\boxed{\\frac{12}{2} \\times 4}', [2, 4, 12]), 'right');
  assert.equal(outcome('A:10+10+2-2', [10, 10, 2, 2]), 'wrong');
  assert.equal(outcome('A:10+10+2+2', [13, 12, 2, 2]), 'numbers');
  for (const answer of ['A:24', 'A:12*2*1*1', 'A:12*2']) assert.equal(outcome(answer, [12, 2, 1]), 'numbers');
  for (const answer of ['A:2**3*3', 'A:2 3*3', 'A:(2*3*3', 'A:2/(3-3)', '<think>A:2*3*3', `A:${'('.repeat(1e5)}`])
    assert.equal(outcome(answer, [2, 3, 3]), 'illegal', answer.slice(0, 20));
  assert.equal(outcome('A:24+1/(1/(2-2))', [24, 1, 1, 2, 2]), 'illegal');
  assert.equal(outcome('So 6 * 4 does it', [4, 6]), 'illegal');
  assert.equal(outcome('So 6 * 4 does it', [4, 6], 'lenient'), 'right');
});

for (const name of ['countdown', 'points', 'points-ranked', 'composed'].flatMap((one) => [one, `lab-${one}`])) {
  test(`every reference solution of ${name} passes its checker, and JavaScript agrees with it`, async () => {
    const task = await loadTask({ source: name }, quiet);
    for (const problem of [...first(task.train, 40), ...first(task.test, 20)]) {
      assert.ok(task.check(problem.completion, problem, 'strict').correct, problem.completion);
      assert.ok(!task.check(`${task.answerCue} 1000`, problem, 'strict').correct);
      const { chain, target } = problem.columns;
      const formula = chain?.split('>').reduce((done, link) => `(${done})${link}`) ?? problem.answer;
      assert.ok(Math.abs(eval(formula) - (target ?? Number(problem.answer))) < 1e-9, formula);
    }
  });
}

test('held-out problems are never trained on, in any order, rule, wording or difficulty', async () => {
  const families = [
    [['countdown', 2], ['lab-countdown', [2, 4]], ({ numbers }) => sorted(numbers)],
    [['points', 4], ['points-ranked', [3, 4]], ({ numbers }) => sorted(numbers.map((value) => Math.min(value, 10)))],
    [['composed', 1], ['lab-composed', [1, 2]], ({ chain }) => chain],
  ];
  for (const [one, other, keyOf] of families) {
    const tasks = await Promise.all(
      [one, other].map(([source, difficulty]) => loadTask({ source, difficulty }, quiet)),
    );
    const [train, validation, held] = ['train', 'validation', 'test'].map(
      (split) => new Set(tasks.flatMap((task) => first(task[split]).map(({ columns }) => keyOf(columns)))),
    );
    assert.ok(held.size > 20);
    assert.equal(new Set([...train, ...validation, ...held]).size, train.size + validation.size + held.size);
  }
});

test('a composed problem never gives away a later input', async () => {
  for (const { prompt, columns } of (await loadBench('composed@3', quiet)).problems) {
    const given = prompt.replace(/Part \d|N\d/g, '').match(/\d+/g);
    assert.equal(sorted(given.map(Number)), sorted(columns.chain.match(/\d+/g).map(Number)));
  }
});

test('difficulty sets the levels, and is refused where there are none', async () => {
  const { train } = await loadTask({ source: 'countdown', difficulty: [5, 6] }, quiet);
  assert.deepEqual([...new Set(first(train, 20).map(({ columns }) => columns.numbers.length))], [5, 6]);
  assert.equal((await loadBench('countdown@5-6:validation', quiet)).name, 'countdown@5-6:validation');
  await assert.rejects(loadTask({ source: 'countdown', difficulty: 9 }, quiet), /from 2 to 6/);
  await assert.rejects(loadTask({ source: 'lab', difficulty: 3 }, quiet), /has no levels/);
});

test("the reward expression pays by the kind of mistake, on a user's file", async () => {
  const file = join(scratch(), 'replies.csv');
  const rows = ['10+10+2+2', '10+10+2-2', '13+12-2/2', 'no idea'].map((answer) => `"[10, 10, 2, 2]",24,A:${answer}`);
  writeFileSync(file, ['nums,target,completion', ...rows, ',24,A:1'].join('\n'));
  const reward = ['{type: expression, right: 5, wrong: -1, numbers: -2, illegal: -3}'];
  const scored = await score({ subject: file, reward });
  assert.deepEqual(
    scored.rows.map(({ total }) => total),
    [5, -1, -2, -3, null],
  );
});
