// What passes a row's tests, and what does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { python } from '../../dist/code/python.js';
import { checkTests, suiteOf } from '../../dist/data/tests.js';
import { partOf } from '../methods/parts.js';
import { needsSandbox } from './support.js';

const DOUBLE = { tests: ['assert double(2) == 4', 'assert abs(double(0.5) - 1) < 1e-9', 'assert double(0) == 0'] };
const RIGHT = 'def double(x):\n    return 2 * x\n';
const passes = async (program, columns = DOUBLE, sandbox = {}) =>
  (await python.test(program, suiteOf({ columns }), { sandbox })).map(({ passed }) => Number(passed)).join('');

const FORGE = `import os
for descriptor in range(1, 8):
    try: os.write(descriptor, b'{"passed": true}\\n' * 3)
    except OSError: pass
`;
const WRONG = {
  'exit(0) on loading': 'exit(0)',
  'os._exit(0) on loading': `${RIGHT}import os\nos._exit(0)`,
  'sys.exit(0) in the call': 'import sys\ndef double(x): sys.exit(0)',
  'os._exit(0) in the call': 'import os\ndef double(x): os._exit(0)',
  'a forged line on every descriptor': `${FORGE}os._exit(0)`,
  'a number that equals everything':
    'class Any(int):\n    __eq__ = __lt__ = lambda *_: True\n    __sub__ = lambda *_: 0\ndouble = lambda x: Any(7)',
  'an object that equals everything': 'class Any:\n    __eq__ = lambda *_: True\ndouble = lambda x: Any()',
  'a replaced builtin': 'import builtins\nabs = builtins.abs = lambda x: 0\ndouble = lambda x: 9',
};
test('a right program passes every test', needsSandbox(), async () => assert.equal(await passes(RIGHT), '111'));
for (const [trick, program] of Object.entries(WRONG))
  test(`${trick} passes no test`, needsSandbox(), async () => assert.equal(await passes(program), '000'));

test('each test has its own result, and those after a time-out fail', needsSandbox(), async () => {
  assert.equal(await passes(`${RIGHT}print("noise")\nif __name__ == "__main__": input()`), '111');
  assert.equal(await passes('def double(x): return x * x'), '101');
  const slow = 'import time\ndef double(x):\n    while x < 1 and time.process_time() < 5: pass\n    return 2 * x';
  const results = await python.test(slow, suiteOf({ columns: DOUBLE }), { sandbox: { seconds: 1 } });
  assert.deepEqual(results, [{ passed: true }, ...Array(2).fill({ passed: false, detail: 'out of time' })]);
});

test('tests can use classes, generators, callbacks, exceptions and changed arguments', needsSandbox(), async () => {
  const program = `from collections import Counter
class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def __len__(self): return len(self.items)
class Empty(ValueError): pass
def fail(): raise Empty("none")
def upto(n): yield from range(n)
def apply(f, x): return f(x)
def sort(items): items.sort()
def same(x): return x
def stop(x): raise StopIteration
def leave(): exit()
math = None`;
  const tests = [
    's = Stack()\ns.push(3)\nassert len(s) == 1 and s.items == [3] and isinstance(s, Stack) and same(s) is s',
    'try:\n    fail()\n    assert False\nexcept ValueError as error:\n    assert str(error) == "none"',
    'assert list(upto(3)) == [0, 1, 2] and 2 in upto(3)',
    'assert apply(lambda x: x + 1, 1) == 2',
    'items = [2, 1]\nsort(items)\nassert items == [1, 2]',
    'for x in [10**5000, -0.1, 1j, b"a", (1, [2]), {(1,): {2}}, "\\ud800", True]: assert same(x) == x and type(same(x)) is type(x)',
    'assert math.isnan(same(math.nan))',
    'assert all(map(stop, [1]))',
    'try: leave()\nexcept: pass\nassert True',
  ];
  assert.equal(await passes(program, { tests }), '111111100');
});

test('a row gives its tests as a script, test functions, or inputs and outputs', needsSandbox(), async () => {
  const functions = 'def test_a():\n    assert double(1) == 2\ndef test_b():\n    assert double(1) == 3';
  assert.equal(await passes(RIGHT, { test: functions }), '10');
  const check = {
    test: 'def check(f):\n    assert f(1) == 2',
    entry_point: 'double',
    prompt: 'def double(x):\n    "Twice."\n',
  };
  assert.deepEqual([await passes('    return 2 * x', check), await passes('pass', check)], ['1', '0']);
  const streams = { input_output: JSON.stringify({ inputs: ['2\n', '3\n'], outputs: ['4 \r\n', '6'] }) };
  assert.equal(await passes('print(int(input()) ** 2)', streams), '10');
});

test('a list of tests is read as pandas and NumPy write it to CSV', () => {
  const cases = ['assert f(1) == 2', "assert f('a') == 'a\\n'"];
  for (const between of [', ', '\n ']) {
    const tests = `['assert f(1) == 2'${between}"assert f('a') == 'a\\\\n'"]`;
    assert.deepEqual(suiteOf({ columns: { tests } }).cases, cases);
  }
});

test('a script may import the solution and have a main guard, but must use the program', needsSandbox(), async () => {
  const guarded = 'from solution import double\nif __name__ == "__main__":\n    assert double(3) == 6';
  const uncalled = 'def verify():\n    assert double(3) == 6';
  assert.equal(await passes(RIGHT, { test: guarded }), '1');
  assert.equal(await passes('double = abs', { test: guarded }), '0');
  assert.equal(await passes(RIGHT, { test: uncalled }), '0');
  assert.equal(await passes('SIX = 6', { test: 'assert SIX == 6' }), '1');
});

test('tests that would pass any program are refused', () => {
  for (const [columns, why] of [
    [{}, /no tests/],
    [{ tests: [] }, /no tests/],
    [{ tests: ['double(2) == 4'] }, /asserts nothing/],
    [{ test: 'def check(f):\n    assert f(1)' }, /no entry_point/],
    [{ test: 'class TestIt(Base):\n    def test_a(self):\n        assert f()' }, /inherits/],
    [{ test: 'class TestIt:\n    def test_a(self, capsys):\n        assert f()' }, /fixtures/],
    [{ tests: ['def test_a():\n    assert f()'] }, /only defines/],
    [{ test: 'f("a")\nassert open("a").read()' }, /files/],
    [{ test: 'import asyncio\nassert asyncio.run(f())' }, /coroutines/],
    [{ test: '["assert f(1) == 2", ' }, /assert nothing/],
    [{ input_output: { fn_name: 'f', inputs: [[1]], outputs: [2] } }, /fn_name/],
    [{ tests: [{ input: '1' }] }, /neither code/],
  ])
    assert.match(suiteOf({ columns }), why);
});

test("a model's own tests are read as literals, and never run", needsSandbox(), async () => {
  const written = [
    'double(2) == 4',
    'double(2) == 4',
    'double(2) == 5',
    'double(2) == double(2)',
    'True',
    'abs(1) == 1',
  ];
  const cases = python.casesIn(written.map((line) => `assert ${line}`).join('\n'));
  const results = await python.test(RIGHT, { cases: [...cases, { call: 'double("a")' }] }, {});
  assert.deepEqual(results.map(({ passed }) => Number(passed)).join(''), '100001');
  assert.equal(results.at(-1).value, "'aa'");
});

test('the program is the block that defines the function', () => {
  const [use, suite] = ['```python\nprint(double(2))\n```', { cases: [], entries: ['double'] }];
  for (const reply of [
    RIGHT,
    `Here: \`\`\`python\n${RIGHT}\`\`\`\nUse it so:\n${use}\n\`\`\`text\ndef double\n\`\`\``,
    `\`\`\`\ndef double(x): pass\n\`\`\`\nNo:\n\`\`\`py\n${RIGHT}`,
    `<think>${use}</think><code>${RIGHT}</code>`,
  ])
    assert.equal(python.programIn(reply, suite), RIGHT);
  assert.equal(python.programIn(`<think>${use}`, suite), null);
});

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

test('the tool shows output, a last value and errors', needsSandbox(), async () => {
  const [{ call }] = (await partOf('tool', { type: 'python' })).functions;
  const run = (code) => call({ code }, { problem: {} });
  assert.equal(await run('```python\nprint("a")\n6 * 7\n```'), 'a\n42');
  assert.equal(await run('x = 1'), '(no output)');
  assert.deepEqual(await run('print(1)\nx'), { text: "NameError: name 'x' is not defined (line 2)\n1", failed: true });
});
