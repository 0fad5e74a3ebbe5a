// Which part of a completion is its program.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { programIn } from '../../dist/code/program.js';
import { suiteOf } from '../../dist/data/tests.js';

const fenced = (code, language = 'python') => `\`\`\`${language}\n${code}\`\`\`\n`;
const reply = (...blocks) => blocks.map((code) => `Then:\n${fenced(code)}`).join('');
const lines = (code) => code?.split('\n').filter((line) => line.trim());

function expect(row, cases, prompt) {
  const suite = suiteOf({ columns: row, prompt });
  for (const [text, program] of cases) assert.deepEqual(lines(programIn(text, suite)), lines(program), text);
}

const CALLS = { tests: ['assert half(4) == 2'] };
const [RIGHT, WRONG, USE] = [
  'def half(x):\n    y = x / 2\n    return y\n',
  'def half(x):\n    return x\n',
  'print(half(2))\n',
];

test('the program is the block that defines what the tests call', () => {
  const around = [
    fenced(USE),
    fenced(`def show():\n    ${USE}show()\n`),
    fenced('from solution import half\ndef test_half():\n    assert half(2) == 1\n'),
    fenced('class Demo:\n    pass\n'),
    fenced('>>> half(2)\n1.0\n'),
    fenced('1.0\n', ''),
    fenced('python half.py\n', ''),
    fenced('def half\n', 'text'),
    fenced('def half(x):\n'),
    fenced('def half(x):\n    ...\n'),
    fenced('def half(x):\n    y = x / 2\n'),
    'Call <code>half(2)</code>.\n',
    '<answer>half</answer>\n',
  ];
  for (const other of around)
    expect(
      CALLS,
      [fenced(RIGHT) + other, other + fenced(RIGHT)].map((text) => [text, RIGHT]),
    );
});

test('fences and tags come in many forms', () => {
  const ticks = 'def half(x):\n    """As in\n    ```\n    half(2)\n    ```\n    """\n    return "```"\n';
  expect(CALLS, [
    ...[
      RIGHT,
      `Here: ${fenced(RIGHT)}`,
      `# Solution\n${fenced(RIGHT, '')}`,
      `**Solution (Python)**\n${fenced(RIGHT, '')}`,
      `\`\`\`py\n${RIGHT}`,
      `\`\`\`python\n${RIGHT.trim()}\`\`\` Done.`,
      `~~~Python3\n${RIGHT}~~~`,
      `\`\`\`\`python\n${RIGHT}\`\`\`\``,
      `1. Code:\n${fenced(RIGHT).replace(/^/gm, '   ')}`,
      `<code>${RIGHT}</code>`,
      `<answer>\n${RIGHT}</answer>`,
      `<answer>${fenced(RIGHT)}</answer>${fenced(WRONG)}`,
      `<think>${fenced(WRONG)}</think>${RIGHT}`,
      `${fenced(WRONG)}</think>${fenced(RIGHT)}`,
    ].map((text) => [text, RIGHT]),
    [fenced(ticks), ticks],
    [`<think>${fenced(RIGHT)}`, undefined],
    [`\n<think>${fenced(RIGHT)}</think>`, undefined],
  ]);
});

test('a completion may start inside a fence that its prompt opened', () => {
  const after = [
    '```',
    '```\nThis halves it.',
    `\`\`\`\nUse it so:\n${fenced(USE)}`,
    `\`\`\`\nIt prints\n${fenced('1\n', '')}`,
  ];
  expect(
    CALLS,
    after.map((rest) => [RIGHT + rest, RIGHT]),
  );
  expect(CALLS, [[`${WRONG}\`\`\`\nNo:\n${fenced(RIGHT)}`, RIGHT]]);
  const [signature, body] = RIGHT.split(/(?<=:\n)/);
  const begun = [{ role: 'assistant', content: `Sure.\n\`\`\`python\n${signature}` }];
  expect(
    CALLS,
    [body, body + after[2], RIGHT, fenced(RIGHT), `Here it is.\n${fenced(RIGHT)}`].map((text) => [text, RIGHT]),
    begun,
  );
  const started = { prompt: `${signature}    "Half."\n`, entry_point: 'half', test: 'def check(f):\n    assert f(2)' };
  expect(started, [[`${body}\`\`\`\n${fenced(`def show():\n    ${USE}`)}`, body]]);
});

test('of several versions only the last is run, with what it needs from other blocks', () => {
  const [uses, helper, old] = [
    'def half(x):\n    return by(x)\n',
    'def by(x):\n    return x / TWO\n',
    'def by(x):\n    return x\n',
  ];
  const floors = 'def half(x):\n    return math.floor(max(x, 0) / 2)\n';
  expect(CALLS, [
    [reply(WRONG, RIGHT), RIGHT],
    [reply(RIGHT, WRONG), WRONG],
    [reply(RIGHT, 'half = lambda x: x\n'), 'half = lambda x: x'],
    [reply('import os\nimport math\n', floors), `import math\n${floors}`],
    [reply(`import math\nmax = 0\n${WRONG}${USE}`, floors), `import math\n${floors}`],
    [reply(`TWO = 2\n${helper}print(by(1))\n`, uses, USE), `TWO = 2\n${helper}${uses}`],
    [reply(uses, old), old + uses],
    [reply(`TWO = 2\n${old}${uses}`, helper), `TWO = 2\n${helper}${uses}`],
    [reply('x = int(input())\n', RIGHT), RIGHT],
  ]);
});

test('a program that reads input is the block that reads and prints', () => {
  const [script, solve] = ['n = int(input())\nprint(n + 1)\n', 'def solve():\n    print(input())\n'];
  const steps = ['n = int(input())\n', 'for _ in "ab":\n    n += 1\n', 'print(n)\n'];
  const buffered = 'import io, sys\nsys.stdin = io.StringIO(sys.stdin.read())\nprint(input())\n';
  const echo = fenced('print(input())\n');
  const others = [
    fenced('4\n', ''),
    fenced('Input: 3\nOutput: 4\n', ''),
    fenced('echo 3 | python3 a.py\n', ''),
    fenced('print(n + 1)\n'),
    fenced('input = [3]\nprint(solve(input))\n'),
    fenced('n = input()\nfor each digit of n\n    print(digit)\n', ''),
    fenced('n = int(input())\n'),
    fenced('import io, sys\nsys.stdin = io.StringIO("3")\nprint(main())\n'),
  ];
  expect({ tests: [{ input: '3', output: '4' }] }, [
    ...others.flatMap((other) => [fenced(script) + other, other + fenced(script)].map((text) => [text, script])),
    [`${script}\`\`\`\nIt prints:\n${others[0]}`, script],
    [reply('print(input())\n', script), script],
    [reply(...steps), steps.join('')],
    [reply('k = input()\n', ...steps), `k = input()\n${steps.join('')}`],
    [reply('n = input()\n', ...steps), steps.join('')],
    [reply(script, buffered), buffered],
    ...['A common mistake is:', 'Question: Echo a line.\nAnswer:'].map((lead) => [
      `${fenced(script)}${lead}\n${echo}`,
      script,
    ]),
    ...['Problem: it adds one.', 'A common mistake is to add one. Fixed:'].map((lead) => [
      `${fenced(script)}${lead}\n${echo}`,
      'print(input())',
    ]),
    [reply(solve, 'solve()\n'), `${solve}solve()`],
    [reply('import sys\n', 'print(sys.stdin.read())\n'), 'import sys\nprint(sys.stdin.read())'],
  ]);
});
