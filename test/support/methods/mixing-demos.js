// The methods that mix rewards, at work on their demos.
import assert from 'node:assert/strict';
import { mean, variance } from '../../../dist/util/numbers.js';
import { demoOf, trainSmall } from '../../methods/demo.js';
import { frozen } from '../frozen.js';
import { assertClose } from '../numbers.js';

// Measuring all the lab's problems would take longer than the steps do.
export const FEW = 'dataset.limit=64';
// One needs a prompt for each of its minibatches, and the other a lucky guess to tell from working.
const PROMPTS = frozen({ awpo: 4, longtracerl: 8 });
export const setFor = (method) => [FEW, `rollout.prompts=${PROMPTS[method] ?? 2}`];
export const stepsOf = async (method, steps = 1) =>
  (await trainSmall(demoOf(method), { with: [method], steps, set: setFor(method) })).steps;
export const right = ({ scores }) => scores.math.value;
export const quality = ({ scores }) => scores.quality.value;
export const size = ({ tokens }) => tokens.length;
export const deviation = (values) => Math.sqrt(variance(values));
export const standardised = (values) => values.map((value) => (value - mean(values)) / (deviation(values) + 1e-6));

/** `expected` gives a group's values of `key`. Without the method, the demo must give others. */
export async function assertGives(method, key, expected) {
  const [{ groups, rollouts }] = await stepsOf(method);
  const values = rollouts.map((rollout) => rollout[key]);
  assertClose(values, groups.flatMap(expected), 1e-4, key);
  const [plain] = (await trainSmall(demoOf(method), { steps: 1, set: setFor(method) })).steps;
  assert.ok(plain.rollouts.some((rollout, index) => Math.abs(rollout[key] - values[index]) > 0.01));
}
export const assertPays = (method, pay) =>
  assertGives(method, 'reward', (group) => group.map((own) => pay(own, group)));
