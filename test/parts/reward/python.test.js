import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { needsPython } from '../../support/needs.js';
import { scratch } from '../../support/scratch.js';
import { eventually, isRunning, pidsIn, spawnScorer } from './processes.js';
import { create, score, scoreWith, userError, values } from './support.js';

const folder = scratch({
  'sibling.py': 'def unit_of(row):\n    return row["unit"]\n',
  'syntax.py': 'x = 1\ndef f(:\n',
  'imports.py': '\nimport not_installed_anywhere\n',
  'math.py': 'import math\ndef floor(completions):\n    return [math.floor(float(c)) for c in completions]\n',
  'rewards.py': `import asyncio, ctypes, json, os, re, subprocess, sys
from fractions import Fraction
from sibling import unit_of

class Tensor:
    def __init__(self, value): self.value = value
    def tolist(self): return self.value

def echo(prompts, completions, trainer_state, log_extra, log_metric, **columns):
    seen = dict(columns, prompts=prompts, completions=completions, state=vars(trainer_state))
    log_extra("seen", [json.dumps(seen)] * len(prompts))
    return [0] * len(prompts)

def units(completions, info, **kwargs):
    return [float(unit_of(row) in text) for text, row in zip(completions, info)]

def matches(completions, answer, **kwargs):
    return [text == gold for text, gold in zip(completions, answer)]

def evaluate(completions, **kwargs):
    return [eval(text) for text in completions]

loops = set()
async def count_loops(completions, **kwargs):
    await asyncio.sleep(0)
    loops.add(asyncio.get_running_loop())
    return Tensor([len(loops)] * len(completions))

def single(**kwargs):
    return [1.0]

def noisy(completions, **kwargs):
    print('{"scores": [9]}', "\\x1b[2J", "x" * 200000)
    ctypes.CDLL(None).write(1, b"from C\\n", 7)
    os.system("echo from a child; cat")
    return [1.0]

def stuck(completions, **kwargs):
    child = subprocess.Popen(["sleep", "60"])
    with open(completions[0], "w") as file:
        file.write(f"{os.getpid()} {child.pid}")
    re.match("(a+)+$", "a" * 34 + "!")
`,
});
const source = (name) => ({ source: join(folder, name) });

describe('python rewards', needsPython(), () => {
  const seenBy = async (t, options, rows, context) => {
    const [{ reason }] = await scoreWith(t, 'python', { ...source('rewards.py:echo'), ...options }, rows, context);
    return JSON.parse(reason.replace('seen: ', ''));
  };

  test("the function gets TRL's arguments", async (t) => {
    const chat = [{ role: 'user', content: 'Hi' }];
    const rows = [
      { text: 'é\n😀', answer: '1', tokens: [4, 5], columns: { level: 2, prompt: 'raw', completion: 'reference' } },
      { text: 'b', prompt: chat, columns: { answer: 7, tags: ['x'] } },
    ];
    assert.deepEqual(await seenBy(t, {}, rows, { step: 3, totalSteps: 10 }), {
      prompts: ['Why?', chat],
      completions: ['é\n😀', [{ role: 'assistant', content: 'b' }]],
      completion_ids: [[4, 5], null],
      answer: ['1', 7],
      parsed_gold: ['1', null],
      level: [2, null],
      tags: [null, ['x']],
      state: { global_step: 2, max_steps: 10 },
    });
    const { prompts, completions } = await seenBy(t, { chat: 'always' }, ['a']);
    assert.deepEqual(
      [prompts, completions],
      [[[{ role: 'user', content: 'Why?' }]], [[{ role: 'assistant', content: 'a' }]]],
    );
  });

  test('an exception names the file and line, and costs only its row', async (t) => {
    const rows = [{ unit: 'kg' }, {}, { unit: 'cm' }].map((info) => ({ text: '3 kg', group: 0, columns: { info } }));
    const scores = await scoreWith(t, 'python', source('rewards.py:units'), rows);
    assert.deepEqual(values(scores), [1, null, 0]);
    assert.equal(scores[1].reason, "sibling.py:2: KeyError: 'unit'");
  });

  test('a column that the data lacks gives missing rewards', async (t) => {
    const [{ value, reason }] = await scoreWith(t, 'python', source('rewards.py:matches'), ['a']);
    assert.equal(value, null);
    assert.match(reason, /missing .*'answer'/);
  });

  test('numbers of any kind are scores; None, NaN, text, exits and crashes are missing', async (t) => {
    const scored = ['True', 'Fraction(1, 4)', 'Tensor(2)', '{"value": 3, "reason": "why"}'];
    const unscored = ['None', 'float("nan")', 'float("inf")', '"1"', 'sys.exit(1)', 'os.kill(os.getpid(), 9)'];
    const scores = await scoreWith(t, 'python', source('rewards.py:evaluate'), [...scored, ...unscored]);
    assert.deepEqual(values(scores), [1, 0.25, 2, 3, ...unscored.map(() => null)]);
    assert.equal(scores.at(-1).reason, 'the worker was killed by SIGKILL');
  });

  test('an async function keeps one event loop', async (t) => {
    const reward = await create(t, 'python', source('rewards.py:count_loops'));
    assert.deepEqual(values([...(await score(reward, [''])), ...(await score(reward, ['']))]), [1, 1]);
  });

  test("a file's only function needs no name, and no **kwargs", async (t) => {
    assert.deepEqual(values(await scoreWith(t, 'python', source('math.py'), ['2.5'])), [2]);
  });

  test('mistakes are errors that name their cause', async (t) => {
    await assert.rejects(
      scoreWith(t, 'python', source('rewards.py:single'), ['a', 'b']),
      userError(/rewards.py:single.* 1 score for 2 completions/),
    );
    await assert.rejects(create(t, 'python', source('rewards.py:unit')), userError(/Did you mean "units"/));
    await assert.rejects(create(t, 'python', source('syntax.py:f')), userError(/syntax.py:2: SyntaxError/));
    await assert.rejects(
      create(t, 'python', source('imports.py:f')),
      userError(/imports.py:2: ModuleNotFoundError.*virtualenv/),
    );
    await assert.rejects(
      create(t, 'python', { ...source('math.py'), python: join(folder, 'absent') }),
      userError(/cannot run .*absent/),
    );
  });

  test('the active virtualenv is used', async (t) => {
    const venv = join(scratch(), 'venv');
    assert.equal(spawnSync('python3', ['-m', 'venv', '--without-pip', venv]).status, 0);
    const before = process.env.VIRTUAL_ENV ?? '';
    process.env.VIRTUAL_ENV = venv;
    t.after(() => (process.env.VIRTUAL_ENV = before));
    assert.deepEqual(
      values(await scoreWith(t, 'python', source('rewards.py:evaluate'), ['sys.prefix.endswith("/venv")'])),
      [1],
    );
  });

  test('what it prints goes to stderr, harmless', async () => {
    const scorer = spawnScorer('python', source('rewards.py:noisy'), ['a']);
    const [stdout, stderr] = await Promise.all([text(scorer.stdout), text(scorer.stderr)]);
    assert.equal(stdout, '[1]\n');
    assert.equal(stderr, `{"scores": [9]} \\x1b[2J ${'x'.repeat(200000)}\nfrom C\nfrom a child\n`);
  });

  test('a worker stuck in C, and its child, are gone once rlr is killed', async () => {
    const file = join(scratch(), 'pids');
    const scorer = spawnScorer('python', source('rewards.py:stuck'), [file]);
    const pids = await pidsIn(file);
    assert.ok(pids.every(isRunning));
    scorer.kill('SIGKILL');
    await eventually(() => !pids.some(isRunning));
  });
});
