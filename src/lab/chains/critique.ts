// How the lab's model judges: it checks a reply's answer by a working of its own, and gives its verdict last.
import type { Problem } from '../../data/types.js';

const POINTS = { right: 3, working: 2 };

/**
 * The model is very slow to learn whether two numbers are equal, and would only prefer working to guesses. But it can
 * subtract. So it takes the reply's last digit off before it makes the moves, and a right answer leaves a round number.
 */
export function checked(reply: string, { prompt }: Problem, verdict: string): string {
  const [start, ...moves] = (prompt as string).match(/[+-]?\d+/g)!;
  let value = Number(start);
  const lines = [`-${reply.at(-1)!}`, ...moves].map((move) => `${value}${move}=${(value += Number(move))}\n`);
  return `${lines.join('')}[[${verdict}]]`;
}

/** From 0 to 5. */
export const pointsFor = (reply: string, { answer }: Problem): number =>
  Number(reply.endsWith(`A:${answer!}`)) * POINTS.right + Number(reply.includes('=')) * POINTS.working;

export const critiqueOf = (reply: string, problem: Problem): string =>
  checked(reply, problem, String(pointsFor(reply, problem)));
