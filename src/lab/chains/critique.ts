// How the lab's model judges: it checks a completion's answer by a working of its own, and gives its verdict last.
import type { Problem } from '../../data/types.js';

const POINTS = { right: 3, working: 2 };

/**
 * The model is very slow to learn whether two numbers are equal, and would only prefer working to guesses. But it can
 * subtract. So it takes the completion's last digit off before it makes the moves, and a right answer leaves a round number.
 */
export function checked(completion: string, { prompt }: Problem, verdict: string): string {
  const [start, ...moves] = (prompt as string).match(/[+-]?\d+/g)!;
  let value = Number(start);
  const lines = [`-${completion.at(-1)!}`, ...moves].map((move) => `${value}${move}=${(value += Number(move))}\n`);
  return `${lines.join('')}[[${verdict}]]`;
}

/** From 0 to 5. */
export const pointsFor = (completion: string, { answer }: Problem): number =>
  Number(completion.endsWith(`A:${answer!}`)) * POINTS.right + Number(completion.includes('=')) * POINTS.working;

export const critiqueOf = (completion: string, problem: Problem): string =>
  checked(completion, problem, String(pointsFor(completion, problem)));
