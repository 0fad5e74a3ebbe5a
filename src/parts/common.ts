// The recipe keys that every part of a seam takes, besides its own options.
import type { Static, TProperties } from '@sinclair/typebox';
import { Options, Type } from '../util/schema.js';
import { episodeSettings } from './shared/episode/settings.js';
import { rewardSettings } from './shared/mixture/settings.js';

const count = (fallback: number, description: string) =>
  Type.Integer({ minimum: 1, maximum: 1 << 20, default: fallback, description });

export const stopOption = (description: string) =>
  Type.Optional(Type.Array(Type.String({ minLength: 1 }), { description }));

export const rolloutSettings = Options({
  prompts: count(8, 'Prompts in each step.'),
  group: count(8, 'Rollouts of each prompt.'),
  retries: Type.Integer({
    minimum: 0,
    maximum: 1000,
    default: 0,
    description: 'How many times a step may sample more prompts, while the filters leave fewer than `prompts`.',
  }),
  max_tokens: count(256, 'The longest reply, or episode.'),
  max_prompt_tokens: count(1024, 'Problems with longer prompts are left out, and counted.'),
  temperature: Type.Number({
    minimum: 0.01,
    maximum: 100,
    default: 1,
    description: 'Used for sampling and for scoring.',
  }),
  top_k: Type.Integer({
    minimum: 0,
    maximum: 1 << 24,
    default: 0,
    description: 'Sample only from this many ids; 0 keeps all.',
  }),
  top_p: Type.Number({
    exclusiveMinimum: 0,
    maximum: 1,
    default: 1,
    description: 'Sample only from the ids that hold this mass.',
  }),
  stop: stopOption(
    'Strings that end a reply, or a turn, in evaluations too. Its text keeps a closing tag, bracket or code fence, and no other.',
  ),
  ignore_stop: Type.Boolean({ default: false, description: 'Run every reply to `max_tokens`, as a benchmark needs.' }),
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
