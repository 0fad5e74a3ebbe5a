import { groupBy } from '../../util/collections.js';
import { uniformAt } from '../../util/random.js';
import { seal } from '../../util/sealed.js';
import { definePart, Options, Positive, Share } from '../define.js';
import type { AdvantageModifier, Group } from '../seams.js';
import { isReplay, replayedGroups, saveRollout } from '../shared/batch/replay.js';
import type { Buffered } from '../shared/batch/replay.js';
import { writtenCount } from '../shared/batch/response-mask.js';
import { highest, without } from '../shared/batch/select.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { byGroup } from '../shared/generation/slots.js';
import { idleAfterOnePair } from '../shared/idle.js';

export const compensationChance = (progress: number, floor: number): number =>
  Math.max(floor, (1 + Math.cos(Math.PI * progress)) / 2);

export default definePart({
  seam: 'modifier',
  type: 'short-first',
  summary:
    "Trains on each group's shortest right and longest wrong rollouts. The rest wait, with the advantages that the " +
    'whole group gave them, until they fill a batch, which may get an update of its own. Logs `<name>/waiting` and ' +
    '`<name>/replayed`.',
  formula: 'that update has the chance max(floor, (1 + cos(pi t / T)) / 2) after t of T steps',
  source: 'RoRecomp (Li et al. 2025)',
  options: Options({
    share: Positive(
      0.8,
      'Of the right and of the wrong, the share that goes first: rounded down, but at least one.',
      1,
    ),
    floor: Share(0.2, "The least chance of the rest's update."),
    success_threshold: successOption,
  }),
  blind: true,
  create({ share, floor, success_threshold: threshold }, { name, seed }) {
    let batchSize = Infinity;

    function deferredOf(group: Group): Group {
      return [...groupBy(group, (rollout) => succeeds(rollout, threshold))].flatMap(([right, alike]) => {
        const order = highest(alike, (rollout) => (right ? -1 : 1) * writtenCount(rollout));
        return order.slice(Math.max(1, Math.floor(share * alike.length + 1e-9)));
      });
    }

    const modifier: AdvantageModifier & { state: { buffer: Buffered[] } } = {
      state: { buffer: [] },
      idle: idleAfterOnePair,
      preflight: ({ rollout }) => void (batchSize = rollout!.prompts * rollout!.group),
      last: true,
      keep(groups, context) {
        const { step, totalSteps } = context;
        const fresh = groups.flat().filter((rollout) => !isReplay(rollout));
        const deferred = new Set(byGroup(fresh).flatMap(deferredOf));
        const waiting = [...modifier.state.buffer, ...[...deferred].map(saveRollout)];
        const due = waiting.splice(0, waiting.length - (waiting.length % batchSize));
        modifier.state.buffer = seal(waiting);
        const lucky = uniformAt(seed, name, step) < compensationChance((step - 1) / totalSteps, floor);
        const compensation = lucky ? due : [];
        context.log(`${name}/waiting`, waiting.length);
        context.log(`${name}/replayed`, compensation.length);
        return [...without(groups, deferred), ...replayedGroups(compensation, true)];
      },
    };
    return modifier;
  },
});
