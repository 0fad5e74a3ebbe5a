// Work is bounded by counting, never by a clock, so a verdict is the same on every machine.

// Made once: capturing a stack would cost more than grading does.
/** For a value that is undefined, too large, or too delicate for the working precision. */
export const incalculable = new Error('cannot be calculated');
const outOfBudget = new Error('too much work');

let remaining = Infinity;

/** A unit is about one operation on small numbers. */
export function spend(units: number): void {
  remaining -= units;
  if (remaining < 0) throw outOfBudget;
}

/** Runs synchronous `work` on a fresh budget; gives `exhausted` if that is not enough. */
export function withBudget<T>(units: number, work: () => T, exhausted: T): T {
  remaining = units;
  try {
    return work();
  } catch (error) {
    if (error === outOfBudget) return exhausted;
    throw error;
  } finally {
    remaining = Infinity;
  }
}

/** Null where the value is incalculable. */
export function attempt<T>(calculate: () => T): T | null {
  try {
    return calculate();
  } catch (error) {
    if (error !== incalculable) throw error;
    spend(10);
    return null;
  }
}
