import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import type { Supervision } from '../util/reporter.js';

export interface Session extends Supervision {
  store: Store;
  run: Run;
  /** The folders of the earlier stages that have finished, by name. */
  finished: ReadonlyMap<string, string>;
  /** The folder of this stage's checkpoints. */
  checkpoints: string;
}
