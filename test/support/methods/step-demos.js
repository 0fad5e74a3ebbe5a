// The methods that credit steps, in a run on the lab. The lab's exact checker stands in for the PRM.
import assert from 'node:assert/strict';
import { demoOf, trainSmall } from '../../methods/demo.js';
import { STEPPED } from '../../parts/shared/steps/support.js';

export const firstStep = async (...methods) => (await trainSmall(STEPPED, { with: methods, steps: 1 })).steps[0];
export const scoresOf = ({ scores }) => scores.process.steps.map(({ value }) => value);
/** The advantage at the last token of each step. */
export const creditsOf = ({ scores, advantages }) => scores.process.steps.map(({ tokens }) => advantages[tokens - 1]);
/** Wrong rollouts with a right step before a wrong one. */
export function slipped({ rollouts }) {
  const found = rollouts.filter((rollout) => !rollout.correct && scoresOf(rollout).indexOf(0) > 0);
  assert.ok(found.length > 0);
  return found;
}

export const ownDemo = async (method, options) =>
  (await trainSmall(demoOf(method), { with: [method], ...options })).steps;
