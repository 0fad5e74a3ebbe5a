// An exact checker of the lab's working, line by line.
import type { Problem } from '../../data/types.js';
import { chainIn } from './chain.js';

export interface CheckedWorking {
  /** How many steps the problem has. */
  steps: number;
  /** For each line but the last answer, whether it is right. */
  lines: boolean[];
  /** How many lines are right, but only add 0. */
  needless: number;
  /** Whether the last line repeats the result of a finished working. Undefined where it is no answer. */
  concludes?: boolean;
}

/**
 * A line is right if it takes the result that the line before it gave, makes the problem's next move or adds 0, and has
 * the right sum. So a slip costs only its own line. Undefined for a problem that is not the lab's.
 */
export function checkWorking(completion: string, { prompt }: Problem): CheckedWorking | undefined {
  const chain = typeof prompt === 'string' ? /(?:^|\|)(\d+(?:[+-]\d)+)\?/.exec(prompt)?.[1] : undefined;
  if (!chain) return undefined;
  const { start, moves } = chainIn(chain);
  const written = completion.split('\n').filter((line) => line.trim());
  const answer = written.at(-1)?.startsWith('A:') ? written.pop()! : undefined;
  let [value, made, needless] = [start, 0, 0];
  const lines = written.map((line) => {
    const [from, move, result = NaN] = /^(\d+)([+-]\d+)=(\d+)$/.exec(line)?.slice(1).map(Number) ?? [];
    const due = move === 0 ? 0 : moves[made++];
    const right = from === value && move === due && result === from + move!;
    if (right && move === 0) needless++;
    value = result;
    return right;
  });
  const concludes = answer === undefined ? undefined : made === moves.length && Number(answer.slice(2)) === value;
  return { steps: moves.length, lines, needless, concludes };
}

/** `Task.checkSteps`. A guess is a wrong step, even where it is lucky. */
export function checkLabSteps(completion: string, problem: Problem): boolean[] | undefined {
  const checked = checkWorking(completion, problem);
  return checked && [...checked.lines, ...(checked.concludes === undefined ? [] : [checked.concludes])];
}
