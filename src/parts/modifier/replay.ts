import { mean } from '../../util/numbers.js';
import { seal } from '../../util/sealed.js';
import { Count, definePart, Options, Share, Type } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { isReplay, meanAdvantage, replayedGroups, saveRollout } from '../shared/batch/replay.js';
import type { Buffered } from '../shared/batch/replay.js';
import { highest } from '../shared/batch/select.js';

export default definePart({
  seam: 'modifier',
  type: 'replay',
  summary:
    "Keeps each step's best rollouts, and trains on each once more in a later step, highest advantage first. It has " +
    'the advantage that it had, and its ratio is to the policy that sampled it. Logs `<name>/rollouts` and `<name>/age`.',
  source: "MobileRL's positive replay (Xu et al. 2025)",
  options: Options({
    admit: Share(0.25, "The share of a step's rollouts that may enter, if their advantages are positive."),
    share: Share(0.25, "The most that a step replays, as a share of its own rollouts' number."),
    size: Count(256, 'The most that wait. The oldest leave first.'),
    apart: Type.Optional(Type.Boolean({ description: "Replays get updates of their own, after the step's." })),
  }),
  blind: true,
  create({ admit, share: most, size, apart }, { name }) {
    const modifier: AdvantageModifier & { state: { buffer: Buffered[] } } = {
      state: { buffer: [] },
      reads: ['advantages'],
      last: true,
      keep(groups, context) {
        const { buffer } = modifier.state;
        const fresh = groups.flat().filter((rollout) => !isReplay(rollout));
        const taken = highest(buffer, ({ advantage }) => advantage!, Math.floor(most * fresh.length));
        const positive = fresh.filter((rollout) => meanAdvantage(rollout) > 0);
        // Where the buffer cannot hold them all, the best stay.
        const admitted = highest(positive, meanAdvantage, Math.ceil(admit * fresh.length))
          .reverse()
          .map(saveRollout);
        modifier.state.buffer = seal([...buffer.filter((item) => !taken.includes(item)), ...admitted].slice(-size));
        context.log(`${name}/rollouts`, taken.length);
        context.log(`${name}/age`, mean(taken.map(({ rollout }) => context.step - rollout.sampledAt)));
        return [...groups, ...replayedGroups(taken, apart)];
      },
    };
    return modifier;
  },
});
