// One-step word problems with small numbers: easy enough that a 135M model sometimes solves them, as RL needs.
import { fillTemplate } from '../data/template.js';
import type { Checker, Problem, Split, Task } from '../data/types.js';
import { gradeMath } from '../grade/math.js';
import { hashValue } from '../util/hash.js';
import { Random } from '../util/random.js';
import { IN_ENGLISH, makeTask, splitAt } from './generating.js';

const SIZES = { train: 2000, validation: 200, test: 400 };
const TEMPLATE = '{question}\nEnd your reply with "The answer is <number>."';

type Operation = keyof typeof STORIES;

const NAMES = ['Ava', 'Ben', 'Carla', 'Dev', 'Elena', 'Femi', 'Grace', 'Hiro', 'Ines', 'Jon', 'Kira', 'Liam'];
const THINGS = ['apples', 'books', 'coins', 'cookies', 'marbles', 'pencils', 'shells', 'stamps', 'stickers', 'toys'];

// P and Q are people, X is a kind of thing, and A and B are the operands in order.
const STORIES = {
  '+': [
    '{P} has {A} {X} and buys {B} more. How many {X} does {P} have now?',
    '{P} has {A} {X}. {Q} has {B} {X}. How many {X} do they have together?',
    '{P} found {A} {X} on Monday and {B} {X} on Tuesday. How many {X} did {P} find in all?',
    '{P} has {A} {X}. {Q} gives {P} {B} more {X}. How many {X} does {P} have now?',
    'A box holds {A} {X}. {P} puts in another {B}. How many {X} are in the box?',
  ],
  '-': [
    '{P} has {A} {X} and loses {B} of them. How many {X} does {P} have left?',
    '{P} had {A} {X} and gave {B} to {Q}. How many {X} does {P} still have?',
    '{P} has {A} {X}. {Q} has {B} {X}. How many more {X} does {P} have than {Q}?',
    'A box holds {A} {X}. {P} takes out {B}. How many {X} remain in the box?',
    '{P} sold {B} of the {A} {X} in a shop. How many {X} are left?',
  ],
  '*': [
    '{P} has {A} bags with {B} {X} in each bag. How many {X} does {P} have?',
    '{P} buys {B} {X} every day for {A} days. How many {X} does {P} buy?',
    'Each of {A} children has {B} {X}. How many {X} do the children have in total?',
  ],
  '/': [
    '{P} shares {A} {X} equally among {B} friends. How many {X} does each friend get?',
    '{P} packs {A} {X} into boxes of {B}. How many boxes does {P} fill?',
  ],
};
const OPERATIONS = Object.entries(STORIES).flatMap(([operation, stories]) => stories.map(() => operation as Operation));

function drawNumbers(operation: Operation, random: Random): [a: number, b: number, answer: number] {
  const additive = operation === '+' || operation === '-';
  const [x, y] = [random.integer(2, additive ? 20 : 12), random.integer(2, additive ? 20 : 12)];
  const whole = additive ? x + y : x * y;
  return operation === '+' || operation === '*' ? [x, y, whole] : [whole, y, x];
}

/** The calculation decides the split, so no held-out sum or product is ever trained on, in any story or order. */
function splitOf(operation: Operation, numbers: number[]): Split {
  const family = operation === '+' || operation === '-' ? 'sum' : 'product';
  return splitAt([3, 1, 10], 'stories split', family, ...numbers.toSorted((a, b) => a - b));
}

function problemsOf(split: Split): Problem[] {
  const distinct = new Map<string, Problem>();
  const random = new Random('stories', split);
  while (distinct.size < SIZES[split]) {
    const operation = random.pick(OPERATIONS);
    const numbers = drawNumbers(operation, random);
    if (splitOf(operation, numbers) !== split) continue;
    const [a, b, answer] = numbers;
    const person = random.pick(NAMES);
    const words = {
      P: person,
      Q: random.pick(NAMES.filter((name) => name !== person)),
      X: random.pick(THINGS),
      A: a,
      B: b,
    };
    const question = fillTemplate(random.pick(STORIES[operation]), (slot) => String(words[slot as keyof typeof words]));
    if (distinct.has(question)) continue;
    distinct.set(question, {
      id: `${split}-${distinct.size}`,
      prompt: TEMPLATE.replace('{question}', question),
      answer: String(answer),
      completion: `${a} ${operation} ${b} = ${answer}. The answer is ${answer}.`,
      columns: { question, operation, operands: [a, b] },
    });
  }
  return [...distinct.values()];
}

const check: Checker = (completion, problem, extraction) => gradeMath(completion, problem.answer!, extraction);

export function wordProblemsTask(): Task {
  const train = problemsOf('train');
  return makeTask(
    problemsOf,
    { ...IN_ENGLISH, name: 'word-problems', fingerprint: hashValue(train), train, check, checker: 'math' },
    { template: TEMPLATE, temperature: 0, maxTokens: 128, facets: ['operation'] },
  );
}
