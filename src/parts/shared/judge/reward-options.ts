import type { Static } from '@sinclair/typebox';
import { Choice, Count, OptionalCount, Options, Type } from '../../options.js';
import { splitOptions } from '../steps/split.js';
import { judgeOptions } from './options.js';

const item = Options({
  text: Type.String({ minLength: 1, description: 'A question or a criterion.' }),
  weight: Type.Optional(Type.Number({ description: '1 by default. A negative one marks a fault.' })),
  id: Type.Optional(Type.String({ description: 'A name for other items to need.' })),
  needs: Type.Optional(Type.Array(Type.String(), { description: 'It earns nothing unless these items are met.' })),
});

const bound = (fallback: number, description: string) =>
  Type.Integer({ minimum: 0, maximum: 100, default: fallback, description });

export const judgeRewardSchema = Options({
  mode: Choice(
    ['score', 'yes-no', 'pairwise', 'rubric', 'checklist', 'steps', 'spans', 'consistency', 'path', 'partial'],
    {
      default: 'score',
      description: 'What the judge is asked: see [judges.md](judges.md).',
    },
  ),
  criteria: Type.Optional(
    Type.String({
      minLength: 1,
      description: 'What to look for. May hold `{answer}`, `{solution}`, `{outcome}` and any `{column}`.',
    }),
  ),
  criteria_if_wrong: Type.Optional(
    Type.String({ minLength: 1, description: 'Takes the place of `criteria` where the outcome is 0 or less.' }),
  ),
  write_criteria: OptionalCount(
    'The judge first writes this many criteria for each question, which also serve as `items`.',
    50,
  ),
  template: Type.Optional(
    Type.String({ minLength: 1, description: "The whole prompt, with the mode's placeholders, in place of rlr's." }),
  ),
  read: Choice(['text', 'probabilities'], {
    default: 'text',
    description: 'Whether the judge writes its verdict, or the verdicts are weighed by their probabilities.',
  }),
  samples: Count(1, 'Verdicts to average, at a `temperature` above 0.', 64),
  unreadable: Type.Optional(
    Type.Number({ description: 'What an answer with no verdict counts as. By default the reward is missing.' }),
  ),
  scale: Options(
    { min: bound(1, 'The worst, which pays 0.'), max: bound(5, 'The best, which pays 1.') },
    { default: {}, description: 'The scores to choose from.' },
  ),
  labels: Type.Optional(
    Type.Array(Type.String({ minLength: 1 }), {
      minItems: 2,
      maxItems: 2,
      description: 'The two verdicts, in place of `[yes, no]` or `[A, B]`.',
    }),
  ),
  items: Type.Optional(
    Type.Union([Type.String({ minLength: 1 }), Type.Array(Type.Union([Type.String(), item]), { minItems: 1 })], {
      description:
        "A rubric or a checklist, or the column that holds each row's. By default, the column named as the mode. For `path`, the reference steps, by default the column `reference_steps`.",
    }),
  ),
  against: Choice(['group', 'anchors', 'solution'], {
    default: 'group',
    description:
      'For `pairwise`: every other rollout of the group; the best, worst and median of those before it; or the reference solution.',
  }),
  orders: Choice(['both', 'random'], {
    default: 'both',
    description: 'For `pairwise`: which completion is shown first.',
  }),
  ranking: Choice(['win-rate', 'bradley-terry'], {
    default: 'win-rate',
    description: 'For `pairwise` within a group: the mean result, or fitted strengths scaled from 0 to 1.',
  }),
  step_verdict: Choice(['list', 'yes-no', 'score', 'points'], {
    default: 'list',
    description:
      'For `steps`: one call that lists the faulty steps, or a call for each step, which sees none after it.',
  }),
  ...splitOptions,
  ...judgeOptions,
});

export type JudgeRewardSettings = Static<typeof judgeRewardSchema>;
