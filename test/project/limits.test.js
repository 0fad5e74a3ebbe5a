// The limits of docs/performance.md: each refusal names its limit, and what lies within them is read.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import fc from 'fast-check';
import { inspectTask } from '../../dist/data/inspect.js';
import { readRows } from '../../dist/data/rows.js';
import { loadTask } from '../../dist/data/task.js';
import { gradeMath } from '../../dist/grade/math.js';
import { loadRecipe } from '../../dist/index.js';
import { compileTemplate } from '../../dist/model/chat-template.js';
import { parseConfig } from '../../dist/families/catalog.js';
import { openSafetensors, writeSafetensors } from '../../dist/checkpoint/safetensors.js';
import { range } from '../../dist/util/collections.js';
import { fileWith, isolate, jsonl, quiet, userError } from '../data/helpers.js';
import { workspace } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

isolate();
const lines = (count, line) => range(count).map(line).join('\n');

describe('recipes', () => {
  const doubling = Object.fromEntries(
    range(30).map((at) => [`${at}.yaml`, `extends: [./${at + 1}.yaml, ./${at + 1}.yaml]`]),
  );
  const aliases = `a0: &a0 [${range(10)}]\n${lines(8, (at) => `a${at + 1}: &a${at + 1} [${Array(10).fill(`*a${at}`)}]`)}`;
  const refused = {
    'a long file': [`# ${'x'.repeat(1_000_000)}`, /at most 1000000 characters/],
    'a data file in its place': ['x'.repeat(4_000_001), /at most 4000000 bytes/],
    'nesting of 33': [`a: ${'['.repeat(33)}${']'.repeat(33)}`, /nest at most 32 deep/],
    'nesting beyond the stack': [`a: ${'['.repeat(20_000)}`, /nest at most 32 deep/],
    'aliases that multiply': [aliases, /at most 100000 values/],
    'an alias inside its own anchor': ['a: &a [*a]', /nest at most 32 deep/],
    'files that each extend the next twice': ['extends: ./0.yaml', /at most 100 files/],
    'a deep --set': ['extends: lab', /^--set: .*nest at most 32 deep/, `${'a.'.repeat(20_000)}a=1`],
    'a long condition': ['extends: lab', /at most 2000 characters/, `rewards.math.when=${'1+'.repeat(1000)}1`],
    'a deep condition': [
      'extends: lab',
      /nest at most 50 deep/,
      `rewards.math.when=${'('.repeat(60)}1${')'.repeat(60)}`,
    ],
  };
  const folder = scratch({ ...doubling, '30.yaml': 'seed: 1' });
  for (const [name, [text, message, ...set]] of Object.entries(refused)) {
    test(`${name} is refused`, async () => {
      writeFileSync(join(folder, 'main.yaml'), text);
      await assert.rejects(loadRecipe({ recipe: join(folder, 'main.yaml'), set }), userError(message));
    });
  }
});

describe('rows', () => {
  const first = jsonl([{ prompt: 'a', answer: 1 }]);
  const refused = {
    'a JSON row that never ends': [
      'a.jsonl',
      () => `${first}{"prompt": "${'x'.repeat(17e6)}`,
      /:2: a row may have at most 16000000/,
    ],
    'a deep JSON row': ['a.jsonl', () => `${first}{"a": ${'['.repeat(1e5)}`, /:2: .*nest at most 200 deep/],
    'a wide table': ['a.csv', () => `prompt,answer${',x'.repeat(20_000)}\na,1\n`, /:1: .*at most 20000 columns/],
  };
  for (const [name, [file, content, message]] of Object.entries(refused))
    test(`${name} is refused`, () => assert.rejects(readRows(fileWith(file, content()), quiet), userError(message)));
});

describe('a dataset too large to hold', () => {
  const rows = range(170).map((at) => ({
    id: `r${at}`,
    prompt: `é ${at % 150}+1?`,
    answer: at === 3 ? '' : (at % 150) + 1,
    padding: 'x'.repeat(100_000 - at),
  }));
  const space = workspace({
    'large.jsonl': jsonl(rows),
    'main.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16}}
dataset: {source: large.jsonl, validation: 10}
algorithm: grpo
rewards: [math, random]
rollout: {prompts: 2, group: 2, max_tokens: 2}
train: {steps: 1}
eval: {max_tokens: 2}
`,
  });
  const source = join(space.folder, 'large.jsonl');

  test('is read on demand, with the splits and the fingerprint that rlr 0.2.0 gave it', async () => {
    const task = await loadTask({ source, validation: 0.1, test: 5, deduplicate: true }, quiet);
    assert.equal(Array.isArray(task.train), false);
    assert.equal(task.fingerprint, '206919aeb2e2435a24f89c255b229ca4accca6e7c484d30ecf427d7aa959bac5');
    assert.deepEqual(task.rejected[0], { id: 'r3', line: 4, reason: 'the answer is empty or missing' });
    assert.equal((await inspectTask(task, quiet)).duplicates.uniquePrompts, task.train.length);
    for (const index of [90, 2, 91, 0]) {
      const { id, columns } = task.train.at(index);
      assert.deepEqual(columns, rows[Number(id.slice(1))]);
    }
    assert.equal(task.train.at(task.train.length), undefined);
    assert.deepEqual(readdirSync(process.env.RLR_CACHE), []);
  });

  test('trains through the command line', async () => {
    const { status, evals } = await space.json('train', 'main.yaml', '--threads', '1');
    assert.deepEqual([status, evals[0].problems, evals[0].copies], ['finished', 8, 2]);
  });

  test('says so when its working copy cannot be written', async (t) => {
    t.after(() => isolate());
    process.env.RLR_CACHE = source;
    await assert.rejects(loadTask({ source }, quiet), { name: 'RunError', message: /working copy .* set RLR_CACHE/ });
  });
});

describe('model files', () => {
  function withHeader(header, length = header.length) {
    const prefix = Buffer.alloc(8);
    prefix.writeBigUInt64LE(BigInt(length));
    return fileWith('model.safetensors', Buffer.concat([prefix, Buffer.from(header)]));
  }

  test('a safetensors header that is too long, and a shape that is no short list of numbers, are refused', () => {
    const sparse = withHeader('{}', 100_000_001);
    truncateSync(sparse, 100_000_100);
    assert.throws(() => openSafetensors([sparse]), userError(/at most 100000000/));
    assert.throws(() => openSafetensors([withHeader('{}', 2n ** 64n - 1n)]), userError(/its header claims/));
    for (const shape of [`[${range(9)}]`, '[1e300]', '['.repeat(50_000) + ']'.repeat(50_000)]) {
      const file = withHeader(`{"w": {"dtype": "F32", "shape": ${shape}, "data_offsets": [0, 0]}}`);
      assert.throws(() => openSafetensors([file]), userError(/at most 8 whole numbers/));
    }
  });

  test('a config with too many layers, or too wide, is refused', () => {
    const read = (change) => () => parseConfig({ model_type: 'gpt2', ...change }, '', 'config.json');
    assert.throws(read({ n_layer: 1025 }), userError(/at most 1024 layers/));
    assert.throws(read({ vocab_size: 2 ** 24 + 1 }), userError(/below 2\^24/));
  });

  test('property: any tensors survive a round trip, and a file cut anywhere is refused', async () => {
    const file = fileWith('model.safetensors', '');
    const shapes = fc.array(fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 3 }), {
      minLength: 1,
      maxLength: 4,
    });
    const property = fc.asyncProperty(shapes, fc.string({ unit: 'grapheme' }), fc.nat(), async (all, name, cut) => {
      const tensors = all.map((shape, at) => {
        const values = new Float32Array(shape.reduce((a, b) => a * b)).map((_, index) => at - index / 3);
        return { name: `${name}.${at}`, shape, values };
      });
      await writeSafetensors(file, tensors, tensors);
      const read = openSafetensors([file]);
      for (const tensor of tensors) {
        const into = new Float32Array(tensor.values.length);
        read(tensor, into);
        assert.deepEqual(into, tensor.values);
      }
      truncateSync(file, cut % readFileSync(file).length);
      assert.throws(() => openSafetensors([file]), userError(/not a whole safetensors file/));
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  const grown = (start, step) =>
    `{% set ns = namespace(a=${start}) %}{% for i in range(99) %}{% set ns.a = ${step} %}{% endfor %}`;
  const endless = {
    'a huge range': ['{{ range(10000000000) | length }}', /at most 100000 items/],
    'nested loops': [
      '{% set r = range(9999) %}{% for a in r %}{% for b in r %}........{% endfor %}{% endfor %}',
      /at most 2000000 steps/,
    ],
    'a list that doubles': [grown('[1]', 'ns.a + ns.a'), /at most 100000 items/],
    'a text that doubles': [grown('"a"', 'ns.a ~ ns.a'), /at most 200000000 characters/],
    'endless recursion': ['{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}', /call stack/],
  };
  for (const [name, [template, message]] of Object.entries(endless))
    test(`a chat template with ${name} is stopped`, () => assert.throws(() => compileTemplate(template)({}), message));
});

test('property: the boxed answer is what is extracted, whatever prose or closed reasoning comes before it', () => {
  const prose = fc
    .array(fc.constantFrom('So', 'we add', '12', '3.5,', 'x = 7.', '\n', '$y$', 'é'))
    .map((words) => words.join(' '));
  const property = fc.property(prose, prose, fc.integer(), fc.integer(), (thought, working, guess, answer) => {
    const reasoning = `<think>${thought} \\boxed{${guess}}`;
    const { correct, extracted } = gradeMath(
      `${reasoning}</think>${working} \\boxed{${answer}}`,
      `${answer}`,
      'strict',
    );
    assert.deepEqual([correct, extracted], [true, `${answer}`]);
    assert.equal(gradeMath(reasoning, `${guess}`, 'lenient').correct, false);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
