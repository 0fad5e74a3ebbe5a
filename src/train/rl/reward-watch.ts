import type { DetailedScore, Group, Part } from '../../parts/seams.js';
import { UserError } from '../../util/errors.js';
import { STEPS_BEYOND_CHANCE } from '../learned.js';
import { Batch } from './batch.js';
import { isSignalFree } from './rollout-metrics.js';

const FAILED_STEPS_TO_STOP = 3;

/** A score that is missing behind a shut gate costs nothing. */
const isNeeded = ({ skipped, value, paid }: DetailedScore): boolean => !skipped && !(value === null && paid === 0);

/** Makes sure that rewards never fail quietly: it warns of missing ones, and stops a run that gets none. */
export class RewardWatch implements Part {
  /** Steps in a row: for each reward, on which it scored nothing; and on which no group's rewards differed. */
  state: { failing: Record<string, number>; dead: number } = { failing: {}, dead: 0 };
  private readonly warned = new Set<string>();

  constructor(private readonly warn: (message: string) => void) {}

  /** A stage that `imitates` its rollouts learns from equal rewards too. */
  check(groups: readonly Group[], step: number, imitates: boolean): void {
    const rollouts = groups.flat();
    for (const name of Object.keys(rollouts[0]?.scores ?? {})) {
      const asked = rollouts.map(({ scores }) => scores[name]!).filter(isNeeded);
      if (asked.length === 0) continue;
      const missing = asked.filter(({ value }) => value === null);
      const reason = missing[0]?.reason ?? 'it returned no value';
      const streak = (this.state.failing[name] =
        missing.length === asked.length ? (this.state.failing[name] ?? 0) + 1 : 0);
      if (streak >= FAILED_STEPS_TO_STOP) {
        throw new UserError(`the reward "${name}" has failed on every rollout for ${streak} steps: ${reason}`);
      }
      if (missing.length === 0 || this.warned.has(name)) continue;
      this.warned.add(name);
      this.warn(
        `Step ${step}: the reward "${name}" is missing for ${missing.length} of ${asked.length} rollouts (${reason}). The metric missing/${name} keeps count.`,
      );
    }

    this.warnOfUnpaid(rollouts, step);
    this.state.dead = !imitates && groups.every(isSignalFree) ? this.state.dead + 1 : 0;
    if (this.state.dead === STEPS_BEYOND_CHANCE) {
      this.warn(
        `For ${STEPS_BEYOND_CHANCE} steps every group's rewards have been equal, so nothing is being learned. Look at the rollouts with \`rlr samples\`.`,
      );
    }
  }

  checkKept({ prompts, groups }: Batch, step: number): void {
    if (groups.length > 0 || this.warned.has('/kept')) return;
    this.warned.add('/kept');
    this.warn(
      `Step ${step}: the filters left none of ${prompts.length} prompts to learn from. The metric kept_groups keeps count.`,
    );
  }

  /** Where every score is there, it is a column or a statistic that a formula lacks. */
  private warnOfUnpaid(rollouts: Group, step: number): void {
    const complete = rollouts.filter(({ scores }) =>
      Object.values(scores).every((score) => score.value !== null || !isNeeded(score)),
    );
    for (const name of Object.keys(rollouts[0]?.scores ?? {})) {
      const unpaid = complete.filter(({ scores }) => scores[name]!.paid === null).length;
      if (unpaid === 0 || this.warned.has(`paid/${name}`)) continue;
      this.warned.add(`paid/${name}`);
      this.warn(
        `Step ${step}: the reward "${name}" is missing for ${unpaid} of ${rollouts.length} rollouts, where its formula or condition has no value. Check the columns that it reads, or use default(x, fallback).`,
      );
    }
  }
}
