// What every algorithm shares: KL, the entropy bonus, aggregation and the number of updates.
import type { Static, TObject, TProperties } from '@sinclair/typebox';
import type { PartDefinition } from '../define.js';
import { clipOptions } from '../loss/clipped.js';
import { Choice, Count, NonNegative, Options, Type } from '../options.js';
import { KL_ESTIMATORS } from './losses/divergence.js';
import { aggregateBy } from './losses/tokens.js';
import type { Aggregate } from './losses/tokens.js';
import { roundOptions } from './round.js';

const reuseOptions = (minibatches: number) => ({
  epochs: Count(1, "Passes over each step's rollouts.", 1000),
  minibatches: Count(minibatches, 'Optimizer steps in each pass, each on whole groups.'),
});

export const updateOptions = (minibatches: number) => ({
  ...reuseOptions(minibatches),
  ...roundOptions,
  importance_cap: Type.Union([Type.Number({ minimum: 1 }), Type.Literal(false)], {
    default: 2,
    description:
      "Where the generator's log-probabilities are not exactly the trainer's, a policy loss weighs each token by " +
      'min(exp(old log p - sampled log p), this). `false` weighs none.',
  }),
});

/** For an algorithm whose point is its clip, which acts only from a batch's second update on. */
export const SEVERAL_UPDATES = { minibatches: 4 };

export const BY_SEQUENCE = { aggregate: 'sequence-mean', ...SEVERAL_UPDATES } as const;

/** For the algorithms that sample, select or rank, train by a supervised loss, and go round again. */
export const iteratedOptions = {
  round: Count(20, 'Steps in a round, all sampled by its first policy.'),
  ...reuseOptions(1),
};

/** Their losses read no advantages, so those on record are just the rewards. */
export const iteratedKeys = (updates: object) => ({
  advantage: { type: 'returns' },
  updates: { ...updates, temperature: 1 },
});

export const clipOption = (low = 0.2, high = 0.2) => ({
  clip: Options(clipOptions(low, high), { default: {}, description: 'The range of the probability ratio.' }),
});

interface Defaults {
  kl_in?: 'loss' | 'reward';
  aggregate?: Aggregate;
  minibatches?: number;
}

const sharedOptions = ({ kl_in: place = 'loss', aggregate = 'token-mean', minibatches = 1 }: Defaults) => ({
  kl: NonNegative(0, 'The weight of KL to the reference. 0 loads no reference.'),
  kl_in: Choice(['loss', 'reward'], { default: place, description: 'As the loss `kl`, or as the shaper `kl`.' }),
  kl_estimator: Type.Optional(
    Choice(KL_ESTIMATORS, { description: 'By default k3 in the loss, and k1 in the reward.' }),
  ),
  kl_target: Type.Optional(
    Type.Number({ exclusiveMinimum: 0, description: 'Lets `kl` adapt, to hold KL at this many nats a token.' }),
  ),
  entropy: NonNegative(0, 'The weight of an entropy bonus.'),
  aggregate: aggregateBy(aggregate),
  ...reuseOptions(minibatches),
});

type Shared = Static<TObject<ReturnType<typeof sharedOptions>>>;

interface Preset<Own extends TProperties> extends Pick<PartDefinition, 'type' | 'summary' | 'source'> {
  /** By default, the clip's. */
  options?: Own;
  defaults?: Defaults;
  /** The recipe keys in which it departs from GRPO, and under `policy` the loss of that name. */
  parts?(options: Static<TObject<Own>> & Shared): { advantage?: object; policy?: object; [key: string]: unknown };
}

type Clip = ReturnType<typeof clipOption>;

export function definePreset<Own extends TProperties = Clip>(preset: Preset<Own>): PartDefinition<'algorithm'> {
  const { type, summary, source, options: own = clipOption(), defaults = {} } = preset;
  return {
    seam: 'algorithm',
    type,
    summary,
    source,
    options: Options<TProperties>({ ...own, ...sharedOptions(defaults) }),
    conflict({ kl, kl_target: wanted }, { shapers = [], losses }) {
      const adapts = [...shapers, ...losses].some(({ type, target }) => type === 'kl' && target !== undefined);
      if (kl === 0 && wanted !== undefined && !adapts)
        return { problem: 'kl_target needs a `kl` above 0 to start from.', at: ['algorithm', 'kl_target'] };
    },
    create(given) {
      const options = given as Static<TObject<Own>> & Shared;
      const { kl, kl_in: place, kl_estimator: estimator, kl_target: target, entropy, aggregate } = options as Shared;
      const penalty = { type: 'kl', weight: kl, ...(estimator && { estimator }), ...(target && { target }) };
      const { policy = { type: 'clipped', ...(given.clip as object) }, ...parts } = preset.parts?.(options) ?? {};
      return {
        preset: {
          ...parts,
          advantage: parts.advantage ?? { type: 'group' },
          ...(kl > 0 && place === 'reward' && { shapers: [penalty] }),
          losses: [
            { name: 'policy', ...policy, aggregate },
            ...(kl > 0 && place === 'loss' ? [{ ...penalty, aggregate }] : []),
            ...(entropy > 0 ? [{ type: 'entropy', weight: entropy, aggregate }] : []),
          ],
          updates: { epochs: options.epochs, minibatches: options.minibatches },
        },
      };
    },
  };
}
