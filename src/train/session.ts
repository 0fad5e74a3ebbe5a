import type { EvalSummary } from '../store/evaluations.js';
import type { StepRecord } from '../store/steps.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import type { Supervision } from '../util/reporter.js';

export interface StepEvent extends StepRecord {
  run: string;
  stage: string;
  total_steps: number;
  /** The evaluations of this step, if it had any. */
  evals: EvalSummary[];
  /** Saves the run and ends it as `interrupted`, so that it can be resumed. The last step is not undone. */
  stop(): void;
}

export interface Watching extends Supervision {
  /** Training waits for it. If it throws, the step is saved and the run fails with that error. */
  onStep?: (event: StepEvent) => unknown;
}

export interface Session extends Watching {
  store: Store;
  run: Run;
  /** The folders of the earlier stages that have finished, by name. */
  finished: ReadonlyMap<string, string>;
  /** The folder of this stage's checkpoints. */
  checkpoints: string;
}
