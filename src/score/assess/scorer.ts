// What `--scorer` names, opened so that it can score groups of completions.
import type { EngineOptions } from '../../eval/engine.js';
import { seenByModel, seenByRun } from '../../eval/seen.js';
import type { Seen } from '../../eval/seen.js';
import { totalReward } from '../../parts/shared/batch/total.js';
import { builtInTypes } from '../../parts/catalog.js';
import type { Completion, StepScore } from '../../parts/scores.js';
import { withMemo } from '../../store/memo.js';
import { findRun } from '../../store/runs.js';
import type { Run } from '../../store/runs.js';
import type { Store } from '../../store/store.js';
import { supervise } from '../../util/reporter.js';
import type { Supervision } from '../../util/reporter.js';
import { requestedRewards, rewardsOfStage, withRewards } from '../rewards.js';
import type { Rewards } from '../rewards.js';
import { FailureWatch } from '../tally.js';
import { forRanking, paidOnlyBy } from './run-rewards.js';

const COMPLETIONS_AT_ONCE = 64;

export type Unplaced = Omit<Completion, 'group' | 'sample'>;

export interface Marked {
  score: number | null;
  steps?: readonly StepScore[];
}

const isRewardText = (text: string): boolean =>
  /^\s*\{|\.(py|[cm]?[jt]s)(:\w+)?$/.test(text) || builtInTypes('reward').includes(text);

const hasReward = ({ recipe }: Run, text: string): boolean =>
  recipe.type === 'rl' && recipe.rewards.some(({ name }) => name === text);

export const hasScorer = (run: Run, text: string): boolean =>
  hasReward(run, text) || run.recipe.stages.some(({ name }) => name === text);

/** With a run, a name may also be one of its rewards or earlier stages, and no name is its whole mixture. */
export async function findScorer(text: string | undefined, run?: Run): Promise<Rewards> {
  if (text === undefined) return forRanking(rewardsOfStage(run!.recipe, run!.name, run));
  if (run && hasReward(run, text)) return forRanking(paidOnlyBy(text, rewardsOfStage(run.recipe, run.name, run)));
  const reward = isRewardText(text) ? text : JSON.stringify({ type: 'model', source: text });
  return { ...(await requestedRewards({ reward: [reward] }))!, origin: run && { recipe: run.recipe, run } };
}

/** What a scorer that is a run or a folder was trained on. */
export function seenByScorer(store: Store, text: string, supervision: Supervision): Promise<Seen> {
  const run = findRun(store, text);
  return run ? seenByRun(store, run, supervision) : seenByModel(store, text, supervision);
}

/** A group is never split between two calls, as some rewards compare its completions. */
export function scoreGroups(
  rewards: Rewards,
  groups: readonly (readonly Unplaced[])[],
  options: EngineOptions,
): Promise<Marked[][]> {
  return withMemo(options, (memo) =>
    withRewards(rewards, options, async (set, context) => {
      const activity = supervise(options).reporter.start('score', groups.flat().length, 'samples', 0);
      const [watch, marked] = [new FailureWatch(), groups.map((): Marked[] => [])];
      let [batch, done] = [[] as Completion[], 0];
      try {
        for (const [group, replies] of groups.entries()) {
          batch.push(...replies.map((reply, sample) => ({ ...reply, group, sample })));
          if (batch.length < COMPLETIONS_AT_ONCE && group < groups.length - 1) continue;
          for (const [at, rewarded] of (await set.score(batch, { ...context, memo })).entries()) {
            watch.see(rewarded);
            const steps = Object.values(rewarded.scores).find((score) => score.steps)?.steps;
            marked[batch[at]!.group]!.push({ score: totalReward(rewarded), steps });
          }
          activity.update((done += batch.length));
          batch = [];
        }
      } finally {
        activity.finish();
      }
      watch.refuseBroken();
      return marked;
    }),
  );
}
