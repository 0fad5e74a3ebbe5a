import { Random } from '../../util/random.js';
import { Choice, Count, definePart, Options } from '../define.js';
import type { Filter, ScoredRollout } from '../seams.js';
import { restoreRollout, saveRollout } from '../shared/batch/replay.js';
import type { SavedRollout } from '../shared/batch/replay.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { idleIfPeersAreIgnored, idleIfUniformGroupsAreDropped, noProblemReturns, warnIfIdle } from '../shared/idle.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the filter "reuse"';

/** The rest comes from the rollout whose place it takes, or is computed again. */
type Success = Omit<SavedRollout, 'problem' | 'context' | 'logProbs' | 'entropies' | 'trace'>;

function successOf(rollout: ScoredRollout): Success {
  const rest = { problem: undefined, context: undefined, logProbs: undefined, entropies: undefined };
  const success = { ...saveRollout({ ...rollout, trace: undefined }).rollout, ...rest };
  return success;
}

export default definePart({
  seam: 'filter',
  type: 'reuse',
  summary:
    'In a group with no right rollout, an earlier right one of that problem takes the place of one, so that the rest ' +
    "get negative advantages. It is stored as a replay, and stays out of the step's metrics. Logs `<name>/groups`.",
  source: 'Adaptive Rollout and Response Reuse (2025)',
  options: Options({
    use: Choice(['baseline', 'train'], {
      default: 'baseline',
      description:
        "It only enters its group's baseline; or it is trained on too, with its log-probabilities computed again so " +
        'that its ratio starts at 1.',
    }),
    keep: Count(8, 'The latest right rollouts that a problem keeps.'),
    success_threshold: successOption,
  }),
  blind: true,
  create({ use, keep, success_threshold: threshold }, own) {
    const { name, seed } = own;
    const filter: Filter & { state: History<Success[]> } = {
      state: {},
      traits: ['needs-all-wrong'],
      idle: (setting) =>
        idleIfUniformGroupsAreDropped(setting) ??
        (use === 'train'
          ? undefined
          : idleIfPeersAreIgnored(setting, `train on it: --set filters.${name}.use=train`)) ??
        warnIfIdle(noProblemReturns(setting), own, PART),
      preflight(setting) {
        requireRollouts(setting, PART, 2);
      },
      async keep(groups, context) {
        const reused: ScoredRollout[] = [];
        const kept = groups.map((group) => {
          const { id } = group[0]!.problem;
          const earlier = recall(filter.state, id) ?? [];
          const right = group.filter((rollout) => succeeds(rollout, threshold));
          if (right.length > 0) remember(filter.state, id, [...earlier, ...right.map(successOf)].slice(-keep));
          if (right.length > 0 || earlier.length === 0 || group.length < 2) return group;
          const random = new Random(seed, name, context.step, group[0]!.group);
          const [place, success] = [random.integer(0, group.length - 1), random.pick(earlier)];
          const { problem, context: ids } = group[place]!;
          const zeros = success.tokens.map(() => 0);
          const placed = { problem, context: ids, logProbs: zeros, entropies: zeros };
          reused.push(
            restoreRollout({ rollout: { ...success, ...placed, ...(use === 'baseline' && { written: zeros }) } }),
          );
          return group.with(place, reused.at(-1)!);
        });
        context.log(`${name}/groups`, reused.length, 'add');
        if (use === 'train' && reused.length > 0) {
          const readout = { temperature: context.rollout!.temperature, signal: context.signal };
          const outputs = await (await context.model('policy')).score(reused, readout);
          outputs.forEach(({ logProbs, entropies }, at) =>
            Object.assign(reused[at]!, { logProbs: [...logProbs], entropies: [...entropies] }),
          );
        }
        return kept;
      },
    };
    return filter;
  },
});
