// Rollouts are read a page at a time, so a run of any size fits in memory and the store is free between pages.
import type { Problem } from '../data/types.js';
import type { Finish } from '../model/types.js';
import type { DetailedScore } from '../parts/scores.js';
import type { Origin } from '../parts/seams.js';
import type { Turn } from '../parts/shared/episode/types.js';
import type { Run } from './runs.js';
import type { Store } from './store.js';

export interface RolloutFilter {
  /** By default, the last. */
  stage?: string;
  step?: number;
}

export interface RolloutKey {
  step: number;
  group: number;
  sample: number;
}

/** As the table holds it. */
export interface RolloutRow extends RolloutKey {
  parent: number | null;
  finish: Finish;
  length: number;
  correct: 0 | 1 | null;
  reward: number | null;
  advantage: number | null;
  rewards: string;
  details: string | null;
  text: string;
  tokens: Buffer;
  written: Buffer | null;
  advantages: Buffer | null;
  turns: string | null;
  /** Null in a run of 0.2.0, as is `measured`. */
  origin: Origin | null;
  trained: 0 | 1;
  measured: 0 | 1 | null;
}

export interface StoredRollout extends Omit<
  RolloutRow,
  'correct' | 'rewards' | 'details' | 'tokens' | 'advantages' | 'turns'
> {
  problem: Problem;
  correct: boolean | null;
  /** Each reward, before weighting. */
  scores: Record<string, DetailedScore>;
  tokens: number[];
  /** For each token. Null where they all have `advantage`. */
  advantages: number[] | null;
  turns?: Turn[];
}

/** A group's problem, as the table `prompts` holds it. */
export interface StoredProblem extends Problem {
  /** What some of its rollouts were asked instead of `prompt`. */
  other_prompts?: { prompt: Problem['prompt']; samples: number[] }[];
}

export function askedOf({ other_prompts: others, ...problem }: StoredProblem, sample: number): Problem {
  return { ...problem, prompt: others?.find(({ samples }) => samples.includes(sample))?.prompt ?? problem.prompt };
}

const PAGE_ROWS = 500;
const LAST = Number.MAX_SAFE_INTEGER;

const SELECT = `SELECT step, group_index AS "group", sample, parent, finish, length, correct, reward, advantage, rewards,
  details, text, tokens, written, advantages, turns, origin, trained, measured FROM rollouts WHERE run_id = ? AND stage = ?`;

function* scanRollouts(
  store: Store,
  run: Run,
  { stage = run.recipe.name, step }: RolloutFilter,
): Generator<RolloutRow> {
  const page = store.sql<RolloutRow>(
    `${SELECT} AND (step, group_index, sample) > (?, ?, ?) AND (step, group_index, sample) < (?, 0, 0)
     ORDER BY step, group_index, sample LIMIT ${PAGE_ROWS}`,
  );
  for (let after: RolloutKey | undefined = { step: step ?? 0, group: -1, sample: -1 }; after;) {
    const rows = page.all(run.id, stage, after.step, after.group, after.sample, step === undefined ? LAST : step + 1);
    after = rows[PAGE_ROWS - 1];
    yield* rows;
  }
}

/** Finds a rollout's problem. It remembers the last one, which the rest of a group shares. */
function problemReader(store: Store, run: Run, stage = run.recipe.name): (key: RolloutKey) => Problem {
  const query = store
    .sql<string>('SELECT problem FROM prompts WHERE run_id = ? AND stage = ? AND step = ? AND group_index = ?')
    .pluck();
  let last: { step: number; group: number; problem: StoredProblem } | undefined;
  return ({ step, group, sample }) => {
    if (last?.step !== step || last.group !== group)
      last = { step, group, problem: JSON.parse(query.get(run.id, stage, step, group)!) as StoredProblem };
    return last.problem.other_prompts ? askedOf(last.problem, sample) : last.problem;
  };
}

function decode(
  { correct, rewards, details, tokens, advantages, turns, ...rest }: RolloutRow,
  problem: Problem,
): StoredRollout {
  const values = Object.entries(JSON.parse(rewards) as Record<string, number | null>);
  const extras = JSON.parse(details ?? '{}') as Record<string, Omit<DetailedScore, 'value'>>;
  return {
    ...rest,
    ...(turns !== null && { turns: JSON.parse(turns) as Turn[] }),
    problem,
    correct: correct === null ? null : correct === 1,
    scores: Object.fromEntries(values.map(([name, value]) => [name, { value, ...extras[name] }])),
    tokens: Array.from({ length: tokens.length / 4 }, (_, at) => tokens.readInt32LE(4 * at)),
    advantages: advantages && Array.from({ length: advantages.length / 4 }, (_, at) => advantages.readFloatLE(4 * at)),
  };
}

/** By step, group and sample. The caller may write to the store as it goes. */
export function* readRollouts(store: Store, run: Run, filter: RolloutFilter = {}): Generator<StoredRollout> {
  const problemOf = problemReader(store, run, filter.stage);
  for (const row of scanRollouts(store, run, filter)) yield decode(row, problemOf(row));
}

/** Undefined if a resume has dropped it since its key was read. */
export function findRollout(
  store: Store,
  run: Run,
  key: RolloutKey,
  stage = run.recipe.name,
): StoredRollout | undefined {
  const row = store
    .sql<RolloutRow>(`${SELECT} AND step = ? AND group_index = ? AND sample = ?`)
    .get(run.id, stage, key.step, key.group, key.sample);
  return row && decode(row, problemReader(store, run, stage)(row));
}

export function countRollouts(store: Store, run: Run, { stage = run.recipe.name, step }: RolloutFilter = {}): number {
  return store
    .sql<number>('SELECT count(*) FROM rollouts WHERE run_id = ? AND stage = ? AND step BETWEEN ? AND ?')
    .pluck()
    .get(run.id, stage, step ?? 0, step ?? LAST)!;
}
