// The harder lab: longer chains, and demonstrations that slip so often that a right answer is rare.
import type { Problem, ProblemList, Split, Task } from '../../data/types.js';
import { range } from '../../util/collections.js';
import { Random } from '../../util/random.js';
import { distinctProblems, makeTask } from '../generating.js';
import { answerOf, chainProblem, workThrough } from './chain.js';
import type { Chain } from './chain.js';
import { CHAINS } from './task.js';

const MOVES = [4, 9] as const;
// Few enough training problems that a sampler meets each again, and can learn which are worth asking.
const SIZES = { train: 128, validation: 256, test: 256, demonstrations: 20_000 };
const EVERY_MOVE = range(18).map((at) => (at < 9 ? at - 9 : at - 8));
const SLIPS_PER_STEP = 0.25;
const PADS_PER_STEP = 0.06;

/** No move comes twice, which lets the tiny model find its place in a long chain. Values leave room for slips. */
function drawChain(length: number, random: Random): Chain {
  const chain: Chain = { start: random.integer(10, 90), moves: [] };
  while (chain.moves.length < length) {
    const value = answerOf(chain);
    const open = EVERY_MOVE.filter((move) => !chain.moves.includes(move) && value + move >= 10 && value + move <= 90);
    chain.moves.push(random.pick(open));
  }
  return chain;
}

/** A `flawed` working pads itself with lines that add 0, and slips: always upwards, so that no two slips cancel. */
function drawProblem(split: Split, index: number, flawed = false): Problem {
  const random = new Random('lab-hard', split, index, Number(flawed));
  const length = random.integer(...MOVES);
  const slip = (): number => Number(flawed && random.uniform() < SLIPS_PER_STEP);
  const pads = (): boolean => flawed && random.uniform() < PADS_PER_STEP;
  const complete = (chain: Chain): string => workThrough(chain, slip, pads);
  return chainProblem(split, index, () => drawChain(length, random), complete);
}

function problemsOf(split: Split): Problem[] {
  return distinctProblems(SIZES[split], (index) => drawProblem(split, index));
}

function taskWith(name: string, train: ProblemList): Task {
  const asked = { name: 'lab-hard', maxTokens: 112, facets: ['steps'] };
  return makeTask(problemsOf, { ...CHAINS, name, train }, asked);
}

/** Its reference solutions are flawless. */
export const labHardTask = (): Task => taskWith('lab-hard', problemsOf('train'));

export const labHardFlawedTask = (): Task =>
  taskWith('lab-hard-flawed', { length: SIZES.demonstrations, at: (index) => drawProblem('train', index, true) });
