// The lab's generated problems.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { labTask } from '../../dist/lab/chains/task.js';
import { wordProblemsTask } from '../../dist/lab/word-problems.js';
import { range } from '../../dist/util/collections.js';

const listed = (problems) => range(Math.min(problems.length, 20_000)).map((index) => problems.at(index));

function assertDisjoint(task, keyOf) {
  const splits = [task.train, task.validation, task.test].map((problems) => new Set(listed(problems).map(keyOf)));
  assert.equal(new Set(splits.flatMap((keys) => [...keys])).size, splits[0].size + splits[1].size + splits[2].size);
}

test("the lab's answers are right, and its splits share no problem", () => {
  const task = labTask();
  for (const { prompt, answer } of listed(task.test)) {
    assert.equal(
      prompt.match(/[+-]?\d+/g).reduce((total, term) => total + Number(term), 0),
      Number(answer),
    );
  }
  assertDisjoint(task, ({ prompt }) => prompt);
});

test("the word problems' answers are right, and their splits share no calculation", () => {
  const task = wordProblemsTask();
  for (const {
    prompt,
    answer,
    columns: {
      operation,
      operands: [a, b],
    },
  } of listed(task.test)) {
    assert.deepEqual(prompt.match(/\d+/g).map(Number).sort(), [a, b].sort());
    assert.equal({ '+': a + b, '-': a - b, '*': a * b, '/': a / b }[operation], Number(answer));
  }
  assertDisjoint(
    task,
    ({ answer, columns }) => `${'+-'.includes(columns.operation)} ${[...columns.operands, Number(answer)].sort()}`,
  );
});
