import { uniformAt } from '../../util/random.js';
import { seal } from '../../util/sealed.js';
import { definePart, Options, Share } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { isReplay, replayedGroups, saveRollout } from '../shared/batch/replay.js';
import type { Buffered } from '../shared/batch/replay.js';
import { byGroup } from '../shared/generation/slots.js';

export default definePart({
  seam: 'modifier',
  type: 'rehearse',
  summary:
    "Mixes some of the earlier rounds' groups into each round, with the rewards that they had. Logs `<name>/groups`, " +
    'the number that a step takes up again. Without `updates.round`, each step is a round.',
  source: 'Direct Nash Optimization (Rosset et al. 2024)',
  options: Options({
    share: Share(0.3, 'The chance that a group comes back in the next round.'),
    decay: Share(0.5, 'The chance that a group which came back does so again.'),
  }),
  blind: true,
  create({ share, decay }, { name, seed }) {
    const modifier: AdvantageModifier & { state: { waiting: { due: number; group: Buffered[] }[] } } = {
      state: { waiting: [] },
      last: true,
      keep(groups, context) {
        const { step, round } = context;
        const { waiting } = modifier.state;
        const back = waiting.filter(({ due }) => due <= step).map(({ group }) => group);
        const own = byGroup(groups.flat().filter((rollout) => !isReplay(rollout)));
        const fresh = own.filter(([first]) => uniformAt(seed, name, step, first!.group) < share);
        const later = [
          ...back.filter((_, at) => uniformAt(seed, name, 'again', step, at) < decay),
          ...fresh.map((group) => group.map(saveRollout)),
        ];
        modifier.state.waiting = seal([
          ...waiting.filter(({ due }) => due > step),
          ...later.map((group) => ({ due: step + (round?.steps ?? 1), group })),
        ]);
        context.log(`${name}/groups`, back.length);
        return [...groups, ...replayedGroups(back.flat())];
      },
    };
    return modifier;
  },
});
