// What passes a row's tests, and what does not.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { python } from '../../dist/code/python.js';
import { checkTests, suiteOf } from '../../dist/data/tests.js';
import { openBench } from '../../dist/eval/benches.js';
import { spoiledBy } from '../../dist/parts/shared/mixture/missing.js';
import { supervise } from '../../dist/util/reporter.js';
import { partOf } from '../parts/parts.js';
import { DOUBLE, RIGHT } from './doubling.js';
import { needsSandbox } from './support.js';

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

test("a program sees the set-up's imports and classes, but no solution in the tests", needsSandbox(), async () => {
  const node = 'class Node:\n    def __init__(self, val): self.val = val\n';
  const row = {
    test_setup: `from typing import *\n${node}`,
    tests: ['n = up(Node(1))\nassert isinstance(n, Node) and n.val == 2'],
  };
  const up = 'def up(n: Optional[Node]): return Node(n.val + 1)';
  const extending =
    'class Up(Node):\n    def __init__(self, n): super().__init__(n.val + isinstance(self, Node))\nup = Up';
  for (const program of [up, node + up, extending]) assert.equal(await passes(program, row), '1');
  assert.equal(await passes('class Node:\n    def __init__(self, _): self.val = 2\nup = lambda n: n', row), '0');
  const reference = 'class Known:\n    def f(self): return 7\nassert f() == Known().f()';
  assert.equal(await passes('f = lambda: Known().f()', { test: reference }), '0');
});

test("a contest's idioms work: a thread's stack, the input's size, and long output", needsSandbox(), async () => {
  const program = `import os, sys, threading
sys.setrecursionlimit(10**6)
threading.stack_size(1 << 30)
depth = lambda n: n and 1 + depth(n - 1)
threading.Thread(target=lambda: print("x" * 20 * depth(int(os.read(0, os.fstat(0).st_size))))).start()`;
  assert.equal(await passes(program, { tests: [{ input: '60000', output: 'x'.repeat(12e5) }] }), '1');
});

test("messages do not use up a program's time, and its own work still does", needsSandbox(), async () => {
  // Of its 1 second, the program takes 0.7 and then 0.4. In between, keeping a long list in step takes 0.4.
  const tests = ['x = [0] * 20000\nwhile used(x) < 1.1: pass\nassert x', 'assert spin(1.5)'];
  const program = `from time import process_time
used = lambda _: process_time()
def spin(end):
    while process_time() < end: pass
    return True
spin(0.7)`;
  assert.equal(await passes(program, { tests }, { seconds: 1 }), '10');
});

const UNGRADABLE = ['assert double( == 0', 'import absent\nassert double(0) == 0', 'from math import no\nassert no'];

test('a row that no program could pass has a missing score, whatever the completion', needsSandbox(), async () => {
  const [reward, revise] = [await partOf('reward', { type: 'tests' }), await partOf('environment', { type: 'revise' })];
  const problem = { columns: { tests: UNGRADABLE[0] } };
  const scores = await reward.score(
    [RIGHT, ''].map((text) => ({ text, problem })),
    {},
  );
  assert.deepEqual(
    scores.map(({ value }) => value),
    [null, null],
  );
  assert.match(scores[0].reason, /not Python/);
  assert.equal(checkTests(RIGHT, problem).missing, true);
  assert.equal((await checkTests.later('', problem)).missing, true);
  const turn = await revise.reset({ problem }).step(RIGHT, []);
  assert.equal(spoiledBy({ turns: [{ ...turn, calls: [] }] }).value, null);
  const faulty = ['def double(', 'import absent', `${FORGE.replace('"passed": true', '"ungradable": "x"')}`];
  const others = await reward.score(
    faulty.map((text) => ({ text, problem: { columns: DOUBLE } })),
    {},
  );
  assert.deepEqual(
    others.map(({ value }) => value),
    [0, 0, 0],
  );
});

test('a bench leaves such rows out, and counts them', needsSandbox(), async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'rlr-ungradable-'));
  t.after(() => rmSync(folder, { recursive: true }));
  function open(all, overrides = {}) {
    const file = join(folder, `${all.length}.jsonl`);
    writeFileSync(file, all.map((tests, id) => JSON.stringify({ id, prompt: `Task ${id}`, tests })).join('\n'));
    return openBench(file, overrides, supervise({}));
  }
  const rows = [...UNGRADABLE, 'import numpy\nassert double(0) == 0', DOUBLE.tests[0], DOUBLE.tests[1]];
  const { problems, rejected } = await open(rows);
  assert.deepEqual(
    problems.map(({ id }) => id),
    ['4', '5'],
  );
  assert.match(rejected.map(({ reason }) => reason).join(), /not Python.*import absent.*import no.*set sandbox.python/);
  const limited = await open(rows, { limit: 1 });
  assert.match(limited.problems.map(({ id }) => id).join(), /^[45]$/);
  await assert.rejects(open(UNGRADABLE), /none of its rows can be graded/);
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
    [{ tests: [{ input: '[1]', output: '1', testtype: 'functional' }] }, /functional/],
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
