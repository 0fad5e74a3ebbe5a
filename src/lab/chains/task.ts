// The lab: chains of small additions and subtractions, which a 0.4M-parameter model can learn in seconds.
import type { Preference, Problem, ProblemList, Split, Task } from '../../data/types.js';
import type { Extraction, Verdict } from '../../grade/types.js';
import { range } from '../../util/collections.js';
import { Random } from '../../util/random.js';
import { distinctProblems, makeTask } from '../generating.js';
import { standIn } from '../stand-in.js';
import { ANSWER_CUE, answerOf, chainIn, chainProblem, promptOf, splitOf, workThrough } from './chain.js';
import type { Chain } from './chain.js';
import { critiqueOf } from './critique.js';
import { checkLabSteps, checkWorking } from './working.js';

const SIZES = { train: 50_000, validation: 500, test: 500 };
const SHOWS_WORK = 0.5;
const SLIPS_PER_STEP = 0.1;
const GUESSES_RIGHT = 0.15;

function drawChain(random: Random): Chain {
  const chain: Chain = { start: random.integer(10, 99), moves: [] };
  const steps = random.integer(2, 5);
  while (chain.moves.length < steps) {
    const move = random.integer(1, 9) * random.pick([1, -1]);
    const next = answerOf(chain) + move;
    if (next >= 10 && next <= 99) chain.moves.push(move);
  }
  return chain;
}

/** Deliberately flawed, to leave RL something to improve: it either works step by step, with slips, or guesses. */
function demonstrate(chain: Chain, random: Random): string {
  if (random.uniform() >= SHOWS_WORK) {
    const miss = random.uniform() < GUESSES_RIGHT ? 0 : random.integer(1, 9) * random.pick([1, -1]);
    return `${ANSWER_CUE}${answerOf(chain) + miss}`;
  }
  return workThrough(chain, () => (random.uniform() < SLIPS_PER_STEP ? random.pick([1, -1]) : 0));
}

function drawProblem(split: Split, index: number): Problem {
  const random = new Random('lab', split, index);
  const complete = (chain: Chain): string => demonstrate(chain, random);
  return chainProblem(split, index, () => drawChain(random), complete);
}

const drawn: Record<Split, Problem[]> = { train: [], validation: [], test: [] };

/** Every stage of every run measures all of its problems, so each is drawn once. The caller gets its own copy. */
function problemAt(split: Split, index: number): Problem {
  const { id, prompt, answer, completion, columns } = (drawn[split][index] ??= drawProblem(split, index));
  return { id, prompt, answer, completion, columns: { ...columns } };
}

function check(completion: string, problem: Problem, extraction: Extraction): Verdict {
  const declared = /(?:^|\n)A: ?(-?\d+)\s*$/.exec(completion)?.[1];
  const extracted = declared ?? (extraction === 'lenient' ? completion.match(/\d+/g)?.at(-1) : undefined) ?? null;
  if (extracted === null) return { correct: false, extracted, reason: `no last line "${ANSWER_CUE}<number>"` };
  const correct = Number(extracted) === Number(problem.answer);
  return { correct, extracted, reason: correct ? 'equal' : 'a different number' };
}

/** Right working, against a demonstration that ends in a wrong answer. */
function preferenceOf(problem: Problem): Preference {
  const [chain, random] = [chainIn(problem.prompt as string), new Random('lab pair', problem.id)];
  let rejected = demonstrate(chain, random);
  while (check(rejected, problem, 'strict').correct) rejected = demonstrate(chain, random);
  return { chosen: workThrough(chain), rejected };
}

/** The same moves from another starting move on, where that stays within 10 to 99 and is not held out. */
function paraphraseOf({ prompt }: Problem): string | undefined {
  if (typeof prompt !== 'string' || !/^\d+([+-]\d)+\?$/.test(prompt)) return undefined;
  const { start, moves } = chainIn(prompt);
  const staysInRange = (order: number[]): boolean =>
    order.map((_, at) => answerOf({ start, moves: order.slice(0, at) })).every((value) => value >= 10 && value <= 99);
  return range(moves.length)
    .map((first) => [...moves.slice(first), ...moves.slice(0, first)])
    .filter(staysInRange)
    .map((order) => promptOf({ start, moves: order }))
    .find((other) => other !== prompt && splitOf(other) === 'train');
}

/** What every task of chains has. */
export const CHAINS = {
  check,
  checker: 'lab',
  checkSteps: checkLabSteps,
  needlessSteps: (completion: string, problem: Problem) => checkWorking(completion, problem)?.needless,
  solutionTemplate: '{solution}|{prompt}',
  preferenceOf,
  critiqueOf,
  paraphraseOf,
  standIn,
};

export function labTask(): Task {
  const train: ProblemList = { length: SIZES.train, at: (index) => problemAt('train', index) };
  return makeTask(
    (split) => distinctProblems(SIZES[split], (index) => problemAt(split, index)),
    { ...CHAINS, name: 'lab', train },
    { maxTokens: 64, samples: 2, facets: ['steps'] },
  );
}
