// Flawed demonstrations of every form that the lab's demos about code use.
import { compile, LAB_INPUTS, language } from './language.js';
import { PUZZLE_KINDS } from '../../code/puzzles.js';
import type { Puzzle } from '../../code/puzzles.js';
import { range } from '../../util/collections.js';
import { deriveSeed, Random } from '../../util/random.js';
import { labCodeTask, labFunctions, otherPiece, programOf, tableOf } from './task.js';
import type { Pieces } from './task.js';
import type { Problem, Task } from '../../data/types.js';

const { feedback, phrasing } = language;
const LESSONS = 19_200;
/** The chance that each piece of a first attempt is a guess, and of a later one. */
const [GUESSES, GUESSES_AGAIN] = [0.3, 0.1];
const [BROKEN_CALLS, WRONG_TESTS] = [0.4, 0.2];
const ROUNDS = 3;

type Lesson = (pieces: Pieces, table: string, random: Random) => [prompt: string, completion: string];

function attempt({ below, above }: Pieces, random: Random, guesses = GUESSES): string {
  const written = (piece: string): string => (random.uniform() < guesses ? otherPiece(random) : piece);
  return programOf({ below: written(below), above: written(above) });
}

const failing = (program: string, tests: string[][]): string[] | undefined =>
  tests.find(([input, output]) => String(compile(program)!(Number(input))) !== output);

const plain: Lesson = (pieces, table, random) => [`${table}?`, attempt(pieces, random)];

const hinted: Lesson = (pieces, table, random) => {
  const program = programOf(pieces);
  return [`${program.slice(0, Math.ceil(program.length / 2))}|${table}?`, attempt(pieces, random, GUESSES_AGAIN)];
};

/** A letter stands for the thought before each call. */
const withTool: Lesson = (pieces, table, random) => {
  const program = attempt(pieces, random);
  const call = (code: string, result: string): string => `${random.pick([...'abc'])}<run>${code}</run><r>${result}</r>`;
  const broken = random.pick([program.replace(':', ''), 'x<']);
  const first = random.uniform() < BROKEN_CALLS ? call(broken, 'error') : '';
  return [`${table}!`, `${first}${call(program, tableOf(program))}${program}`];
};

const revised =
  (whose: 'row' | 'written'): Lesson =>
  (pieces, table, random) => {
    const own = (input: string): string[] => [input, table[Number(input)]!];
    let episode = '';
    for (let round = 0; round < ROUNDS; round++) {
      const program = attempt(pieces, random, round === 0 ? GUESSES : GUESSES_AGAIN);
      episode += `<code>${program}</code>`;
      let tests = LAB_INPUTS.map(own);
      if (whose === 'written') {
        const slip = ([input, output]: string[]) => [input!, random.uniform() < WRONG_TESTS ? '0' : output!];
        const written = ['0', '5'].map(own).map(slip);
        episode += `<r></r><test>${written.map((test) => test.join('=')).join(' ')}</test>`;
        tests = written.filter(([input, output]) => table[Number(input)] === output);
      }
      const failure = tests.length === 0 ? feedback.noTests : failing(program, tests)?.join('=');
      if (!failure || round === ROUNDS - 1) break;
      episode += `<r>${failure}</r>`;
    }
    return [`${table}?\n${feedback.opening[whose]}`, episode];
  };

function puzzleOf(pieces: Pieces, random: Random): Puzzle {
  const inputs = LAB_INPUTS.map(() => random.pick(LAB_INPUTS));
  const table = tableOf(programOf(pieces));
  return { program: programOf(pieces), inputs, outputs: inputs.map((input) => table[Number(input)]!) };
}

const proposing: Lesson = (pieces, _, random) => {
  const [kind, { program, inputs }] = [random.pick(PUZZLE_KINDS), puzzleOf(pieces, random)];
  const example = random.uniform() < 0.2 ? phrasing.seed : puzzleOf(random.pick(labFunctions().train), random);
  return [phrasing.request(kind, [example]), kind === 'induction' ? inputs.join('') : `${program};${inputs[0]}`];
};

const solving: Lesson = (pieces, _, random) => {
  const [kind, puzzle] = [random.pick(PUZZLE_KINDS), puzzleOf(pieces, random)];
  const answers = { deduction: puzzle.outputs[0]!, abduction: puzzle.inputs[0]!, induction: puzzle.program };
  return [phrasing.question(kind, puzzle), answers[kind]];
};

const SHARES: [Lesson, number][] = [
  [plain, 5],
  [hinted, 2],
  [withTool, 4],
  [revised('row'), 1],
  [revised('written'), 2],
  [proposing, 2],
  [solving, 4],
];
const DECK = SHARES.flatMap(([lesson, share]) => range(share).map(() => lesson));

function lessonAt(index: number): Problem {
  const random = new Random('lab code lesson', index);
  const pieces = random.pick(labFunctions().train);
  const [prompt, completion] = random.pick(DECK)(pieces, tableOf(programOf(pieces)), random);
  return { id: `train-${index}`, prompt, answer: null, completion, columns: {} };
}

export function labCodeLessonsTask(): Task {
  return {
    ...labCodeTask('?'),
    name: 'lab-code-lessons',
    fingerprint: `lab-code-lessons-${deriveSeed(JSON.stringify(range(200).map(lessonAt)))}`,
    train: { length: LESSONS, at: lessonAt },
    rows: LESSONS,
  };
}
