// The RL loop's own steps, run on made-up rollouts. The rollouts are copied first, since the loop changes them in place.
import { roleOf } from '../../dist/parts/shared/generation/slots.js';
import { Batch } from '../../dist/train/rl/batch.js';
import { estimate, modify, shape } from '../../dist/train/rl/credit.js';
import { exampleOf } from '../../dist/train/rl/learn.js';

/** The batch after whichever of these parts are given. With no estimator, the rollouts bring their `advantages`. */
export async function batchAfter({ shapers = [], estimator, modifiers = [] }, rollouts, given) {
  const copies = rollouts.map(({ advantages, ...rollout }) => ({
    ...{ ...roleOf('try'), weight: 1, ...rollout },
    advantages: advantages && Float32Array.from(advantages),
  }));
  const prompts = [...new Set(rollouts.map(({ group }) => group))].map((group) => ({ group }));
  const batch = new Batch(given.step, prompts, copies);
  const context = { ...given, rollouts: batch.rollouts };
  for (const shaper of shapers) await shape(batch, shaper, context);
  if (estimator) await estimate(batch, estimator, context);
  for (const modifier of modifiers) await modify(batch, modifier, context);
  return batch;
}

/** What the losses would be given. */
export const examplesFrom = async (...call) => (await batchAfter(...call)).groups.flat().map(exampleOf);

/** The rollouts of these groups, each with its group's number, and with `advantages[i]` on the i-th. */
export const numbered = (groups, advantages) =>
  groups
    .flatMap((members, group) => members.map((rollout) => ({ ...rollout, group })))
    .map((rollout, at) => ({ ...rollout, advantages: advantages?.[at] }));

/** What a modifier makes of these advantages. */
export async function modifiedBy(modifier, advantages, groups, context) {
  const examples = await examplesFrom({ modifiers: [modifier] }, numbered(groups, advantages), context);
  return examples.map((example) => example.advantages);
}
