// Sets sides against each other by one recipe's rewards, whatever each was trained on.
import type { Bench } from '../../data/types.js';
import { openEvaluation, reopening } from '../../store/evaluations.js';
import type { Evaluation } from '../../store/evaluations.js';
import { COMPARABLE_MISSING } from '../../store/headline.js';
import type { Store } from '../../store/store.js';
import { UserError } from '../../util/errors.js';
import type { HeldOutRewards } from '../held-out-rewards.js';
import { pairedDifference } from '../statistics.js';
import type { DifferenceOptions, PairedDifference, Scores } from '../statistics.js';
import type { SideRewards } from './scores.js';

/** Whether the stored scores are all by these rewards as they now stand. `unshared` is the word of the run that has them. */
export const areScoredBy = (rewards: HeldOutRewards, evaluations: readonly Evaluation[], unshared?: string): boolean =>
  [rewards.sha256, rewards.sha256Under(unshared)].some((sha256) =>
    evaluations.every(({ summary }) => summary.rewards_sha256 === sha256),
  );

/** The same completions with these rewards' scores, which are kept for next time. It needs no model's weights. */
export async function scoredBy(
  store: Store,
  rewards: HeldOutRewards,
  evaluation: Evaluation,
  open: () => Promise<Bench | undefined>,
): Promise<Evaluation> {
  const { id: from, summary, settings } = evaluation;
  if (summary.rewards_sha256 === rewards.sha256) return evaluation;
  const bench = await open();
  if (!bench)
    throw new UserError(`${summary.bench} is gone or has changed, so its completions cannot be scored again.`);
  const id = openEvaluation(store, { ...reopening(store, from, summary.bench), rewards: rewards.sha256 });
  await rewards.score(store, id, { ...bench, samples: settings.samples });
  return { ...evaluation, id };
}

/** Only the problems that have a score in every run. */
export function scoredInAll(sides: readonly Scores[]): Scores[] {
  const isScored = (_: number, problem: number): boolean => sides.flat().every((run) => !Number.isNaN(run[problem]));
  const kept = sides[0]![0]!.map(isScored);
  return sides.map((side) => side.map((run) => run.filter((_, problem) => kept[problem])));
}

export const missAlike = (a: SideRewards, b: SideRewards): boolean =>
  !(Math.abs(a.missing - b.missing) > COMPARABLE_MISSING);

export function rewardDifference(a: SideRewards, b: SideRewards, options: DifferenceOptions): PairedDifference {
  const [first, second] = scoredInAll([a.scores, b.scores]) as [Scores, Scores];
  if (first[0]!.length === 0) return { difference: NaN, interval: [NaN, NaN], p_value: 1, verdict: 'inconclusive' };
  const difference = pairedDifference(first, second, { ...options, unbounded: true });
  return missAlike(a, b) ? difference : { ...difference, verdict: 'inconclusive' };
}
