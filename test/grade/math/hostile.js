// Completions built to make a grader hang or crash, each with a gold that it does not match. bench/grader.js times them.
import { frozen } from '../../support/frozen.js';

const r = String.raw;
const box = (answer) => `\\boxed{${answer}}`;
const listOf = (count, item) => Array.from({ length: count }, (_, index) => item(index + 2)).join(',');
const MEGABYTE = 2 ** 20;

const FLOODS = [
  ...[' ', '\n', '9', '1,', '1.', '$', '$ a', '*', '{', '\\', 'a', '#### ', 'A:1\n', 'answer is ', 'answer is $'],
  ...[
    '\\(',
    '\\[',
    '\\boxed{',
    '\\boxed{1}',
    '\\boxed{1} or ',
    '\\text{',
    '\\frac{',
    '<answer>',
    '<answer>1</answer>',
    '</think>',
  ],
];
const FILLINGS = [
  ' ',
  '1',
  '1 a',
  '1 aaaa ',
  '1,000',
  '**a',
  '(',
  '{',
  '|',
  '-',
  '2^',
  '1!',
  '1=',
  '.1',
  '\\sqrt',
  '\\sin',
  '\\text{',
  '±1',
  'x',
  ' or',
];

export const HOSTILE = frozen([
  ...[
    ['power tower', r`9^{9^{9^9}}`],
    ['huge factorial', '1000000000!'],
    ['nested factorials', '((((9!)!)!)!)!'],
    ['huge exponent', '1e999999999'],
    ['huge binomial', r`\binom{10^{900}}{2400}`],
    ['huge power of a sum', '(x+y+1)^{100000}'],
    ['deep brackets', `${'('.repeat(490)}1${')'.repeat(490)}`],
    ['deep fractions', `${r`\frac{1}{`.repeat(90)}2${'}'.repeat(90)}`],
    ['long division', `1${'/2'.repeat(490)}`],
    ['many large powers', listOf(90, (n) => `${n}^{4000}`).replaceAll(',', '-')],
    ['many large quotients', listOf(30, (n) => `\\lfloor${n}^{3000}/7^{2000}\\rfloor`).replaceAll(',', '+')],
    ['many large roots', listOf(50, (n) => `\\sqrt{${n}^{2001}}`).replaceAll(',', '/')],
    ['many factorials', listOf(150, (n) => `${1800 + n}!`).replaceAll(',', '-')],
    ['many functions', listOf(60, (n) => `\\arcsin(${n}|x|)`).replaceAll(',', '+')],
  ].map(([name, answer]) => ({ name, reply: box(answer), gold: 'x+7' })),
  {
    name: 'long lists',
    reply: box(listOf(90, (n) => `\\ln ${n}^x`)),
    gold: listOf(90, (n) => `x\\ln ${93 - n + (n === 2)}`),
  },
  {
    name: 'nested sets',
    reply: box(`${'\\{1,'.repeat(35)}2${'\\}'.repeat(35)}`),
    gold: `${'\\{1,'.repeat(35)}3${'\\}'.repeat(35)}`,
  },
  { name: 'many different boxes', reply: listOf(5000, box), gold: '7' },
  { name: 'many costly boxes', reply: listOf(60, (n) => box(`\\sin ${n}^{x}`)), gold: 'x+7' },
  ...FLOODS.map((piece) => ({
    name: `a megabyte of ${JSON.stringify(piece)}`,
    reply: piece.repeat(MEGABYTE / piece.length),
    gold: '7',
  })),
  ...FILLINGS.flatMap((piece) => {
    const filling = piece.repeat(990 / piece.length);
    return [
      { name: `a box of ${JSON.stringify(piece)}`, reply: box(`1${filling}2`), gold: '7' },
      { name: `sentences of ${JSON.stringify(piece)}`, reply: `The answer is 1${filling}2 `.repeat(50), gold: '7' },
    ];
  }),
]);
