// The keys that only the stages reward-model and prm have.
import type { TProperties } from '@sinclair/typebox';
import { wordingOptions } from '../data/judging-spec.js';
import { Choice, Count, NonNegative, Options, Share, Type, Whole } from '../parts/options.js';
import { splitOptions } from '../parts/shared/steps/split.js';

const scorerSchema = <Own extends TProperties>(own: Own) =>
  Options(
    {
      ...own,
      members: Count(1, 'An ensemble of this many copies of each head, on one trunk.', 1024),
      frozen_trunk: Type.Boolean({ default: false, description: 'Trains only the heads.' }),
      init_std: NonNegative(0.02, "The standard deviation of a new head's weights."),
      template: Type.Optional(
        Type.String({
          pattern: '\\{prompt\\}',
          examples: ['{prompt} The answer is {answer}.'],
          description: 'The prompt that it reads, from `{prompt}` and `{answer}`, for a verifier that sees the gold.',
        }),
      ),
    },
    { default: {}, description: 'The heads on the model, and what it reads.' },
  );

const repliesSchema = <Own extends TProperties>(own: Own) =>
  Options(
    {
      ...own,
      samples: Whole(
        0,
        "Completions to each problem that the stage's starting model samples. 0 takes the data's own.",
        4096,
      ),
      max_tokens: Count(256, 'The longest sampled completion.'),
      temperature: Type.Number({ minimum: 0.01, maximum: 100, default: 1, description: 'For sampling.' }),
    },
    { default: {}, description: 'The completions that it learns from.' },
  );

export const rewardModelKeys = {
  scorer: scorerSchema({
    heads: Type.Array(Type.String({ minLength: 1 }), {
      minItems: 1,
      uniqueItems: true,
      default: ['score'],
      description: 'Names for its outputs. The first is the score.',
    }),
    orthonormal: Type.Boolean({
      default: false,
      description: "After each step, gives a member's heads unit length and sets them at right angles.",
    }),
    critique: Type.Optional(
      Options(
        {
          max_tokens: Count(1024, 'The longest critique.'),
          ...wordingOptions,
        },
        {
          description:
            "It writes a critique of each completion, and scores where that ends. In training, the stage's starting model writes them, at `replies.temperature`.",
        },
      ),
    ),
  }),
  replies: repliesSchema({
    form: Choice(['pairs', 'rated', 'continuations'], {
      default: 'pairs',
      description:
        "`pairs` of a chosen and a rejected completion; single completions, `rated` by a column or else by the checker; or `continuations`, where a text's own ending beats those of the batch's other texts.",
    }),
    label: Type.Optional(Type.String({ description: 'The column that rates a completion; by default `label`.' })),
    negatives: Count(31, 'The most endings of other texts for each.'),
    flip: Share(0, 'Swaps this share of the training pairs, to study wrong labels.'),
  }),
};

export const prmKeys = {
  scorer: scorerSchema({
    separator: Type.String({
      minLength: 1,
      default: '\n',
      description: 'Follows each step, and is where it is scored.',
    }),
  }),
  replies: repliesSchema({}),
  labels: Options(
    {
      from: Choice(['data', 'checker', 'rollouts'], {
        default: 'data',
        description:
          "The data's columns; the task's own checker of steps, which the lab has; or whether rollouts from each step reach the right answer.",
      }),
      rollouts: Count(8, 'From each step.', 4096),
      soft: Type.Boolean({ default: false, description: 'The share of right rollouts, instead of whether any is.' }),
      variants: Whole(
        0,
        'For the checker: also trains on this many copies of each step, with its last number off by 1 to 3. Without them a PRM may spot guesses and miss slips.',
        6,
      ),
      ...splitOptions,
    },
    { default: {}, description: 'What says whether a step is right.' },
  ),
};
