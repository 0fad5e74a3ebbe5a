import { addon } from '../../device/native.js';
import { Choice, definePart, NonNegative, Options, Type } from '../define.js';
import { join } from '../shared/batch/ragged.js';
import { Surrogate, surrogateOptions } from '../shared/losses/surrogate.js';
import { gather } from '../shared/losses/tokens.js';
import { readsOfWidening, slackOf, widenOption } from '../shared/losses/widen.js';
import { requireReward } from '../shared/preflight.js';

/** As in verl. A wilder ratio would overflow float32 gradients. */
const LOG_RATIO_LIMIT = 20;

export const clipOptions = (low: number, high: number) => ({
  low: NonNegative(low, 'The ratio earns nothing below 1 - low.'),
  high: NonNegative(high, 'The ratio earns nothing above 1 + high.'),
  dual: Type.Optional(
    Type.Number({ exclusiveMinimum: 1, description: 'Caps the ratio under a negative advantage; verl uses 3.' }),
  ),
});

export default definePart({
  seam: 'loss',
  type: 'clipped',
  summary: "PPO's clipped policy loss. The clip acts only once the weights differ from those that sampled a rollout.",
  formula: 'max(-A r, -A clip(r, 1 - low, 1 + high)), where r = exp(log p - old log p)',
  source: 'Proximal Policy Optimization Algorithms (Schulman et al. 2017)',
  options: Options({
    ...clipOptions(0.2, 0.2),
    ratio: Choice(['token', 'sequence'], {
      default: 'token',
      description: "With `sequence`, each token takes the geometric mean of its rollout's ratios.",
    }),
    limit: Type.Optional(
      Type.Number({
        exclusiveMinimum: 1,
        maximum: 1e8,
        description: 'Before any clip, the ratio is held within a factor of this of 1; by default exp(20).',
      }),
    ),
    widen: Type.Optional(widenOption),
    ...surrogateOptions('token-mean'),
  }),
  blind: ({ widen }) => ({ widen: widen && { ...widen, pass_rate: 0, reward: undefined } }),
  create: ({ low, high, dual = 0, ratio, limit, widen, ...weighting }) => ({
    scope: ratio,
    reads: ['advantages', ...(widen ? readsOfWidening(widen) : [])],
    readsOldPolicy: true,
    preflight({ rewards }) {
      if (widen?.reward !== undefined) requireReward(rewards, widen.reward, 'widen.reward');
    },
    prepare(examples, context) {
      const surrogate = new Surrogate('clipped', examples, weighting, context);
      const range = [low, high, dual, limit ? Math.log(limit) : LOG_RATIO_LIMIT] as const;
      const slack = widen && slackOf(examples, widen, Math.min(low, high));
      return ratio === 'token'
        ? surrogate.byToken((tokens, advantages, slice) =>
            addon().clippedLoss(...tokens, advantages, ...range, slack && gather(slice, slack)),
          )
        : surrogate.bySequence((sequences, advantages) =>
            addon().sequenceClippedLoss(...sequences, advantages, ...range, slack && join(slack)),
          );
    },
  }),
});
