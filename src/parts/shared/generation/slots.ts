import { range } from '../../../util/collections.js';
import { deriveSeed } from '../../../util/random.js';
import type { Prompt, Rollout } from '../../seams.js';
import type { Slot } from './sample.js';

/** `count` samples from `first` on, whose seeds are the same under every strategy, so that strategies share their random draws. */
export function slotsOf(prompt: Prompt, count: number, seed: number, step: number, first = 0): Slot[] {
  return range(count).map((at) => ({
    ...prompt,
    sample: first + at,
    seed: deriveSeed(seed, step, prompt.group, first + at),
  }));
}

export const inGroupOrder = (rollouts: Rollout[]): Rollout[] =>
  rollouts.sort((a, b) => a.group - b.group || a.sample - b.sample);
