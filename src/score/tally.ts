// The rows of a result, and their summary.
import { totalReward } from '../parts/shared/batch/total.js';
import type { Rewarded } from '../parts/shared/mixture/reward-set.js';
import { UserError } from '../util/errors.js';
import { mean } from '../util/numbers.js';

export interface ScoreRow {
  /** Each reward's score before weighting; null is missing. */
  rewards: Record<string, number | null>;
  /** Null where training would leave the row out. */
  total: number | null;
  details: Record<string, ScoreDetails>;
}

export interface ScoreDetails {
  extracted: string | null;
  reason: string | null;
  /** From a reward that scores steps. Their texts make up the completion. */
  steps?: { text: string; value: number | null }[];
  /** The same signal before the first step. */
  before?: number;
}

export interface Figures {
  /** Of the rows that are not missing. */
  mean: number | null;
  missing: number;
}

export interface ScoreSummary {
  rewards: Record<string, Figures>;
  total: Figures;
}

export function toRow(rewarded: Omit<Rewarded, 'outcome'>, text: string): ScoreRow {
  const row: ScoreRow = { rewards: {}, total: totalReward(rewarded), details: {} };
  for (const [name, { value, extracted = null, reason = null, steps, before }] of Object.entries(rewarded.scores)) {
    row.rewards[name] = value;
    const stepped = steps?.map((step, at) => ({
      text: text.slice(steps[at - 1]?.characters ?? 0, step.characters),
      value: step.value,
    }));
    row.details[name] = {
      extracted,
      reason,
      ...(stepped && { steps: stepped }),
      ...(before !== undefined && { before }),
    };
  }
  return row;
}

function figuresOf(values: readonly (number | null)[]): Figures {
  const present = values.filter((value) => value !== null);
  return { mean: present.length > 0 ? mean(present) : null, missing: values.length - present.length };
}

export function summarise(rows: readonly ScoreRow[]): ScoreSummary {
  const names = Object.keys(rows[0]?.rewards ?? {});
  return {
    rewards: Object.fromEntries(names.map((name) => [name, figuresOf(rows.map(({ rewards }) => rewards[name]!))])),
    total: figuresOf(rows.map(({ total }) => total)),
  };
}

/** Finds the rewards that are broken: those that score nothing, although the rows gave them something to score. */
export class FailureWatch {
  private readonly working = new Set<string>();
  private readonly failures = new Map<string, string>();

  see({ scores }: Rewarded): void {
    for (const [name, { value, lacksGold, skipped, reason = 'it returned no value' }] of Object.entries(scores)) {
      if (value !== null) this.working.add(name);
      else if (!this.failures.has(name) && !lacksGold && !skipped) this.failures.set(name, reason);
    }
  }

  refuseBroken(): void {
    for (const [name, reason] of this.failures) {
      if (!this.working.has(name)) throw new UserError(`the reward "${name}" failed on every row: ${reason}`);
    }
  }
}
