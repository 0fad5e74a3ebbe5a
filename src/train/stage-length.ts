// How many steps a stage has: `train.steps` or its epochs' worth, or fewer where `train.token_budget` runs out first.
import type { ProblemList } from '../data/types.js';
import { placeAt } from '../recipe/origins.js';
import type { Stage } from '../recipe/schema.js';
import type { StepRecord } from '../store/steps.js';
import { UserError } from '../util/errors.js';
import { sum } from '../util/numbers.js';

export const problemsPerStep = (stage: Stage): number =>
  stage.type === 'rl' ? stage.rollout.prompts : stage.train.batch;

/** The usable problems that can be drawn. */
export const epochSize = ({ parts, length }: ProblemList): number =>
  parts ? sum(parts.map((part) => (part.weight > 0 ? part.length : 0))) : length;

/** Fills in `train.steps` from `train.epochs`. A resolved recipe has both, so they may stand together if they agree. */
export function countSteps(stage: Stage, problems: ProblemList): void {
  const { epochs, steps: given } = stage.train as Partial<Stage['train']>;
  if (epochs === undefined) return;
  const place = placeAt(stage, ['train', 'epochs']);
  // A run keeps its length, even if it is forced on over other data.
  if (given !== undefined && (place?.stored ?? placeAt(stage, ['train', 'steps'])?.stored)) return;
  const batchKey = stage.type === 'rl' ? 'rollout.prompts' : 'train.batch';
  if (stage.controllers.some(({ sets }) => sets.includes(batchKey)))
    throw new UserError(`train.epochs cannot be counted while ${batchKey} changes. Give train.steps instead.`, place);
  const [size, batch] = [epochSize(problems), problemsPerStep(stage)];
  // Batches run on across the end of an epoch. The rounding keeps 0.07 x 100 from being more than 7.
  const steps = Math.max(1, Math.ceil(Number(((epochs * size) / batch).toPrecision(12))));
  if (!Number.isSafeInteger(steps)) throw new UserError(`${epochs} epochs are too many steps to count.`, place);
  if (given !== undefined && given !== steps && size > 0)
    throw new UserError(
      `train.steps is ${given}, but train.epochs comes to ${steps} steps (${epochs} x ${size} problems, ${batch} a step). Give only one of them.`,
      place,
    );
  stage.train.steps = steps;
}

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
