// The tasks of self-play, and how they are put in Python.
import { withoutReasoning } from '../util/text.js';
import { lastTagged } from './reply.js';
import type { Case } from './types.js';

export const PUZZLE_KINDS = ['deduction', 'abduction', 'induction'] as const;
export type PuzzleKind = (typeof PUZZLE_KINDS)[number];

/** Only an induction has several inputs, of which the solver is shown the first half. */
export interface Puzzle {
  program: string;
  inputs: string[];
  outputs: string[];
  hint?: string;
}

export const shownCount = ({ inputs }: Puzzle): number => Math.floor(inputs.length / 2);

export interface Phrasing {
  /** The identity function, which is all that self-play starts from. */
  seed: Puzzle;
  /** For an induction, it asks for inputs to the first example's program. */
  request(kind: PuzzleKind, examples: readonly Puzzle[]): string;
  /** Null for a completion that is not in the form asked for, or whose program is not allowed. */
  proposalIn(kind: PuzzleKind, completion: string, examples: readonly Puzzle[]): Omit<Puzzle, 'outputs'> | null;
  question(kind: PuzzleKind, puzzle: Puzzle): string;
  answerIn(kind: PuzzleKind, completion: string): string | null;
  caseOf(input: string, output?: string): Case;
}

const PYTHON_INPUTS = 10;
/** They make a result depend on more than the input. */
const BANNED =
  /^[ \t]*(import|from)\b.*\b(os|sys|time|datetime|random|secrets|uuid|threading|multiprocessing|subprocess)\b/m;
const tagged = (tag: string, text: string): string => `<${tag}>${text}</${tag}>`;
const coded = (program: string): string => tagged('code', `\n${program}\n`);
const said = (completion: string, tag: string): string | null =>
  lastTagged(withoutReasoning(completion), tag)?.trim() || null;
const unfenced = (code: string | null): string | null => code?.replace(/^```\w*\s*\n|\s*```$/g, '') ?? null;

export const pythonPhrasing: Phrasing = {
  seed: {
    program: 'def f(x):\n    return x',
    inputs: ["'hello'", '[1, 2]', '7', '0'],
    outputs: ["'hello'", '[1, 2]', '7', '0'],
  },
  request(kind, examples) {
    if (kind === 'induction') {
      return (
        `${coded(examples[0]!.program)}\nChoose ${PYTHON_INPUTS} varied inputs that show what f does. Put each call's ` +
        'arguments, as literals, between <input> and </input>. Then put a hint for someone who must rebuild f from ' +
        'its results between <hint> and </hint>.'
      );
    }
    const aim = kind === 'deduction' ? 'whose result takes thought to predict' : 'whose input takes thought to recover';
    return [
      ...examples.map(({ program, inputs }) => `${coded(program)}\n${tagged('input', inputs[0]!)}`),
      `Write a new Python function f, unlike those above, ${aim}. It must be deterministic, and return a literal. ` +
        'Put it between <code> and </code>, and its arguments, as literals, between <input> and </input>.',
    ].join('\n\n');
  },
  proposalIn(kind, completion, [example]) {
    if (kind === 'induction') {
      const inputs = [...withoutReasoning(completion).matchAll(/<input>([^<]*(?:<(?!\/?input>)[^<]*)*)<\/input>/g)];
      const hint = said(completion, 'hint');
      if (inputs.length !== PYTHON_INPUTS || !hint) return null;
      return { program: example!.program, inputs: inputs.map(([, input]) => input!.trim()), hint };
    }
    const [program, input] = [unfenced(said(completion, 'code')), said(completion, 'input')];
    return program && input && !BANNED.test(program) ? { program, inputs: [input] } : null;
  },
  question(kind, puzzle) {
    const { program, inputs, outputs, hint } = puzzle;
    const close = (what: string): string => `Put ${what} between <answer> and </answer>.`;
    if (kind === 'deduction')
      return `${coded(program)}\nWhat does f(${inputs[0]}) return? ${close('it, as a literal,')}`;
    if (kind === 'abduction')
      return `${coded(program)}\nFind arguments for which f returns ${outputs[0]}. ${close('them, as literals,')}`;
    const pairs = inputs.slice(0, shownCount(puzzle)).map((input, at) => `f(${input}) == ${outputs[at]}`);
    const ask = 'Write a Python function f that does this on other inputs too. Put it between <code> and </code>.';
    return [...pairs, ...(hint ? [`Hint: ${hint}`] : []), ask].join('\n');
  },
  answerIn: (kind, completion) =>
    kind === 'induction' ? unfenced(said(completion, 'code')) : said(completion, 'answer'),
  caseOf: (input, expected) => ({ call: `f(${input})`, expected }),
};

/** The run that tells whether an answer is right. Any input that gives the output answers an abduction. */
export function trialOf(phrasing: Phrasing, kind: PuzzleKind, puzzle: Puzzle, answer: string) {
  const { program, inputs, outputs } = puzzle;
  if (kind === 'deduction') return { program, cases: [phrasing.caseOf(inputs[0]!, answer)] };
  if (kind === 'abduction') return { program, cases: [phrasing.caseOf(answer, outputs[0])] };
  const cases = inputs.map((input, at) => phrasing.caseOf(input, outputs[at]));
  return { program: answer, cases: cases.slice(shownCount(puzzle)) };
}
