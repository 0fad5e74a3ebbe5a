// Writes stories.jsonl: word problems whose numbers are too large for a small model, each with a demonstration.
import { between, pick, word, writeRows } from '../chance.js';

const STORIES = [
  ['A factory makes $a $things {a|each|every} day. How many does it make in $b days?', (a, b) => [`${a}*${b}`, a * b]],
  ['There are $a boxes with $b $things in each. How many $things are there?', (a, b) => [`${a}*${b}`, a * b]],
  ['A shop had $ab $things and {sold|lost|gave away} $a. How many are left?', (a, b) => [`${a * b}-${a}`, a * b - a]],
  [
    'A store has $ab $things and {buys|receives} $b more. How many does it have now?',
    (a, b) => [`${a * b}+${b}`, a * b + b],
  ],
  ['$ab $things are shared equally among $b {schools|shops}. How many does each get?', (a, b) => [`${a * b}/${b}`, a]],
  [
    'A depot has $c $things, and $a crates of $b arrive. How many does it have now?',
    (a, b, c) => [`${c}+${a}*${b}`, c + a * b],
  ],
  [
    'Each of $a vans carries $b $things, but $c of them break. How many are whole?',
    (a, b, c) => [`${a}*${b}-${c}`, a * b - c],
  ],
];

function story() {
  const [pattern, solve] = pick(STORIES);
  const [a, b, c] = [between(100, 999), between(12, 99), between(100, 999)];
  const things = pick(['cups', 'bolts', 'pencils', 'lamps', 'plates', 'bottles', 'tiles', 'chairs']);
  const [expression, answer] = solve(a, b, c);
  return {
    prompt: word(pattern, { a, b, c, ab: a * b, things }),
    answer: String(answer),
    completion: `<calculator>${expression}</calculator><result>${answer}</result>The answer is ${answer}.`,
  };
}

writeRows('stories.jsonl', Array.from({ length: 1200 }, story));
