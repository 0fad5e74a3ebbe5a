// The methods that control length or read the model, at work on their demos.
import assert from 'node:assert/strict';
import { trainSmall } from '../../methods/demo.js';
import { assertClose } from '../numbers.js';

export const brief = (methods, set = [], steps = 2) => ({ with: methods, steps, set: ['dataset.limit=64', ...set] });
export const stepsOf = async (method, set, steps = 1) => (await trainSmall('lab', brief([method], set, steps))).steps;
export const column = (rollouts, read) => rollouts.map(typeof read === 'string' ? (rollout) => rollout[read] : read);

export function assertRewards({ rollouts }, expected) {
  assertClose(column(rollouts, 'reward'), column(rollouts, expected), 1e-6);
  assert.ok(rollouts.some(({ reward, correct }) => reward !== Number(correct)));
}
