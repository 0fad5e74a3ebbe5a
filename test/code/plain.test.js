// The sandbox against plain Python, and both on the oldest versions that the docs claim.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { python } from '../../dist/code/python.js';
import { suiteOf } from '../../dist/data/tests.js';
import { scoreWith, values } from '../parts/reward/support.js';
import { needs, needsPeers, peerPython } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { CASES, NUMPY } from './plain-cases.js';
import { needsSandbox } from './support.js';

const { RLR_TEST_PYTHON_3_8: worker, RLR_TEST_PYTHON_3_10: oldest } = process.env;
const run = (program, tests, sandbox = {}) => python.test(program, suiteOf({ columns: { tests } }), { sandbox });

async function agrees([right, edit, tests], interpreter) {
  for (const program of [right, right.replace(...edit)]) {
    const plain = spawnSync(interpreter ?? 'python3', ['-c', `${program}\n${tests}`]).status === 0;
    assert.equal(plain, program === right);
    const results = await run(program, tests, { python: interpreter });
    assert.equal(
      results.every(({ passed }) => passed),
      plain,
      JSON.stringify(results),
    );
  }
}

for (const [name, row] of Object.entries(CASES)) test(`as in plain Python: ${name}`, needsSandbox(), () => agrees(row));

test('as in plain Python: NumPy', { ...needsSandbox(), ...needsPeers() }, () => agrees(NUMPY, peerPython));

test("a program cannot reach the tests' globals or a mock's checks", needsSandbox(), async () => {
  const tests = [
    'expected = 7\nassert read(lambda: 0) == expected',
    'assert frame(x for x in [1]) == 7',
    'expected = 7\nassert rewrite() == expected',
    'from unittest.mock import Mock\nm = Mock()\nmute(m)\nm.assert_called_once()',
  ];
  const program = `expected = 0
read = lambda f: f.__globals__["expected"]
frame = lambda g: g.gi_frame.f_globals["expected"]
def rewrite():
    global expected
    expected = 1
    return 1
def mute(m): m.assert_called_once = lambda: None`;
  const details = (await run(program, tests)).map(({ detail }) => detail?.split(':')[0]);
  assert.deepEqual(details, ['AttributeError', 'AttributeError', 'AssertionError', 'AttributeError']);
});

const needsOldest = { ...needsSandbox(), ...needs(oldest, 'Python 3.10 (set RLR_TEST_PYTHON_3_10)') };
test('the sandbox runs on Python 3.10', needsOldest, async () => {
  for (const name of ['exceptions', 'records', 'output and mocks']) await agrees(CASES[name], oldest);
});

test('the reward worker runs on Python 3.8', needs(worker, 'Python 3.8 (set RLR_TEST_PYTHON_3_8)'), async (t) => {
  const folder = scratch({
    'old.py': `import sys
async def trl(completions, log_metric):
    log_metric("a", 1)
    return [sys.version_info.minor for _ in completions]
def compute_score(data_source, solution_str, ground_truth, extra_info=None):
    return {"score": len(solution_str)}
`,
  });
  const paid = async (name) =>
    values(await scoreWith(t, 'python', { source: `${join(folder, 'old.py')}:${name}`, python: worker }, ['ab']));
  assert.deepEqual([await paid('trl'), await paid('compute_score')], [[8], [2]]);
});
