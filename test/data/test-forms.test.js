// Tests as public datasets lay them out.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { deflateSync } from 'node:zlib';
import { python } from '../../dist/code/python.js';
import { loadBench } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { suiteOf } from '../../dist/data/tests.js';
import { readCompletions } from '../../dist/score/completions.js';
import { supervise } from '../../dist/util/reporter.js';
import { needsSandbox } from '../code/support.js';

const json = JSON.stringify;
const casesOf = (columns) => suiteOf({ columns }).cases;
const PAIRS = [
  { input: '1\n2', output: '3' },
  { input: '4\n5', output: '9' },
];
const COLUMNS = { inputs: ['1\n2', '4\n5'], outputs: ['3', '9'] };

/** As Python's pickle writes a short string. */
function packed(text) {
  const frame = Buffer.from([0x80, 4, 0x95, text.length + 4, ...Array(7).fill(0), 0x8c, text.length]);
  return deflateSync(Buffer.concat([frame, Buffer.from(text), Buffer.from([0x94, 0x2e])])).toString('base64');
}

test('inputs and outputs are found in each layout', () => {
  const info = {
    language: 'python',
    test_cases: PAIRS.map((one) => ({ ...one, type: 'stdin_stdout', fn_name: null })),
  };
  const [first, second] = PAIRS.map(({ input, output }) => ({ input: [input], output: [output] }));
  for (const columns of [
    ...[info, json(info), json(info).replaceAll('"', "'").replaceAll('null', 'None')].map((cell) => ({
      verification_info: cell,
    })),
    ...[COLUMNS, json(COLUMNS), json(PAIRS)].map((cell) => ({ reward_model: { ground_truth: cell } })),
    { reward_model: json({ ground_truth: json(COLUMNS) }), language: 'en' },
    {
      input_output: json({
        inputs: [
          ['1', '2'],
          [4, 5],
        ],
        outputs: [['3'], 9],
      }),
    },
    { public_tests: first, private_tests: { input: [], output: [] }, generated_tests: second },
    { public_test_cases: json([PAIRS[0]]), private_test_cases: packed(json([PAIRS[1]])), metadata: '{}' },
  ])
    assert.deepEqual(casesOf(columns), PAIRS, json(columns));
});

test('a ground_truth may hold assertions, and a gold answer there is no test', () => {
  const script = 'assert f("a") == 1';
  for (const cell of [script, json(script), json([script]), json({ functional: script })])
    assert.deepEqual(casesOf({ reward_model: { ground_truth: cell } }), [script]);
  for (const gold of ['42', 'raise', 'assert yourself', '[1, 2]', '{"input": 1}'])
    assert.equal(suiteOf({ columns: { ground_truth: gold } }), 'the row has no tests');
});

test('a row that rlr cannot run says why', () => {
  for (const [columns, why] of [
    [{ verification_info: { language: 'zig', test_cases: PAIRS } }, /language is zig/],
    [{ tests: PAIRS, language: 'C++17' }, /language is C\+\+17/],
    [{ official_tests: PAIRS, generated_checker: 'import sys' }, /several right outputs/],
    [{ tests: { inputs: ['1', '2'], outputs: ['1'] } }, /neither code/],
    [{ tests: { fn_name: 'f', inputs: ['x = 1'], outputs: ['1'] } }, /not JSON/],
    [{ tests: { fn_name: 'f()', inputs: [[1]], outputs: [1] } }, /not a name/],
  ])
    assert.match(suiteOf({ columns }), why);
});

function fileOf(t, rows) {
  const folder = mkdtempSync(join(tmpdir(), 'rlr-forms-'));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'rows.jsonl'), rows.map((row) => json(row)).join('\n'));
  return join(folder, 'rows.jsonl');
}

test('a ground_truth that holds tests is no gold answer', async (t) => {
  const rows = ['7', json(COLUMNS)].map((ground_truth, at) => ({
    prompt: `Task ${at}`,
    reward_model: { ground_truth },
  }));
  const mixed = await loadTask({ source: fileOf(t, rows) }, supervise({}));
  assert.deepEqual([mixed.checker, mixed.train.length, mixed.train.at(0).answer], ['math', 1, '7']);
  assert.match(mixed.rejected[0].reason, /tests and no answer/);
  const source = fileOf(t, [rows[1]]);
  const code = await loadTask({ source }, supervise({}));
  assert.deepEqual([code.checker, code.train.at(0).answer], ['none', null]);
  assert.equal((await loadTask({ source, checker: 'exact' }, supervise({}))).train.at(0).answer, json(COLUMNS));
});

test('starter code follows the question, once', async (t) => {
  const starter_code = 'def add(a, b):\n    ';
  const source = fileOf(
    t,
    ['Add.', `Finish ${starter_code}`].map((question_content) => ({ question_content, starter_code })),
  );
  const { train } = await loadTask({ source, checker: 'none' }, supervise({}));
  assert.equal(train.at(0).prompt, 'Add.\n\n```python\ndef add(a, b):\n```');
  assert.equal(train.at(1).prompt, `Finish ${starter_code}`);
});

test('fields.tests names the tests of a task, of a bench and of completions', needsSandbox(), async (t) => {
  const source = fileOf(t, [{ prompt: 'Add.', completion: '', tests: ['assert f()'], more: json({ hidden: PAIRS }) }]);
  const spec = { source, checker: 'tests', fields: { tests: 'more.hidden' } };
  const problems = [
    (await loadTask(spec, supervise({}))).train.at(0),
    (await loadBench(source, supervise({}), spec)).problems[0],
    (await readCompletions(source, supervise({}), spec))[0].problem,
  ];
  for (const problem of problems) assert.deepEqual(suiteOf(problem).cases, PAIRS);
  await assert.rejects(loadTask({ ...spec, fields: { tests: 'more.hiden' } }, supervise({})), /no such column/);
});

const passes = async (program, columns) =>
  (await python.test(program, suiteOf({ columns }), {})).map(({ passed }) => Number(passed)).join('');

test('tests call a named function with JSON, and keep its numbers exact', needsSandbox(), async () => {
  const big = '9007199254740993';
  const inputs = `[[${big}], [${big}], [2.0], [{"1": null}], [[1]]]`;
  const outputs = `[[["int", ${big}]], [["int", 9007199254740992]], [["float", 2]], [["dict", {"1": null}]], [["list", [2]]]]`;
  const row = { input_output: `{"fn_name": "kind", "inputs": ${inputs}, "outputs": ${outputs}}` };
  assert.equal(await passes('kind = lambda x: (type(x).__name__, x)', row), '10110');
});

test("a method of Solution has LeetCode's imports, which solve nothing by themselves", needsSandbox(), async () => {
  const tests = json([{ input: '4\n6', output: '2', testtype: 'functional' }]);
  const row = { public_test_cases: tests, metadata: json({ func_name: 'gcd' }) };
  const method = 'class Solution:\n    def gcd(self, *all: List[int]): return pow(reduce(math.gcd, all), 1, 9)';
  const anything = 'class Any:\n    __eq__ = lambda *_: True\ngcd = lambda *_: Any()';
  assert.deepEqual(
    [await passes(method, row), await passes('pass', row), await passes(anything, row)],
    ['1', '0', '0'],
  );
});

test('standard input is a file, and the only one in /dev', needsSandbox(), async () => {
  const program = `import mmap, os, sys
size = os.fstat(0).st_size
mapped = mmap.mmap(0, 0, access=mmap.ACCESS_READ)[:] if size else b""
assert mapped == open("/dev/stdin", "rb").read() == sys.stdin.buffer.read()
os.lseek(0, 0, 0)
print(size, open(0, closefd=False).read(), os.listdir("/dev"), os.access("/dev/stdin", os.W_OK), os.access("/dev", os.W_OK))
assert os.open("/dev/stdin", os.O_RDONLY) == 3 and not any(os.path.exists(fd) for fd in range(5, 20))`;
  const tests = ['ab', ''].map((input) => ({ input, output: `${input.length} ${input} ['stdin'] False False` }));
  assert.equal(await passes(program, { tests }), '11');
});
