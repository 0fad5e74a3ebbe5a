// How many steps a stage has: `train.steps`, or fewer where `train.token_budget` runs out first.
import type { Stage } from '../recipe/schema.js';
import type { StepRecord } from '../store/steps.js';

export const tokenBudgetOf = (stage: Stage): number | undefined =>
  stage.type === 'rl' ? stage.train.token_budget : undefined;

export class StageLength {
  /** The steps that the stage is expected to have. Schedules read it, and the stage ends on reaching it. */
  total: number;
  private done = 0;
  private spent = 0;

  /** `taken` are the steps done so far. */
  constructor(
    private readonly stage: Stage,
    taken: readonly StepRecord[],
  ) {
    this.total = stage.train.steps;
    const budget = tokenBudgetOf(stage);
    if (stage.type === 'rl' && budget !== undefined) {
      // Until a step has been measured, every completion is taken to be as long as it may be.
      const { prompts, group, max_tokens: maxTokens } = stage.rollout;
      this.total = Math.min(this.total, Math.ceil(budget / (prompts * group * maxTokens)));
    }
    for (const record of taken) this.add(record);
  }

  /** At the mean rate so far, so that the share of steps done is the share of the budget spent. */
  add({ metrics }: StepRecord): void {
    const budget = tokenBudgetOf(this.stage);
    if (budget === undefined) return;
    this.spent += metrics.generated_tokens ?? 0;
    const done = ++this.done;
    const affordable = Math.round((done * budget) / this.spent);
    // Rounding must not turn that share back, or a schedule would enter a phase twice.
    const furthest = Math.floor((this.total * done) / (done - 1));
    this.total = Math.max(done, Math.min(this.stage.train.steps, affordable, furthest));
  }
}
