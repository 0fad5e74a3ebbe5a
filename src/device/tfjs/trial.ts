// Tries the binding in a process of its own, since a libtensorflow that does not suit the machine can crash or hang.
import { runTrial } from '../trial.js';
import { environmentFor } from './installation.js';
import type { Installation } from './installation.js';

export interface Trial {
  /** Absent if it did not load. */
  version?: string;
  gpu: boolean;
  /** Why it did not load, or did not compute. */
  error?: string;
  /** What TensorFlow logged about CUDA. */
  log: string[];
}

export function tryTensorflow(installation: Installation): Trial {
  const env = { ...environmentFor(installation), TF_CPP_MIN_LOG_LEVEL: '0' };
  const worker = new URL('./trial-worker.js', import.meta.url);
  const { found, stderr, ending } = runTrial<Trial>(worker, [installation.binding], env);
  const complaints = stderr.split('\n').filter((line) => /could not|cannot|failed|dlerror/i.test(line));
  const log = [...new Set(complaints.map((line) => line.replace(/^.*?\] /, '')))].slice(0, 8);
  return { gpu: false, ...found, ...(ending && { error: `a trial of it ${ending}` }), log };
}
