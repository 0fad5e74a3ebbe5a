// What docs/architecture.md promises of the source.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { Linter } from 'eslint';
import { FAMILIES } from '../../dist/families/catalog.js';
import { allParts, builtInTypes } from '../../dist/parts/catalog.js';
import { builtInNames } from '../../dist/recipe/library.js';
import { importDirection, LAYERS } from '../../scripts/import-direction.js';
import { root } from '../support/needs.js';
import { testFiles } from '../support/test-files.js';

const read = (path) => readFileSync(join(root, path), 'utf8');

test('the loop names no algorithm, method or part', () => {
  const parts = allParts();
  const papers = [...builtInTypes('algorithm'), ...builtInNames('method')];
  // Besides being types of parts, these are a metric, a seam and a key of the context.
  const types = parts.map(({ type }) => type).filter((type) => !['length', 'environment', 'model'].includes(type));
  function namesIn(source) {
    const code = source.replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '');
    const words = new Set(code.toLowerCase().match(/[a-z][a-z\d+]*(?:-[a-z\d]+)*/g));
    return [
      ...papers.filter((name) => words.has(name)),
      ...types.filter((type) => code.includes(`'${type}'`)),
      ...parts.map(({ seam, type }) => `/parts/${seam}/${type}.js`).filter((path) => code.includes(path)),
    ];
  }
  const planted = "import a from '../parts/loss/kl.js'; if (stage.grpo || type === 'whiten') useLaconic('laconic');";
  assert.deepEqual(namesIn(planted), ['grpo', 'laconic', 'whiten', '/parts/loss/kl.js']);

  const step = ['step', 'parts', 'batch', 'roll-out', 'score', 'credit', 'learn', 'rounds'].map((file) => `rl/${file}`);
  const loop = ['loop', 'trainer', 'update', 'steering', 'supervised', ...step];
  for (const file of loop) assert.deepEqual(namesIn(read(`src/train/${file}.ts`)), [], file);
});

test('the linter refuses an import that runs up or sideways, however it is written', () => {
  const config = {
    files: ['**/*.ts'],
    plugins: { rlr: { rules: { importDirection } } },
    rules: { 'rlr/importDirection': 'error' },
  };
  const faults = (file, code) => new Linter({ cwd: root }).verify(code, config, join(root, 'src', file)).length;
  assert.equal(faults('parts/loss/a.ts', "import '../../model/b.js'; import '../score/b.js'; import 'node:fs';"), 0);
  for (const code of [
    "import '../store/b.js';",
    "await import('../store/b.js');",
    "export * from '../store/b.js';",
    "export { b } from '../grade/b.js';",
    "import '../index.js';",
  ])
    assert.equal(faults('model/a.ts', code), 1, code);
  assert.equal(faults('unlisted/a.ts', ''), 1);
});

const sourcesIn = (folders) =>
  folders.flatMap((folder) =>
    readdirSync(join(root, 'src', folder), { recursive: true })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => join('src', folder, file)),
  );

test('no code outside families/ asks which family a model is', () => {
  const names = FAMILIES.flatMap(({ name, classes }) => [name, ...Object.values(classes)]);
  function questionsIn(source) {
    const code = source.replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '');
    const asked = /[cC]onfig\)?\.family\b|\{[^{}]*\bfamily\b[^{}]*\}(?: = [\w.]*|: \w*)[cC]onfig\b/g;
    const imported = /families\/(?!(?:catalog|config|family|gguf|rope)\.js)[\w-]+/g;
    return [...names.filter((name) => code.includes(`'${name}'`)), ...code.matchAll(asked), ...code.matchAll(imported)];
  }
  for (const planted of [
    "if (name === 'qwen3') return;",
    "const architectures = ['GPT2LMHeadModel'];",
    'return TABLE[source.config.family];',
    'const { width, family } = source.config;',
    'const f = ({ family }: TransformerConfig) => 1;',
    "import { gpt2 } from '../families/gpt2.js';",
  ])
    assert.equal(questionsIn(planted).length, 1, planted);

  // llama.cpp names kinds of tokenizer after the families that first had them.
  const tokenizers = 'src/export/gguf/vocabulary.ts';
  for (const file of sourcesIn(LAYERS.flat().filter((folder) => folder !== 'families')))
    if (file !== tokenizers) assert.deepEqual(questionsIn(read(file)).map(String), [], file);
});

test("the manual's table of folders is the linter's, and has them all", () => {
  const table = read('docs/architecture.md').split('| Folder of `src/` |')[1].split('\n\n')[0];
  const rows = [...table.matchAll(/^\| (`.*?`) \|/gm)].map(([, cell]) => cell.match(/\w+/g));
  assert.deepEqual(rows, LAYERS);
  const folders = readdirSync(join(root, 'src')).filter((name) => name !== 'index.ts');
  assert.deepEqual(folders.sort(), LAYERS.flat().sort());
});

test('test/ mirrors src/, where a part has a test of its own name, as a method has', () => {
  const seams = new Set(allParts().map(({ seam }) => `parts/${seam}`));
  function isInPlace(file) {
    const folder = relative('test', dirname(file));
    const name = basename(file).replace(/(\.(alone|long|cuda))?\.test\.[jt]s$/, '');
    if (folder === 'methods') return builtInNames('method').includes(name);
    if (seams.has(folder)) return builtInTypes(basename(folder)).includes(name);
    return folder === 'project' || existsSync(join(root, 'src', folder));
  }
  const planted = ['engine/memory', 'nn/engine/memory', 'methods/demos', 'parts/loss/losses', 'support/cli'];
  assert.deepEqual(planted.map((name) => `test/${name}.test.js`).filter(isInPlace), []);
  assert.ok(testFiles().includes(relative(root, import.meta.filename)));
  assert.deepEqual(
    testFiles().filter((file) => !isInPlace(file)),
    [],
  );
});
