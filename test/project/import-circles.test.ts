import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { ESLint, Linter } from 'eslint';
import { importCircles } from '../../scripts/import-circles.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

/** What the rule says of a.ts, which imports b.ts, which imports deep/c.ts. */
function faultsWith(c) {
  const a = "import './absent.js';\nimport './b.js';";
  const cwd = scratch({ 'a.ts': a, 'b.ts': "import './deep/c.js';", 'deep/c.ts': c, 'd.ts': '' });
  const config = { files: ['**/*.ts'], plugins: { rlr: { rules: { importCircles } } } };
  return new Linter({ cwd })
    .verify(a, { ...config, rules: { 'rlr/importCircles': 'error' } }, join(cwd, 'a.ts'))
    .map(({ line, message }) => `${line}: ${message}`);
}

test('the linter names a circle of imports, however the last one is written', () => {
  for (const code of [
    "import { a } from '../a.js';",
    "import type { A } from '../a.js';",
    "export * from '../a.js';",
    "export type { A } from '../a.js';",
    "export const load = async () => (await import('../a.js')).a;",
    "let a: import('../a.js').A;",
  ])
    assert.deepEqual(
      faultsWith(code),
      ['2: These files import each other in a circle: a.ts > b.ts > deep/c.ts > a.ts.'],
      code,
    );
});

test("a chain that ends, a comment and other files' circle are no fault of this file", () => {
  for (const code of ["import '../d.js';", "// import '../a.js';", "import '../b.js';"])
    assert.deepEqual(faultsWith(code), [], code);
});

test('the rule is on for the source', async () => {
  const { rules } = await new ESLint({ cwd: root }).calculateConfigForFile('src/train/plan.ts');
  assert.deepEqual(rules['rlr/import-circles'], [2]);
});
