import { isAbsolute } from 'node:path';
import type { DetailedScore } from '../parts/scores.js';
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

export interface MeanScore {
  mean: number;
  interval: Interval;
  /** The share of the samples that got no score, which the mean leaves out. */
  missing: number;
}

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
  /** Counts only a declared final answer. NaN where nothing checks answers, as is all else that needs a verdict. */
  accuracy: number;
  interval: Interval;
  /** Falls back to the last expression of a completion. */
  lenient_accuracy: number;
  lenient_interval: Interval;
  /** On a recipe's held-out data: the mean of the weighted sum of its own rewards. */
  reward?: number;
  reward_interval?: Interval;
  reward_missing?: number;
  /** The same for each of those rewards, by name and unweighted. */
  rewards?: Record<string, MeanScore>;
  /** Two results have the same rewards only if these are equal. */
  rewards_sha256?: string;
  /** Where `reward` is the headline. */
  metric?: 'reward';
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
  /** Its limit took the first rows, to match a result of version 0.2.0. */
  first_rows?: true;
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
  /** Once a recipe's rewards have scored it: their weighted sum, which is null if it is missing, and each one's score. */
  reward?: number | null;
  scores?: Record<string, DetailedScore>;
}

export interface Evaluation {
  id: number;
  weightsSha256: string;
  settings: EvalSettings;
  summary: EvalSummary;
}

export interface NewEvaluation {
  /** A hash of all that decides its completions. */
  key: string;
  /** A hash of the rewards that score them, if any do. */
  rewards?: string;
  bench: string;
  weightsSha256: string;
  settings: EvalSettings;
  device: string;
}

const HIGHEST_ID = `max(ifnull((SELECT max(id) FROM evaluations), 0),
  ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'evaluations'), 0))`;
const COMPLETION = `problem, sample, problem_id, correct, lenient_correct, finish, length, extracted, reason, text, turns,
  checks, tokens`;

/** What an evaluation was opened with, less its rewards. */
export function reopening(store: Store, id: number, bench: string): NewEvaluation {
  const row = store
    .sql<Record<'key' | 'weightsSha256' | 'settings' | 'device', string>>(
      'SELECT key, weights_sha256 AS weightsSha256, settings, device FROM evaluations WHERE id = ?',
    )
    .get(id)!;
  return { ...row, bench, key: row.key.split(/[+ ]/, 1)[0]!, settings: JSON.parse(row.settings) as EvalSettings };
}

/** The evaluations whose completions have this key, whatever their rewards. */
export const withCompletions = (store: Store, key: string): { id: number; bench: string }[] =>
  store
    .sql<{ id: number; bench: string }>("SELECT id, bench FROM evaluations WHERE key >= @key AND key < @key || ','")
    .all({ key });

/** The id of the evaluation with this key, which may be new, partial or complete. Other rewards need no new completions. */
export function openEvaluation(store: Store, evaluation: NewEvaluation): number {
  const { bench, weightsSha256, settings, device, rewards } = evaluation;
  // A file's path is not hashed, so that `settle` can change it.
  const key = evaluation.key + (rewards ? `+${rewards}` : '') + (isAbsolute(bench) ? ` ${bench}` : '');
  settle(store);
  store
    .sql(
      `INSERT OR IGNORE INTO evaluations (id, key, bench, weights_sha256, settings, device) VALUES (${HIGHEST_ID} + 1, ?, ?, ?, ?, ?)`,
    )
    .run(key, bench, weightsSha256, JSON.stringify(settings), device);
  const id = store.sql<number>('SELECT id FROM evaluations WHERE key = ?').pluck().get(key)!;
  const copy = store.sql(`INSERT OR IGNORE INTO eval_samples (evaluation_id, ${COMPLETION})
    SELECT ?, ${COMPLETION} FROM eval_samples WHERE evaluation_id = ?`);
  for (const other of withCompletions(store, evaluation.key))
    if (other.id !== id && other.bench === bench) copy.run(id, other.id);
  return id;
}

/** Call it before removing any: an id that was shown must never come to mean another evaluation. */
export function retireEvaluationIds(store: Store): void {
  const highest = store.sql<number>(`SELECT ${HIGHEST_ID}`).pluck().get();
  store.sql("DELETE FROM sqlite_sequence WHERE name = 'evaluations'").run();
  store.sql("INSERT INTO sqlite_sequence VALUES ('evaluations', ?)").run(highest);
}

export type NewSample = EvalSample & { tokens?: readonly number[] };

/** Two processes may fill one evaluation at once; they draw the same samples, so the first of each stands. */
export function recordSamples(store: Store, evaluation: number, samples: readonly NewSample[]): void {
  const insert =
    store.sql(`INSERT OR IGNORE INTO eval_samples (evaluation_id, ${COMPLETION}) VALUES (?, @problem, @sample,
    @problemId, @correct, @lenientCorrect, @finish, @length, @extracted, @reason, @text, @turns, @checks, @tokens)`);
  store.transaction(() => {
    for (const { checks, tokens, turns = null, ...sample } of samples) {
      const blob = tokens ? Buffer.from(Int32Array.from(tokens).buffer) : null;
      insert.run(evaluation, { ...sample, turns, checks: checks ? JSON.stringify(checks) : null, tokens: blob });
    }
  });
}

const ONE_SAMPLE = 'evaluation_id = ? AND problem = ? AND sample = ?';

export function recordScores(store: Store, evaluation: number, samples: readonly EvalSample[]): void {
  const update = store.sql(`UPDATE eval_samples SET reward = ?, scores = ? WHERE ${ONE_SAMPLE}`);
  store.transaction(() => {
    for (const { reward, scores, problem, sample } of samples)
      update.run(reward, JSON.stringify(scores), evaluation, problem, sample);
  });
}

/** Undefined for a server's completion, and for one of version 0.2.0. */
export function readTokens(store: Store, evaluation: number, { problem, sample }: EvalSample): number[] | undefined {
  const query = store.sql<Buffer | null>(`SELECT tokens FROM eval_samples WHERE ${ONE_SAMPLE}`);
  const blob = query.pluck().get(evaluation, problem, sample);
  return blob ? [...new Int32Array(Uint8Array.from(blob).buffer)] : undefined;
}

/** By problem, then by sample. */
export function readSamples(store: Store, evaluation: number): EvalSample[] {
  return store
    .sql<Omit<EvalSample, 'checks' | 'scores'> & Record<'checks' | 'scores', string | null>>(
      `SELECT problem, sample, problem_id AS problemId, correct, lenient_correct AS lenientCorrect, finish, length, extracted,
       reason, text, turns, checks, reward, scores FROM eval_samples WHERE evaluation_id = ? ORDER BY problem, sample`,
    )
    .all(evaluation)
    .map(({ checks, reward, scores, ...row }) => ({
      ...row,
      ...(checks && { checks: JSON.parse(checks) as EvalSample['checks'] }),
      ...(scores && { reward, scores: JSON.parse(scores) as EvalSample['scores'] }),
    }));
}

export function completeEvaluation(store: Store, evaluation: number, summary: EvalSummary): void {
  store.sql('UPDATE evaluations SET summary = ? WHERE id = ?').run(JSON.stringify(summary), evaluation);
}

/** One that is the run's own never becomes a trial. */
export function attachEvaluation(store: Store, run: Run, step: number, evaluation: number, trial = false): void {
  const pair = { run: run.id, evaluation };
  const both = 'run_id = @run AND evaluation_id = @evaluation';
  const mark = `INSERT OR IGNORE INTO trials SELECT @run, @evaluation WHERE NOT EXISTS (SELECT 1 FROM run_evaluations WHERE ${both})`;
  store.transaction(() => {
    store.sql(trial ? mark : `DELETE FROM trials WHERE ${both}`).run(pair);
    store.sql('INSERT OR REPLACE INTO run_evaluations VALUES (?, ?, ?)').run(run.id, step, evaluation);
  });
}

export type EvaluationRow = Omit<Evaluation, 'settings' | 'summary'> & Record<'settings' | 'summary', string>;

export const parseEvaluation = ({ id, weightsSha256, settings, summary }: EvaluationRow): Evaluation => ({
  id,
  weightsSha256,
  settings: JSON.parse(settings) as EvalSettings,
  // JSON writes NaN as null.
  summary: JSON.parse(summary, (_, value: unknown) => value ?? NaN) as EvalSummary,
});

/** The recipe's `eval.metric` is no part of a stored result, which runs with either may share. */
export const withMetric = (summary: EvalSummary, metric: Run['recipe']['eval']['metric']): EvalSummary =>
  metric === 'reward' && summary.reward !== undefined ? { ...summary, metric } : summary;

export interface RunEvaluation extends Evaluation {
  step: number;
  storedAs: string;
  /** It was asked for later, on another bench, with other settings or by other rewards than the run's own. */
  trial?: true;
}

/** Only a run's own evaluations make its curves and its headline, and decide what a comparison covers. */
export const isOwn = (evaluation: object): boolean => !('trial' in evaluation && evaluation.trial);

/** In step order; within a step, the most recently asked for comes last. One of nothing but training problems is no result. */
export function readEvaluations(store: Store, run: Run, orTraining = false): RunEvaluation[] {
  return store
    .sql<EvaluationRow & { step: number; trial: number }>(
      `SELECT id, step, weights_sha256 AS weightsSha256, settings, summary,
       EXISTS (SELECT 1 FROM trials WHERE run_id = @run AND evaluation_id = id) AS trial FROM run_evaluations
       JOIN evaluations ON id = evaluation_id WHERE run_id = @run ORDER BY step, run_evaluations.rowid`,
    )
    .all({ run: run.id })
    .map((row): RunEvaluation => {
      const { summary, ...rest } = parseEvaluation(row);
      const bench = mapPaths(summary.bench, run.relocate);
      return {
        ...rest,
        step: row.step,
        summary: withMetric({ ...summary, bench }, run.recipe.eval.metric),
        storedAs: summary.bench,
        ...(row.trial === 1 && { trial: true }),
      };
    })
    .filter(({ summary }) => orTraining || summary.problems !== 0);
}
