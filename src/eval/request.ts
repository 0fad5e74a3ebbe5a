// What `evaluate` takes and gives.
import type { EvalSettings, EvalSummary } from '../store/evaluations.js';
import type { BenchOverrides } from './benches.js';
import type { EngineOptions } from './engine.js';

export interface ServedOptions {
  /** The base of an OpenAI-compatible API. */
  server?: string;
  /** The environment variable that holds its key. */
  keyEnv?: string;
  /** Nothing tells when a server's weights change, so stored completions are reused only under a label that is given here. */
  revision?: string;
  workers?: number;
  /** More fields for each request, as a map or as JSON. */
  body?: string | Record<string, unknown>;
}

export interface EvaluateOptions extends EngineOptions, BenchOverrides, ServedOptions {
  /** Any name of a model; by default, the latest run that has a checkpoint. Or the `server`'s model. */
  subject?: string;
  /** Built-in names or files. By default a run's own benches, with the settings of its recipe. */
  bench?: readonly string[];
  /** The recipe whose data, benches, environment, tools and rewards the model gets, and by default whose model it is. */
  recipe?: string;
}

export interface EvaluateResult {
  run: string | null;
  step: number | null;
  /** The folder or Hugging Face id that was evaluated. */
  model: string;
  /** Whether the model was made from a shape, and so has never seen language. */
  from_scratch: boolean;
  /** Empty for a model behind a server. */
  weights_sha256: string;
  /** For a model behind a server: its address, and the label that the results are stored under. */
  server?: { url: string; revision: string };
  /** `id` is the row of the store's table `evaluations`. A `trial` is not one of the run's own. */
  results: (EvalSummary & { id: number; settings: EvalSettings; trial?: true })[];
}
