import type { Group } from '../../parts/seams.js';
import { ownValues, writtenCount } from '../../parts/shared/batch/response-mask.js';
import { totalReward } from '../../parts/shared/batch/total.js';
import { groupBy } from '../../util/collections.js';
import { greatest, least, mean, sum } from '../../util/numbers.js';

const present = (values: (number | null)[]): number[] => values.filter((value) => value !== null);

const accuracyOf = (rollouts: Group): number =>
  mean(present(rollouts.map(({ correct }) => (correct === null ? null : Number(correct)))));

/** Whether its rollouts' rewards are all equal, so that comparing them teaches nothing. */
export const isSignalFree = (group: Group): boolean => new Set(present(group.map(totalReward))).size < 2;

/** Where each prompt has one rollout, it is the batch's rewards that must differ. */
export const comparedSets = (groups: readonly Group[]): readonly Group[] =>
  groups.some(({ length }) => length > 1) ? groups : [groups.flat()];

function episodeMetrics(rollouts: Group): Record<string, number> {
  const episodes = rollouts.flatMap(({ turns }) => (turns ? [turns] : []));
  if (episodes.length === 0) return {};
  const calls = episodes.flat().flatMap((turn) => turn.calls);
  return {
    turns: mean(episodes.map(({ length }) => length)),
    tool_calls: calls.length / episodes.length,
    failed_calls: calls.filter(({ failed }) => failed).length / episodes.length,
    observation_tokens: mean(rollouts.map((rollout) => rollout.tokens.length - writtenCount(rollout))),
  };
}

/**
 * Describes what a step sampled, before any filter, by the tokens that the policy wrote. `compared` are the groups
 * that it would train on. A mean of nothing is NaN, and is not stored.
 */
export function rolloutMetrics(groups: readonly Group[], compared = groups): Record<string, number> {
  const rollouts = groups.flat();
  const tokens = sum(rollouts.map(writtenCount));
  const metrics: Record<string, number> = {
    reward: mean(present(rollouts.map(totalReward))),
    accuracy: accuracyOf(rollouts),
    length: tokens / rollouts.length,
    entropy: sum(rollouts.map((rollout) => sum(ownValues(rollout.entropies, rollout)))) / tokens,
    truncated: mean(rollouts.map(({ finish }) => Number(finish === 'length'))),
    signal_free: mean(comparedSets(compared).map((group) => Number(isSignalFree(group)))),
    tokens,
    ...episodeMetrics(rollouts),
  };
  for (const name of Object.keys(rollouts[0]?.scores ?? {})) {
    const asked = rollouts.map(({ scores }) => scores[name]!).filter(({ skipped }) => !skipped);
    const values = present(asked.map(({ value }) => value));
    const totals = asked.flatMap(({ value, perToken = [] }) => (value === null ? [] : value + sum(perToken)));
    metrics[`paid/${name}`] = mean(present(asked.map(({ value, paid = value }) => paid)));
    metrics[`reward/${name}`] = mean(values);
    metrics[`missing/${name}`] = asked.length > 0 ? 1 - values.length / asked.length : 0;
    metrics[`spread/${name}`] = greatest(totals) - least(totals);
  }
  for (const [part, own] of groupBy(rollouts, ({ problem }) => problem.dataset)) {
    if (part === undefined) continue;
    metrics[`accuracy/${part}`] = accuracyOf(own);
    metrics[`length/${part}`] = mean(own.map(writtenCount));
    metrics[`prompts/${part}`] = new Set(own.map(({ group }) => group)).size;
  }
  return metrics;
}
