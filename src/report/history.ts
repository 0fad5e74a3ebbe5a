// What a run has done so far, in every stage. Read again, it costs only what is new.
import { currentSummary } from '../eval/results.js';
import { stagesOf } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import { readEvaluations } from '../store/evaluations.js';
import { findRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { readSteps, trainerOf } from '../store/steps.js';
import type { StepRecord } from '../store/steps.js';
import type { Store } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';

export type Evaluated = RunSummary['evals'][number];

export interface StageHistory {
  stage: Stage;
  /** Runs that share a cached stage share this very list. */
  steps: StepRecord[];
  /** Whose steps they are, if the stage came from the cache. */
  trainedBy?: string;
}

export interface History extends RunSummary {
  recipe: Run['recipe'];
  stages: StageHistory[];
}

export class Histories {
  private readonly steps = new Map<string, StepRecord[]>();
  private readonly runs = new Map<number, { stamp: string; summary: RunSummary; history: History }>();

  private stepsOf(store: Store, run: Run, stage: string): StepRecord[] {
    const key = `${run.id} ${stage}`;
    const known = this.steps.get(key) ?? [];
    const last = known.at(-1);
    const fresh = readSteps(store, run, stage, last?.step);
    // A resume replaces the steps since its checkpoint, and a step's time tells the new from the old.
    if (last && fresh[0]?.seconds !== last.seconds) this.steps.set(key, readSteps(store, run, stage));
    else if (!this.steps.has(key) || fresh.length > (last ? 1 : 0))
      this.steps.set(key, known.slice(0, -1).concat(fresh));
    return this.steps.get(key)!;
  }

  private stageOf(store: Store, run: Run, stage: Stage): StageHistory {
    const steps = this.stepsOf(store, run, stage.name);
    const trainer = steps.length === 0 ? trainerOf(store, run, stage.name) : undefined;
    const other = trainer && findRun(store, trainer.run);
    return other
      ? { stage, steps: this.stepsOf(store, other, trainer.stage), trainedBy: other.name }
      : { stage, steps };
  }

  /** The same object as last time, if nothing has changed. */
  async read(store: Store, run: Run): Promise<History> {
    const stamp = JSON.stringify([run.status, run.error, run.weightsSha256, run.recipe, readEvaluations(store, run)]);
    const before = this.runs.get(run.id);
    const summary = before?.stamp === stamp ? before.summary : await currentSummary(store, run, []);
    const stages = stagesOf(run.recipe).map((stage) => this.stageOf(store, run, stage));
    if (summary === before?.summary && stages.every(({ steps }, at) => steps === before.history.stages[at]!.steps))
      return before.history;
    const history = { ...summary, recipe: run.recipe, steps: stages.at(-1)!.steps, stages };
    this.runs.set(run.id, { stamp, summary, history });
    return history;
  }
}

/** The stage under way, or the one in which the run ended. */
export function currentStage({ stages }: History): StageHistory {
  const begun = stages.findLastIndex(({ steps }) => steps.length > 0);
  const isDone = begun >= 0 && stages[begun]!.steps.at(-1)!.step >= stages[begun]!.stage.train.steps;
  return stages[begun < 0 ? 0 : begun + Number(isDone)] ?? stages.at(-1)!;
}
