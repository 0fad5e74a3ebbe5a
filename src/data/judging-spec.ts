// The `judging` block of a dataset. Its keys are those of the reward `judge`, so that a judge is used as it was trained.
import type { Static } from '@sinclair/typebox';
import { Choice, Options, Type } from '../util/schema.js';

/** Says where the better completion stands. Benches are broken down by it. */
export const ORDER_COLUMN = 'better_reply';

export const wordingOptions = {
  criteria: Type.Optional(Type.String({ minLength: 1, description: 'What to look for.' })),
  template: Type.Optional(
    Type.String({
      minLength: 1,
      description:
        "The whole prompt, in place of rlr's: `{question}`, with `{response}` for a critique and otherwise " +
        '`{response_a}` and `{response_b}`.',
    }),
  ),
  fence: Type.Optional(Type.Boolean({ description: 'False leaves out the tags round the text under judgement.' })),
};

const twoWords = (description: string) =>
  Type.Optional(Type.Array(Type.String({ minLength: 1 }), { minItems: 2, maxItems: 2, description }));

export const judgingSchema = Options(
  {
    mode: Choice(['pairwise', 'critique'], {
      default: 'pairwise',
      description: 'Which completion is better, asked in both orders; or a critique of each completion alone.',
    }),
    ...wordingOptions,
    labels: twoWords('The verdicts for the first completion and for the second, in place of `[A, B]`.'),
    read: Type.Optional(
      Choice(['text', 'probabilities'], {
        description: '`probabilities` asks for the verdict alone, with no reasons.',
      }),
    ),
    critiques: twoWords(
      'The columns with the critiques of the chosen and the rejected completion, if not the usual ones.',
    ),
  },
  { description: 'Makes two problems for a judge out of each pair of a chosen and a rejected completion.' },
);

export type JudgingSpec = Static<typeof judgingSchema>;
export type Wording = Pick<JudgingSpec, keyof typeof wordingOptions>;
