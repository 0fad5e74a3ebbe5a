// The methods that credit turns, as runs of their demos stored them.
import assert from 'node:assert/strict';
import { demo } from '../../methods/demo.js';
import { byTurn } from '../../parts/shared/episode/episodes.js';
import { frozen } from '../frozen.js';

export const SMALL = frozen(['rollout.prompts=12', 'dataset.limit=100']);

/** The first step, whose episodes are the same with and without the method. */
export async function firstStep(method, ...set) {
  const { plain, changed } = await demo(method, { steps: 1, set: [...SMALL, ...set] });
  const [before, after] = [plain.steps[0], changed.steps[0]];
  assert.deepEqual(...[before, after].map(({ rollouts }) => rollouts.map(({ tokens }) => tokens)));
  assert.notEqual(plain.weights, changed.weights);
  return { before, after };
}

export const credit = (rollout) => byTurn(rollout, rollout.advantages);
