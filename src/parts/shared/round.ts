import { OptionalCount, Type } from '../options.js';

/** With `updates.round`, the name of the policy as it was when the round began. */
export const ROUND_MODEL = 'round';

/** The keys of `updates` that iterated training adds. */
export const roundOptions = {
  round: OptionalCount(
    'Steps in a round. A copy of the policy as the round began, the model `round`, samples all its rollouts.',
  ),
  temperature: Type.Optional(
    Type.Number({
      minimum: 0.01,
      maximum: 100,
      description: 'At which the losses read the policy; by default `rollout.temperature`.',
    }),
  ),
};
