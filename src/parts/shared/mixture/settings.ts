// The keys that every reward takes, in the order that they act on its score.
import type { Static } from '@sinclair/typebox';
import { Choice, NonNegative, OptionalMap, Options, Share, Type } from '../../options.js';

export const NORMALISATIONS = ['group', 'batch', 'center', 'min-max', 'rank'] as const;

export const rewardSettings = Options({
  outcome: Type.Optional(Type.Boolean({ description: 'Marks the main reward, which is otherwise the first.' })),
  datasets: Type.Optional(
    Type.Array(Type.String(), { minItems: 1, description: 'Of a mixed dataset, the parts that it scores.' }),
  ),
  noise: Type.Optional(
    Options(
      {
        flip: Share(0, 'The chance that a score s becomes 1 - s.'),
        std: NonNegative(0, 'The standard deviation of added normal noise.'),
        per: Choice(['rollout', 'group'], { default: 'rollout', description: 'What each draw applies to.' }),
      },
      { description: 'Corrupts the score, for control runs. Formulas and conditions see the corrupted score.' },
    ),
  ),
  formula: Type.Optional(
    Type.String({ description: 'Is paid instead of its `score`, as in `score * (1 + quality)`.' }),
  ),
  constants: OptionalMap(Type.Number(), 'Named numbers for its `formula` and its `when`.'),
  when: Type.Optional(Type.String({ description: 'Paid only where this holds, such as `outcome > 0`.' })),
  priority: Type.Optional(
    Type.Number({ description: 'Paid only where every reward of a higher priority passes; 0 by default.' }),
  ),
  threshold: Type.Optional(
    Type.Number({ description: 'The least score that passes, for `priority`; by default any above 0.' }),
  ),
  normalize: Type.Optional(
    Choice(NORMALISATIONS, {
      description:
        'Over the rollouts that it pays. `group` and `batch` give z-scores; within the group, `center` subtracts the ' +
        'mean, `min-max` scales to 0..1, and `rank` gives the share of the others that it beats.',
    }),
  ),
  clip: Type.Optional(
    Options(
      {
        min: Type.Optional(Type.Number({ description: 'The least that it pays, before its weight.' })),
        max: Type.Optional(Type.Number({ description: 'The most that it pays, before its weight.' })),
      },
      { description: 'Limits the score.' },
    ),
  ),
  weight: Type.Number({ default: 1, description: 'Its weight in the mixture.' }),
});

export type RewardSettings = Static<typeof rewardSettings>;
