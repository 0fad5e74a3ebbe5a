// `rlr score`: tries rewards on a file of completions, or on a stored run's rollouts.
import { existsSync, statSync } from 'node:fs';
import type { Dialect } from '../data/read/dialect.js';
import type { EngineOptions } from '../eval/engine.js';
import type { Memo } from '../parts/scores.js';
import { withMemo } from '../store/memo.js';
import { findRun, listRuns } from '../store/runs.js';
import { withStore } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { suggest, suggestPath } from '../util/suggest.js';
import { readCompletions } from './completions.js';
import { rescore } from './rescore.js';
import type { RunScores } from './rescore.js';
import { requestedRewards, withRewards } from './rewards.js';
import type { RewardRequest, Rewards } from './rewards.js';
import { FailureWatch, summarise, toRow } from './tally.js';
import type { ScoreRow, ScoreSummary } from './tally.js';

export interface ScoreOptions extends RewardRequest, EngineOptions, Dialect {
  /** A file of completions, or the name of a run. */
  subject: string;
}

export interface FileScores {
  file: string;
  /** In file order. `line` is null where rows have no lines, as in Parquet. */
  rows: (ScoreRow & { line: number | null; group: number; answer: string | null })[];
  summary: ScoreSummary;
}

export type ScoreResult = FileScores | RunScores;

async function scoreFile(
  file: string,
  rewards: Rewards | undefined,
  memo: Memo,
  supervision: EngineOptions & Supervision & Dialect,
): Promise<FileScores> {
  if (!rewards) throw new UserError('say what to score with: --reward <type>, such as math, or --recipe <recipe>.');
  const read = await readCompletions(file, supervision, rewards.dataset, supervision);
  const completions = read.map(({ problem, text, group, sample, finish }) => ({
    problem,
    text,
    group,
    sample,
    finish,
  }));
  const scored = await withRewards(rewards, supervision, (set, context) =>
    set.score(completions, { ...context, memo }),
  );
  const watch = new FailureWatch();
  const rows = read.map(({ line = null, group, problem, text }, index) => {
    watch.see(scored[index]!);
    return { line, group, answer: problem.answer, ...toRow(scored[index]!, text) };
  });
  watch.refuseBroken();
  return { file, rows, summary: summarise(rows) };
}

export async function score(options: ScoreOptions): Promise<ScoreResult> {
  const { subject } = options;
  const supervision = { ...options, ...supervise(options) };
  const rewards = await requestedRewards(options);
  if (subject.includes('://') || (existsSync(subject) && !statSync(subject).isDirectory()))
    return withMemo(options, (memo) => scoreFile(subject, rewards, memo, supervision));
  return withStore(options, 'read', (store) => {
    const run = findRun(store, subject);
    if (run) return rescore(store, run, rewards, supervision);
    const runs = listRuns(store).map(({ name }) => name);
    const hint = subject.includes('.') ? suggestPath(subject) : suggest(subject, runs);
    throw new UserError(`"${subject}" is neither a file nor a run in ${store.folder}.${hint}`);
  });
}
