import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { goldFromSolution, goldProblem, gradeMath } from '../../../dist/grade/math.js';
import { needsSharedData, sharedData } from '../../support/needs.js';

const rowsOf = (file) =>
  readFileSync(join(sharedData, file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('verdicts agree with those recorded for real model outputs', needsSharedData(), () => {
  const rows = rowsOf('grading/graded-outputs.jsonl');
  for (const extraction of ['strict', 'lenient']) {
    const misjudged = rows.filter((row) => gradeMath(row.completion, row.answer, extraction).correct !== row.correct);
    assert.ok(misjudged.length <= rows.length / 100, `${misjudged.length} disagreements`);
    assert.deepEqual(
      misjudged.filter((row) => !row.correct),
      [],
    );
  }
});

test('reference solutions match their own answers', needsSharedData(), () => {
  const solved = [
    ...rowsOf('math500/test.jsonl').map((row) => [row.solution, row.answer]),
    ...rowsOf('minerva_math/test.jsonl').map((row) => [row.solution, goldFromSolution(row.solution)]),
    ...rowsOf('gsm8k/test.jsonl').map((row) => [row.answer, goldFromSolution(row.answer)]),
  ];
  assert.deepEqual(
    solved.filter(([solution, gold]) => !gradeMath(solution, gold, 'strict').correct),
    [],
  );
});

test('every competition gold is usable', needsSharedData(), () => {
  const golds = [
    ...['aime24', 'aime25', 'amc23'].flatMap((name) => rowsOf(`${name}/test.jsonl`).map((row) => String(row.answer))),
    ...rowsOf('olympiadbench/test.jsonl').flatMap((row) => row.final_answer),
  ];
  assert.deepEqual(
    golds.filter((gold) => goldProblem(gold) !== null),
    [],
  );
});
