// Scores a stored run's rollouts again, a step at a time, as training showed them to its rewards.
import type { EngineOptions } from '../eval/engine.js';
import { refreshPart } from '../parts/live.js';
import type { Completion } from '../parts/scores.js';
import { successOf } from '../parts/shared/episode/turns.js';
import { locateNumber } from '../recipe/controllers.js';
import { copyOf } from '../recipe/origins.js';
import { memoOf } from '../store/memo.js';
import { recordRescore } from '../store/rescores.js';
import { readRollouts } from '../store/rollouts.js';
import type { RolloutKey } from '../store/rollouts.js';
import type { Run } from '../store/runs.js';
import { lastStep, readSteps } from '../store/steps.js';
import type { Store } from '../store/store.js';
import { breathe } from '../util/breathe.js';
import { UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { rewardsOfStage, withRewards } from './rewards.js';
import type { Rewards } from './rewards.js';
import { FailureWatch, summarise, toRow } from './tally.js';
import type { ScoreRow, ScoreSummary } from './tally.js';

export interface RescoredRow extends ScoreRow, RolloutKey {
  original: Pick<ScoreRow, 'rewards' | 'total'>;
  changed: boolean;
}

export interface RunScores {
  run: string;
  /** The `id` of this rescoring in the store's table `rescores`. */
  rescore: number;
  rows: RescoredRow[];
  summary: ScoreSummary;
  /** Rollouts on which some reward differs from the original that it is compared with. */
  changed: number;
  /** For each reward: the original of the same name, or else the run's main reward. */
  compared_with: Record<string, string>;
}

function counterparts({ rewards }: Rewards, { rewards: originals }: Rewards): Record<string, string> {
  const main = originals.find(({ outcome }) => outcome) ?? originals[0]!;
  return Object.fromEntries(
    rewards.map(({ name }) => [name, (originals.find((one) => one.name === name) ?? main).name]),
  );
}

/** Gives the rewards and the mixer the numbers that controllers gave them at one step. */
function replayControls(rewards: Rewards, metrics: Record<string, number>): void {
  for (const [name, value] of Object.entries(metrics)) {
    const path = /^control\/((?:rewards|mixer)\..*)/.exec(name)?.[1];
    if (path === undefined) continue;
    const { container, keys } = locateNumber(rewards, path);
    container[keys.at(-1)!] = value;
  }
}

/** With no rewards requested, the run's own are used, as their code now stands and with each step's numbers. */
export async function rescore(
  store: Store,
  run: Run,
  requested: Rewards | undefined,
  supervision: EngineOptions & Supervision,
): Promise<RunScores> {
  const { origin, ...own } = rewardsOfStage(run.recipe, `the run ${run.name}`, run);
  const rewards = { ...own, rewards: (requested ?? own).rewards, mixer: (requested ?? own).mixer };
  const comparedWith = counterparts(rewards, own);
  const steps = lastStep(store, run);
  if (steps === 0) throw new UserError(`the run ${run.name} has no rollouts yet.`);

  const rows: RescoredRow[] = [];
  const watch = new FailureWatch();
  const recorded = new Map(readSteps(store, run).map(({ step, metrics }) => [step, metrics]));
  const current = copyOf(rewards);
  await withRewards({ ...current, origin: requested?.origin ?? origin }, supervision, async (set, context) => {
    const memo = memoOf(() => store);
    const activity = supervision.reporter.start('score', steps, 'steps');
    try {
      for (let step = 1; step <= steps; step++) {
        await breathe(supervision.signal);
        const metrics = recorded.get(step) ?? {};
        if (!requested) replayControls(current, metrics);
        for (const part of Object.values(set.parts)) await refreshPart(part);
        const maxTokens = metrics['control/rollout.max_tokens'] ?? context.maxTokens;
        // A replay was scored in the step that generated it.
        const stored = [...readRollouts(store, run, { step })].filter(({ origin }) => origin !== 'replay');
        const completions = stored.map(({ problem, text, group, sample, tokens, finish, turns }): Completion => {
          return { problem, text, group, sample, tokens, finish, ...(turns && { turns, success: successOf(turns) }) };
        });
        const scored = await set.score(completions, {
          ...context,
          memo,
          dataset: run.recipe.dataset,
          step,
          maxTokens,
          totalSteps: run.recipe.train.steps,
        });
        stored.forEach(({ group, sample, scores, reward, text }, index) => {
          watch.see(scored[index]!);
          const row = toRow(scored[index]!, text);
          const original = { rewards: toRow({ scores, reward }, text).rewards, total: reward };
          // In a mix, two different rewards are compared only on the parts that both score.
          const skipped = (name: string, was: string) => scored[index]!.scores[name]!.skipped ?? scores[was]?.skipped;
          const changed = Object.entries(comparedWith).some(
            ([name, was]) => row.rewards[name] !== original.rewards[was] && (name === was || !skipped(name, was)),
          );
          rows.push({ step, group, sample, ...row, original, changed });
        });
        activity.update(step);
      }
    } finally {
      activity.finish();
    }
  });
  watch.refuseBroken();
  return {
    run: run.name,
    rescore: recordRescore(store, run, rewards, rows),
    rows,
    summary: summarise(rows),
    changed: rows.filter(({ changed }) => changed).length,
    compared_with: comparedWith,
  };
}
