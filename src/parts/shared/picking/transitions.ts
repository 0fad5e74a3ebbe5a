// A problem as a hidden Markov chain over three states: no rollout is right, some are, or all are.
import { sum } from '../../../util/numbers.js';

export const MIXED = 1;
const STATES = [0, 1, 2];

export interface Belief {
  /** [to][from]: how often it moved, with a prior of 1 in each. */
  counts: readonly (readonly number[])[];
  /** Over the states, at the last step. */
  posterior: readonly number[];
}

export const UNSEEN: Belief = { counts: STATES.map(() => [1, 1, 1]), posterior: STATES.map(() => 1 / 3) };

export const stateOf = (passRate: number): number => (passRate === 0 ? 0 : passRate === 1 ? 2 : MIXED);

/** For each state at the last step, the chance of having been there and moving to `to`. */
const arrivals = ({ counts, posterior }: Belief, to: number): number[] =>
  STATES.map((from) => (counts[to]![from]! / sum(counts.map((row) => row[from]!))) * posterior[from]!);

/** Over the states, at the next step. */
export const predicted = (belief: Belief): number[] => STATES.map((to) => sum(arrivals(belief, to)));

const decayed = ({ counts }: Belief, decay: number): number[][] =>
  counts.map((row) => row.map((count) => decay * count + (1 - decay)));

export function afterSeeing(belief: Belief, state: number, decay: number): Belief {
  const [ways, counts] = [arrivals(belief, state), decayed(belief, decay)];
  counts[state] = counts[state]!.map((count, from) => count + ways[from]! / sum(ways));
  return { counts, posterior: STATES.map((own) => Number(own === state)) };
}

/** After steps that did not ask it. They are caught up on only when it is next considered. */
export function afterWaiting(belief: Belief, steps: number, decay: number): Belief {
  // No count passes 1 + 1 / (1 - decay), so by now all are back at the prior, to within rounding.
  if (decay ** steps / (1 - decay) < 1e-12) return UNSEEN;
  for (let step = 0; step < steps; step++) belief = { counts: decayed(belief, decay), posterior: predicted(belief) };
  return belief;
}
