// The recipe keys that every part of a seam takes, besides its own options.
import type { Static, TProperties } from '@sinclair/typebox';
import { Count, Options, Positive, Type, Whole } from './options.js';
import { episodeSettings } from './shared/episode/settings.js';
import { rewardSettings } from './shared/mixture/settings.js';

export const stopOption = (description: string) =>
  Type.Optional(Type.Array(Type.String({ minLength: 1 }), { description }));

export const rolloutSettings = Options({
  prompts: Count(8, 'Prompts in each step.', 1 << 20),
  group: Count(8, 'Rollouts of each prompt.', 1 << 20),
  retries: Whole(
    0,
    'How many times a step may sample more prompts, while the filters leave fewer than `prompts`.',
    1000,
  ),
  max_tokens: Count(256, 'The longest completion, or episode.', 1 << 20),
  max_prompt_tokens: Count(1024, 'Problems with longer prompts are left out, and counted.', 1 << 20),
  temperature: Type.Number({
    minimum: 0.01,
    maximum: 100,
    default: 1,
    description: 'Used for sampling and for scoring.',
  }),
  top_k: Whole(0, 'Sample only from this many ids; 0 keeps all.', 1 << 24),
  top_p: Positive(1, 'Sample only from the ids that hold this mass.', 1),
  min_p: Type.Optional(
    Type.Number({
      minimum: 0,
      maximum: 1,
      description: 'Sample only from the ids that are at least this share as probable as the likeliest.',
    }),
  ),
  stop: stopOption(
    'Strings that end a completion, or a turn, in evaluations too. Its text keeps a closing tag, bracket or code fence, and no other.',
  ),
  ignore_stop: Type.Boolean({
    default: false,
    description: 'Run every completion to `max_tokens`, as a benchmark needs.',
  }),
});

export const controllerSettings = Options({
  sets: Type.Array(Type.String(), {
    minItems: 1,
    description: 'The numbers that it sets, such as `rewards.length.weight`.',
  }),
  whole: Type.Optional(
    Type.Boolean({ description: 'Rounds its value, as it does anyway for a key that takes whole numbers.' }),
  ),
});

export type RolloutSettings = Static<typeof rolloutSettings>;
export type ControllerSettings = Static<typeof controllerSettings>;

export const COMMON_KEYS: Partial<Record<string, TProperties>> = {
  rollout: rolloutSettings.properties,
  environment: episodeSettings.properties,
  reward: rewardSettings.properties,
  controller: controllerSettings.properties,
};
