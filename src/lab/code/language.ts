// The lab's language: one expression of whole numbers and `x`, with + - * < ?: and brackets. It needs no sandbox.
import { shownCount } from '../../code/puzzles.js';
import type { Phrasing } from '../../code/puzzles.js';
import { lastTagged } from '../../code/reply.js';
import type { Case, StreamCase, Suite, TestResult } from '../../code/types.js';
import type { Language } from '../../code/language.js';

type Compiled = (x: number) => number;

const LONGEST_PROGRAM = 200;
/** From the loosest to the tightest. */
const OPERATORS: Record<string, (a: number, b: number) => number>[] = [
  { '<': (a, b) => Number(a < b) },
  { '+': (a, b) => a + b, '-': (a, b) => a - b },
  { '*': (a, b) => a * b },
];

/** Undefined for a program that does not parse. */
export function compile(program: string): Compiled | undefined {
  if (program.length > LONGEST_PROGRAM) return undefined;
  const tokens = program.match(/\d+|\S/g) ?? [];
  let [at, sound] = [0, true];
  const accept = (token: string): boolean => tokens[at] === token && ++at > 0;

  function atom(): Compiled {
    if (accept('x')) return (x) => x;
    if (accept('(')) {
      const inner = choice();
      sound &&= accept(')');
      return inner;
    }
    const value = Number(tokens[at++]);
    sound &&= Number.isSafeInteger(value);
    return () => value;
  }
  function chain(level: number): Compiled {
    if (level === OPERATORS.length) return atom();
    let left = chain(level + 1);
    while (Object.hasOwn(OPERATORS[level]!, tokens[at] ?? '')) {
      const [operate, a, b] = [OPERATORS[level]![tokens[at++]!]!, left, chain(level + 1)];
      left = (x) => operate(a(x), b(x));
    }
    return left;
  }
  function choice(): Compiled {
    const condition = chain(0);
    if (!accept('?')) return condition;
    const yes = choice();
    sound &&= accept(':');
    const no = choice();
    return (x) => (condition(x) ? yes(x) : no(x));
  }
  const whole = choice();
  return sound && at === tokens.length ? whole : undefined;
}

function testNow(program: string, { cases }: Suite): TestResult[] {
  const compiled = compile(program);
  return (cases as StreamCase[]).map(({ input, output }) => {
    if (!compiled || !/^-?\d{1,9}$/.test(input)) return { passed: false, detail: 'error' };
    const value = String(compiled(Number(input)));
    if (output === undefined) return { passed: true, value };
    return value === output ? { passed: true } : { passed: false, detail: value };
  });
}

export const LAB_INPUTS = ['0', '1', '2', '3', '4', '5'];

const phrasing: Phrasing = {
  seed: { program: 'x', inputs: LAB_INPUTS, outputs: LAB_INPUTS },
  request: (kind, [example]) =>
    kind === 'induction'
      ? `${example!.program}I`
      : `${example!.program};${example!.inputs[0]}${kind === 'deduction' ? 'D' : 'A'}`,
  proposalIn(kind, completion, [example]) {
    if (kind === 'induction')
      return /^[0-5]{6}$/.test(completion) ? { program: example!.program, inputs: [...completion] } : null;
    const [, program, input] = /^([^;]+);(\d)$/.exec(completion) ?? [];
    return program ? { program, inputs: [input!] } : null;
  },
  question(kind, puzzle) {
    const { program, inputs, outputs } = puzzle;
    if (kind !== 'induction') return kind === 'deduction' ? `${program};${inputs[0]}=` : `${program}=${outputs[0]};`;
    const shown = inputs.slice(0, shownCount(puzzle));
    return `${LAB_INPUTS.map((input) => outputs[shown.indexOf(input)] ?? '_').join('')}?`;
  },
  answerIn: (kind, completion) =>
    (kind === 'induction' ? /^[^\n]+$/ : /^-?\d+$/).test(completion) ? completion : null,
  caseOf: (input, output) => ({ input, output }),
};

export const language: Language = {
  name: 'lab',
  feedback: { opening: { row: '%', written: '#' }, askForTests: '', noTests: '?', failed: ([first]) => first!.test },
  phrasing,
  require: () => Promise.resolve(),
  programIn: (completion) => (lastTagged(completion, 'code') ?? completion.split('\n').at(-1)!).trim() || null,
  casesIn: (text) =>
    [...new Set(text.split(/\s+/).filter(Boolean))].map((pair) => {
      const [input = '', ...rest] = pair.split('=');
      return { input, output: rest.join('=') };
    }),
  show: (test: Case) => `${(test as StreamCase).input}=${(test as StreamCase).output}`,
  test: (program, suite) => Promise.resolve(testNow(program, suite)),
  testNow,
};
