import { groupBy } from '../../util/collections.js';
import { Random } from '../../util/random.js';
import { definePart, Options } from '../define.js';
import type { Group, Rollout } from '../seams.js';
import { chosenIn, highest, keptOf, keptShareOption } from '../shared/batch/select.js';
import { totalReward } from '../shared/batch/total.js';
import { sizeOf } from '../shared/rewards/size.js';

const STRATA = 3;

const lengthOf = (rollout: Rollout): number => sizeOf(rollout, 'tokens').count;

function thinned(group: Group, count: number, random: Random): Group {
  const ranked = highest(group, (rollout) => [totalReward(rollout)!, -lengthOf(rollout)]);
  const between = [...ranked.entries()].slice(1, -1);
  const strata = groupBy(between, ([place]) => Math.floor((STRATA * (place + 0.5)) / ranked.length));
  // Each stratum gives up one rollout in turn.
  const drawn = random
    .shuffled([...strata.values()])
    .flatMap((stratum) => random.shuffled(stratum).map(([, rollout], turn) => ({ rollout, turn })));
  return [ranked[0]!, ranked.at(-1)!, ...highest(drawn, ({ turn }) => -turn, count - 2).map(({ rollout }) => rollout)];
}

export default definePart({
  seam: 'filter',
  type: 'stratified',
  summary:
    'Ranks each group by reward, then by brevity. Keeps the best, the worst, and others drawn evenly from its thirds.',
  source: "ChatShopBuddy's DCPO (arXiv:2603.06065)",
  options: Options({ share: keptShareOption }),
  blind: true,
  create: ({ share }, { seed }) => ({
    reads: ['reward'],
    keep: (groups, { step }) =>
      chosenIn(groups, (group) =>
        thinned(group, keptOf(group, share), new Random(seed, 'strata', step, group[0]!.group)),
      ),
  }),
});
