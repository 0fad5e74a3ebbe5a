// Products that are beyond the lab's tiny model, unless it calls the calculator.
import type { Problem, Split, Task } from '../data/types.js';
import { deriveSeed, Random } from '../util/random.js';
import { splitOf } from './chains/chain.js';
import { CHAINS } from './chains/task.js';
import { distinctProblems, makeTask, sampleText } from './generating.js';

const SIZES = { train: 50_000, validation: 300, test: 300 };
const CALLS = 0.5;
/** Of the calls, the share that ask for the sum; and of the others, the share whose result is miscopied. */
const SLIPS = 0.2;

/** Deliberately flawed: it guesses, or calls the calculator and sometimes slips. */
function demonstrate(a: number, b: number, random: Random): string {
  if (random.uniform() >= CALLS) return `A:${random.integer(1000, 99_999)}`;
  const [asked, result] = random.uniform() < SLIPS ? [`${a}+${b}`, a + b] : [`${a}*${b}`, a * b];
  const copied = random.uniform() < SLIPS ? Math.floor(result / 10) : result;
  return `<calc>${asked}</calc><r>${result}</r>\nA:${copied}`;
}

function drawProblem(split: Split, index: number): Problem {
  const random = new Random('lab calculator', split, index);
  for (;;) {
    const [a, b] = [random.integer(100, 999), random.integer(11, 99)];
    const prompt = `${a}*${b}?`;
    if (splitOf(prompt) !== split) continue;
    return {
      id: `${split}-${index}`,
      prompt,
      answer: String(a * b),
      completion: demonstrate(a, b, random),
      columns: {},
    };
  }
}

export function labCalculatorTask(): Task {
  const train = { length: SIZES.train, at: (index: number) => drawProblem('train', index) };
  const fingerprint = `lab-calculator-${deriveSeed(sampleText(train))}`;
  return makeTask(
    (split) => distinctProblems(SIZES[split], (index) => drawProblem(split, index)),
    { name: 'lab-calculator', fingerprint, train, check: CHAINS.check, checker: 'lab' },
    { maxTokens: 64, samples: 2 },
  );
}
