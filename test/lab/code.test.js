import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { compile } from '../../dist/lab/code/language.js';
import { labCodeTask } from '../../dist/lab/code/task.js';

test("the lab's language computes what JavaScript does, and rejects what is malformed", () => {
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('x', '0', '3', '12'),
      fc.tuple(tie('expression'), fc.constantFrom(...'+-*<'), tie('expression')).map((parts) => parts.join(' ')),
      fc.tuple(tie('expression'), tie('expression'), tie('expression')).map(([a, b, c]) => `(${a}?${b}:${c})`),
    ),
  }));
  const agrees = (text, x) => text.length > 200 || compile(text)(x) === Number(new Function('x', `return ${text}`)(x));
  fc.assert(fc.property(expression, fc.integer({ min: 0, max: 5 }), agrees), { seed: 1 });
  for (const text of ['', 'x<', 'x<3?1', '(x', 'x x', 'y', '('.repeat(9999)]) assert.equal(compile(text), undefined);
});

test('no function of lab-code is in two splits, and every reference solution passes', () => {
  const { train, validation, test: held, check } = labCodeTask('?');
  const all = [...train, ...validation, ...held];
  assert.equal(new Set(all.map(({ prompt }) => prompt)).size, all.length);
  assert.ok(all.every((problem) => check(problem.completion, problem).correct && !check('x+9', problem).correct));
});
