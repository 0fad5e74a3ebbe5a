import type { Problem } from '../data/types.js';
import type { Prompt, ScoredRollout } from '../parts/seams.js';
import { ownValues } from '../parts/shared/batch/response-mask.js';
import { groupBy } from '../util/collections.js';
import { mean } from '../util/numbers.js';
import { recordTrained } from './problems.js';
import type { StoredProblem } from './rollouts.js';
import type { Run } from './runs.js';
import { STEP_TABLES } from './schema.js';
import type { Store } from './store.js';

export interface StepRecord {
  step: number;
  seconds: number;
  metrics: Record<string, number>;
}

/** An RL step's batch. A replay may be of a group that has no prompt. */
export interface Experience {
  prompts: readonly Prompt[];
  rollouts: readonly ScoredRollout[];
}

const toBlob = (values: Int32Array | Float32Array | Uint8Array): Buffer =>
  Buffer.from(values.buffer, values.byteOffset, values.byteLength);

function rolloutColumns(rollout: ScoredRollout): unknown[] {
  const { group, sample, parent, finish, tokens, correct, scores, text, written, turns } = rollout;
  // With no weight or no token of its own, it changed only the baselines and divisors.
  const trained = rollout.trained && rollout.weight !== 0 && (written?.includes(1) ?? true);
  const advantages = rollout.trained ? rollout.advantages : undefined;
  const rewards: Record<string, number | null> = {};
  let details: Record<string, object> | undefined;
  for (const [name, { value, ...rest }] of Object.entries(scores)) {
    rewards[name] = value;
    if (Object.keys(rest).length > 0) (details ??= {})[name] = rest;
  }
  const varies = advantages?.some((advantage) => advantage !== advantages[0]);
  return [
    ...[group, sample, parent ?? null, finish, tokens.length, correct === null ? null : Number(correct)],
    ...[rollout.earned, advantages ? mean(ownValues([...advantages], rollout)) : null],
    ...[JSON.stringify(rewards), details ? JSON.stringify(details) : null, text],
    ...[toBlob(new Int32Array(tokens)), written ? toBlob(written) : null, varies ? toBlob(advantages!) : null],
    ...[turns ? JSON.stringify(turns) : null, rollout.origin, Number(trained), Number(rollout.measured)],
  ];
}

function storedProblem(problem: Problem, group: readonly ScoredRollout[] = []): StoredProblem {
  const byPrompt = groupBy(
    group.filter((rollout) => rollout.problem.prompt !== problem.prompt),
    (rollout) => JSON.stringify(rollout.problem.prompt),
  );
  const others = [...byPrompt.values()].map((own) => ({
    prompt: own[0]!.problem.prompt,
    samples: own.map(({ sample }) => sample),
  }));
  return others.length > 0 ? { ...problem, other_prompts: others } : problem;
}

/** A step and its rollouts are stored together or not at all. `picked` are the problems of a step that has no prompts. */
export function recordStep(
  store: Store,
  run: Run,
  stage: string,
  record: StepRecord,
  experience?: Experience,
  picked?: readonly Problem[],
): void {
  const key = [run.id, stage, record.step];
  const groups = groupBy(experience?.rollouts ?? [], ({ group }) => group);
  store.transaction(() => {
    store.sql('INSERT INTO steps VALUES (?, ?, ?, ?, ?)').run(...key, record.seconds, JSON.stringify(record.metrics));
    const trained = picked ?? experience?.prompts.map(({ problem }) => problem) ?? [];
    if (stage === run.recipe.name) recordTrained(store, run, record.step, trained);
    const asked = groupBy([...(experience?.prompts ?? []), ...(experience?.rollouts ?? [])], ({ group }) => group);
    for (const { group, problem, context } of [...asked.values()].map(([first]) => first!)) {
      store
        .sql('INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?, ?)')
        .run(
          ...key,
          group,
          problem.id,
          JSON.stringify(storedProblem(problem, groups.get(group))),
          toBlob(new Int32Array(context)),
        );
    }
    const insert = store.sql(`INSERT INTO rollouts VALUES (?${', ?'.repeat(20)})`);
    for (const rollout of experience?.rollouts ?? []) insert.run(...key, ...rolloutColumns(rollout));
  });
}

/** Forgets what a stage did after its checkpoint, which it is about to do again. */
export function dropStepsAfter(store: Store, run: Run, stage: string, step: number): void {
  store.transaction(() => {
    for (const table of STEP_TABLES) {
      store.sql(`DELETE FROM ${table} WHERE run_id = ? AND stage = ? AND step > ?`).run(run.id, stage, step);
    }
    if (stage === run.recipe.name)
      store.sql('DELETE FROM run_evaluations WHERE run_id = ? AND step > ?').run(run.id, step);
  });
}

/** Those of the last stage, unless another is named. */
export function readSteps(store: Store, run: Run, stage = run.recipe.name, from = 0): StepRecord[] {
  return store
    .sql<{ step: number; seconds: number; metrics: string }>(
      'SELECT step, seconds, metrics FROM steps WHERE run_id = ? AND stage = ? AND step >= ? ORDER BY step',
    )
    .all(run.id, stage, from)
    .map(({ step, seconds, metrics }) => ({ step, seconds, metrics: JSON.parse(metrics) as StepRecord['metrics'] }));
}

export function lastStep(store: Store, run: Run, stage = run.recipe.name): number {
  return (
    store.sql<number | null>('SELECT max(step) FROM steps WHERE run_id = ? AND stage = ?').pluck().get(run.id, stage) ??
    0
  );
}

/** Where the steps of a stage are that a run took from the cache, if a run of this store trained it. */
export function trainerOf(store: Store, run: Run, stage: string): { run: string; stage: string } | undefined {
  const key = run.inputs[stage]?.cached;
  if (key === undefined) return undefined;
  return store
    .sql<{ run: string; stage: string }>(
      `SELECT name AS run, key AS stage FROM runs, json_each(inputs) WHERE value ->> 'cached' = ?
       AND EXISTS (SELECT 1 FROM steps WHERE run_id = runs.id AND stage = key) ORDER BY runs.id`,
    )
    .get(key);
}
