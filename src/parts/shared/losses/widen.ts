// A clip range that differs from token to token.
import type { Static } from '@sinclair/typebox';
import { groupBy } from '../../../util/collections.js';
import { mean } from '../../../util/numbers.js';
import { Options, Type } from '../../options.js';
import type { Example, Signal } from '../../seams.js';
import { succeeds, successOption } from '../batch/success.js';

const NARROWEST_BOUND = 0.01;

export const widenOption = Options(
  {
    advantage: Type.Number({ default: 0, description: 'Adds this times tanh(A).' }),
    signed: Type.Boolean({ default: true, description: 'False takes tanh(abs(A)), so that no range narrows.' }),
    pass_rate: Type.Number({ default: 0, description: "Adds this times 4 p (1 - p), for the group's pass rate p." }),
    success_threshold: successOption,
    reward: Type.Optional(Type.String({ description: 'The name of a reward, for `reward_factor`.' })),
    reward_factor: Type.Number({ default: 1, description: "Adds this times that reward's mean score in the update." }),
  },
  { description: `Adds to both \`low\` and \`high\`, but takes neither below ${NARROWEST_BOUND}.` },
);

/** What each token adds to its bounds, the smaller of which is `bound`. */
export function slackOf(
  examples: readonly Example[],
  widen: Static<typeof widenOption>,
  bound: number,
): Float32Array[] {
  const passes = ({ rollout }: Example): number => Number(succeeds(rollout!, widen.success_threshold));
  const groups = [...groupBy(examples, ({ group }) => group)];
  const rates = new Map(groups.map(([group, members]) => [group, mean(members.map(passes))]));
  const least = Math.min(0, NARROWEST_BOUND - bound);
  const { reward } = widen;
  const scores = reward === undefined ? [] : examples.flatMap(({ rollout }) => rollout!.scores[reward]!.value ?? []);
  const common = scores.length > 0 ? widen.reward_factor * mean(scores) : 0;
  return examples.map(({ group, advantages }) => {
    const rate = rates.get(group)!;
    const shared = common + widen.pass_rate * 4 * rate * (1 - rate);
    return advantages!.map((own) =>
      Math.max(least, shared + widen.advantage * Math.tanh(widen.signed ? own : Math.abs(own))),
    );
  });
}

export const readsOfWidening = ({ pass_rate: byRate, reward }: Static<typeof widenOption>): Signal[] => [
  ...(byRate === 0 ? [] : (['outcome'] as const)),
  ...(reward === undefined ? [] : ([`score:${reward}`] as const)),
];
