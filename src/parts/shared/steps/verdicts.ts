import type { Step } from './split.js';

/**
 * From `Task.checkSteps`, which judges each line that is not blank, to steps, which may hold several lines.
 * A step is right if it has a line, and all its lines are right.
 */
export function stepVerdicts(steps: readonly Step[], lines: readonly boolean[]): boolean[] {
  let next = 0;
  return steps.map(({ text }) => {
    const own = lines.slice(next, (next += text.split('\n').filter((line) => line.trim()).length));
    return own.length > 0 && own.every(Boolean);
  });
}
