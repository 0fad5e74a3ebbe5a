// One-step word problems in a chain: each part begins from the answer of the one before, which the prompt never gives.
import { gradeMath } from '../../grade/math.js';
import type { Random } from '../../util/random.js';
import { resultsOf } from './arithmetic.js';
import type { Family } from './family.js';

const LARGEST = 99;
const THINGS = ['apples', 'books', 'coins', 'marbles', 'pencils', 'shells', 'stamps', 'stickers'];

// N is the part's input, B its other number, and X a kind of thing.
const STORIES = {
  '+': [
    'A box holds {N} {X}, and {B} more are put in. How many does it hold now?',
    'One shelf has {N} {X} and another has {B}. How many are there in all?',
  ],
  '-': ['A shop has {N} {X} and sells {B}. How many are left?', 'Of {N} {X}, {B} are lost. How many remain?'],
  '*': [
    'Each of {B} bags holds {N} {X}. How many are there in all?',
    'A child collects {N} {X} a day for {B} days. How many is that?',
  ],
  '/': [
    '{N} {X} are shared equally among {B} children. How many does each get?',
    '{N} {X} are packed {B} to a box. How many boxes are filled?',
  ],
};

interface Link {
  from: number;
  sign: keyof typeof STORIES;
  operand: number;
  to: number;
}

function drawLink(from: number, random: Random): Link {
  const links = [2, 3, 4, 5, 6, 7, 8, 9].flatMap((operand) =>
    Object.entries(resultsOf(from, operand)).map(([sign, to]) => ({ from, sign: sign as Link['sign'], operand, to })),
  );
  return random.pick(links.filter(({ to }) => Number.isInteger(to) && to >= 2 && to <= LARGEST));
}

function tell(links: readonly Link[], random: Random): string {
  const parts = links.map(({ from, sign, operand }, at) => {
    const words = { N: at === 0 ? String(from) : `N${at}`, B: String(operand), X: random.pick(THINGS) };
    const story = random.pick(STORIES[sign]).replace(/\{(\w)\}/g, (_, slot: keyof typeof words) => words[slot]);
    return links.length === 1 ? story : `Part ${at + 1}. ${story} Call this N${at + 1}.`;
  });
  const question = links.length === 1 ? [] : [`What is N${links.length}?`];
  return [...parts, ...question, 'End your reply with "The answer is <number>."'].join('\n');
}

export const composed: Family = {
  summary: 'Generated word problems in a chain, each part starting from the last answer',
  column: 'horizon',
  levels: [1, 8],
  usual: [1, 5],
  check: (completion, { answer }, extraction) => gradeMath(completion, answer!, extraction),
  checker: 'math',
  draw(horizon, random) {
    const start = random.integer(2, LARGEST);
    const links: Link[] = [];
    while (links.length < horizon) links.push(drawLink(links.at(-1)?.to ?? start, random));
    const chain = `${start}${links.map(({ sign, operand }) => `${sign}${operand}`).join('>')}`;
    return {
      key: `composed ${chain}`,
      pose(terse) {
        const answer = String(links.at(-1)!.to);
        const lines = links.map(({ from, sign, operand, to }) => [from, sign, operand, '=', to].join(terse ? '' : ' '));
        return {
          prompt: terse ? `${chain}?` : tell(links, random),
          answer,
          completion: [...lines, terse ? `A:${answer}` : `The answer is ${answer}.`].join('\n'),
          columns: { chain },
        };
      },
    };
  },
};
