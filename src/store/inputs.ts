import type { Limits } from '../inference/limits.js';

/** What a stage was given, besides its recipe. A resume checks the hashes and reuses the limits. */
export interface StageInputs {
  data: string;
  model: string;
  /** The user's code by path, and the models that parts name, by that name. */
  code: Record<string, string>;
  device: string;
  limits: Limits;
  /** By model: the limits that were lowered when the GPU ran out of memory. */
  shrunk?: Record<string, Partial<Limits>>;
  /** A hash of each validation bench with its settings. The best checkpoint is chosen on these. */
  validation?: string[];
  /** Of an earlier stage that has finished: its folder in the cache's `stages`. */
  cached?: string;
  /** The lengths that the stage had before, if it was extended. */
  extendedFrom?: number[];
}
