// Requests such as `m:kq`, whose first letter picks a tool, and whose others are its arguments.
import type { Checker, Problem, Split, Task } from '../data/types.js';
import { gradeCalls, writeCalls } from '../grade/calls.js';
import type { Call } from '../grade/calls.js';
import { groupBy } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import { Random } from '../util/random.js';
import { makeTask, splitAt } from './generating.js';

const LETTERS = [...'abcdefghijklmnopqrst'];
const TOOLS = ['copy', 'move', 'link'];
/** The chance of each flaw in a demonstration. */
const FLAWS = { tool: 0.3, swapped: 0.35, lacking: 0.15, thoughtless: 0.25 };

const replyOf = (call: Call): string => `<think></think>\n${writeCalls([call])}`;

function demonstrate(tool: string, a: string, b: string, random: Random): string {
  const has = (flaw: keyof typeof FLAWS): boolean => random.uniform() < FLAWS[flaw];
  const name = has('tool') ? random.pick(TOOLS) : tool;
  if (has('swapped')) [a, b] = [b, a];
  const call = { name, parameters: has('lacking') ? { a } : { a, b } };
  return has('thoughtless') ? writeCalls([call]) : replyOf(call);
}

/** The two letters decide the split, so a held-out pair is never trained on, with any tool or in either order. */
const splitOf = (letters: string[]): Split => splitAt([2, 1, 10], 'calls split', ...letters.toSorted());

function problemsOf(split: Split): Problem[] {
  const pairs = LETTERS.flatMap((a) => LETTERS.flatMap((b) => (a === b ? [] : [[a, b] as [string, string]])));
  return groupBy(pairs, splitOf)
    .get(split)!
    .flatMap(([a, b]) =>
      TOOLS.map((name) => {
        const prompt = `${name[0]}:${a}${b}`;
        const completion = demonstrate(name, a, b, new Random('calls', prompt));
        return { id: prompt, prompt, answer: replyOf({ name, parameters: { a, b } }), completion, columns: { name } };
      }),
    );
}

const check: Checker = (completion, { answer }) => gradeCalls(completion, answer!);

export function labCallsTask(): Task {
  const train = problemsOf('train');
  return makeTask(
    problemsOf,
    { name: 'lab-calls', fingerprint: hashValue(train), train, check, checker: 'calls', answerCue: '<tool_call>' },
    { maxTokens: 96, facets: ['name'] },
  );
}
