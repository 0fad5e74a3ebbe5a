import { isAbsolute } from 'node:path';
import { mapPaths } from './places.js';
import type { Run } from './runs.js';
import { settle } from './settle.js';
import type { Store } from './store.js';

/** Two evaluations can be compared only if these are equal. */
export interface EvalSettings {
  /** A hash of the problems, in order. */
  problems_sha256: string;
  problems: number;
  template: string;
  checker: string;
  /** Absent where numbers must be exact. */
  tolerance?: number;
  temperature: number;
  max_tokens: number;
  samples: number;
  /** The user's stop strings, sorted. Empty where the bench's own were turned off. */
  stop?: string[];
}

export type Interval = [low: number, high: number];

export interface CheckAccuracy {
  /** In one sample of each problem. */
  count: number;
  accuracy: number;
  lenient_accuracy: number;
}

/** Shares are fractions of all samples: accuracy, wrong, unextractable, truncated and too_long add up to 1. */
export interface EvalSummary {
  bench: string;
  /** The different problems that the model was not trained on, which all figures are of. With none, those are NaN. */
  problems: number;
  /** Rows that repeat another. A problem's score is the mean over its rows. */
  copies?: number;
  /** The problems that it was trained on, if there are any. */
  seen?: { problems: number; accuracy: number; interval: Interval };
  samples: number;
  /** Counts only a declared final answer. */
  accuracy: number;
  interval: Interval;
  /** Falls back to the last expression of a completion. */
  lenient_accuracy: number;
  lenient_interval: Interval;
  /** On a recipe's held-out data: the mean of its own rewards, as it mixes them. */
  reward?: number;
  reward_interval?: Interval;
  /** The same for each of those rewards, by name and unweighted. */
  rewards?: Record<string, { mean: number; interval: Interval }>;
  /** Under the checker `qa`, whose accuracy is exact match: the mean F1 of the answers' words. */
  f1?: number;
  /** Over all of a checker's named checks, and by name: the fields of `json`, or the instructions of `constraints`. */
  checks?: CheckAccuracy & { by_name: Record<string, CheckAccuracy> };
  /** Under the checker `constraints`: the official figures, by lm-eval's names. */
  ifeval?: Record<`${'prompt' | 'inst'}_level_${'strict' | 'loose'}_acc`, number>;
  wrong: number;
  unextractable: number;
  truncated: number;
  too_long: number;
  /** By k, for powers of two and for `samples`. */
  pass_at_k: Record<string, number>;
  majority: number;
  /** The mean completion, in tokens. */
  length: number;
  /** For a judge of pairs: the share of its verdicts that pick the same completion, or a tie, in both orders. */
  swap_consistency?: number;
  /** The version that asked and graded. 0.2.0 wrote none. */
  rlr?: string;
  /** No limit left a problem of the bench out. */
  whole_bench?: true;
  /** On a bench with stop strings of its own: those that this model got. */
  bench_stop?: string[];
  /** Of episodes: a hash of the user's files that the environment and the tools were made of. */
  files_sha256?: string;
  /** By column, then by its value. */
  breakdown: Record<string, Record<string, { problems: number; accuracy: number }>>;
}

export interface EvalSample {
  problem: number;
  sample: number;
  problemId: string;
  correct: 0 | 1;
  lenientCorrect: 0 | 1;
  finish: 'stop' | 'length' | 'too-long';
  length: number;
  extracted: string | null;
  reason: string;
  text: string;
  /** Of an episode, as JSON. */
  turns?: string | null;
  checks?: { name: string; passed: boolean; lenient: boolean }[];
}

export interface Evaluation {
  id: number;
  weightsSha256: string;
  settings: EvalSettings;
  summary: EvalSummary;
}

export interface NewEvaluation {
  key: string;
  bench: string;
  weightsSha256: string;
  settings: EvalSettings;
  device: string;
}

/** The id of the evaluation with this key, which may be new, partial or complete. */
export function openEvaluation(store: Store, evaluation: NewEvaluation): number {
  const { bench, weightsSha256, settings, device } = evaluation;
  // A file's path is not hashed, so that `settle` can change it.
  const key = isAbsolute(bench) ? `${evaluation.key} ${bench}` : evaluation.key;
  settle(store);
  store
    .sql('INSERT OR IGNORE INTO evaluations (key, bench, weights_sha256, settings, device) VALUES (?, ?, ?, ?, ?)')
    .run(key, bench, weightsSha256, JSON.stringify(settings), device);
  return store.sql<number>('SELECT id FROM evaluations WHERE key = ?').pluck().get(key)!;
}

/** Two processes may fill one evaluation at once; they draw the same samples, so the first of each stands. */
export function recordSamples(store: Store, evaluation: number, samples: readonly EvalSample[]): void {
  const insert = store.sql(`INSERT OR IGNORE INTO eval_samples VALUES (?, @problem, @sample, @problemId, @correct,
    @lenientCorrect, @finish, @length, @extracted, @reason, @text, @turns, @checks, NULL, NULL, NULL)`);
  store.transaction(() => {
    for (const { checks, ...sample } of samples)
      insert.run(evaluation, { turns: null, ...sample, checks: checks ? JSON.stringify(checks) : null });
  });
}

/** By problem, then by sample. */
export function readSamples(store: Store, evaluation: number): EvalSample[] {
  return store
    .sql<Omit<EvalSample, 'checks'> & { checks: string | null }>(
      `SELECT problem, sample, problem_id AS problemId, correct, lenient_correct AS lenientCorrect, finish,
      length, extracted, reason, text, turns, checks FROM eval_samples WHERE evaluation_id = ? ORDER BY problem, sample`,
    )
    .all(evaluation)
    .map(({ checks, ...row }) => ({ ...row, ...(checks && { checks: JSON.parse(checks) as EvalSample['checks'] }) }));
}

export function completeEvaluation(store: Store, evaluation: number, summary: EvalSummary): void {
  store.sql('UPDATE evaluations SET summary = ? WHERE id = ?').run(JSON.stringify(summary), evaluation);
}

export function attachEvaluation(store: Store, run: Run, step: number, evaluation: number): void {
  store.sql('INSERT OR REPLACE INTO run_evaluations VALUES (?, ?, ?)').run(run.id, step, evaluation);
}

/** In step order; within a step, the most recently asked for comes last. One of nothing but training problems is no result. */
export function readEvaluations(
  store: Store,
  run: Run,
  orTraining = false,
): (Evaluation & { step: number; storedAs: string })[] {
  return store
    .sql<{ id: number; step: number; weightsSha256: string; settings: string; summary: string }>(
      `SELECT id, step, weights_sha256 AS weightsSha256, settings, summary FROM run_evaluations
       JOIN evaluations ON id = evaluation_id WHERE run_id = ? ORDER BY step, run_evaluations.rowid`,
    )
    .all(run.id)
    .map((row) => {
      const [settings, summary] = [JSON.parse(row.settings) as EvalSettings, JSON.parse(row.summary) as EvalSummary];
      const bench = mapPaths(summary.bench, run.relocate);
      return { ...row, settings, summary: { ...summary, bench }, storedAs: summary.bench };
    })
    .filter(({ summary }) => orTraining || summary.problems !== 0);
}
