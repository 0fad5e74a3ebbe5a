// The search reads only the columns that its condition names, and then fetches the few rollouts that it shows.
import type { Problem } from '../data/types.js';
import type { Tokenizer } from '../model/types.js';
import type { DetailedScore } from '../parts/scores.js';
import { outcomeOrder } from '../parts/shared/mixture/formulas.js';
import type { RlStage } from '../recipe/schema.js';
import { matchRollouts } from '../store/match-rollouts.js';
import type { MatchColumn, MatchRow } from '../store/match-rollouts.js';
import { askedOf, countRollouts, findRollout } from '../store/rollouts.js';
import type { RolloutKey, StoredProblem, StoredRollout } from '../store/rollouts.js';
import type { Run } from '../store/runs.js';
import { lastStep } from '../store/steps.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import type { FormulaValue } from '../util/formula.js';
import { chooseStage } from './choose.js';
import { conversationOf, EPISODE_FIELDS, joinedSpans, turnsIn } from './conversation.js';
import { spansOf, stepsOf, tokenizerFor } from './credit.js';
import type { Sample, SamplesOptions, SamplesResult } from './sample.js';
import { prepareSearch, promptText } from './search.js';
import type { Cursor, Found, Query } from './search.js';

interface Field {
  columns: MatchColumn[];
  read: (row: MatchRow) => FormulaValue;
}

/** Parses a row's JSON once, however many names read it. */
function lastParsed<Value>(): (json: string | null) => Value {
  let text: string | null = null;
  let parsed = {} as Value;
  return (json) => {
    if (json !== text) [text, parsed] = [json, JSON.parse(json ?? '{}') as Value];
    return parsed;
  };
}

function fieldsOf({ rewards }: RlStage): Map<string, Field> {
  const values = lastParsed<Record<string, number | null>>();
  const details = lastParsed<Record<string, DetailedScore>>();
  const problems = lastParsed<StoredProblem>();
  const value = (name: string): Field => ({ columns: ['rewards'], read: (row) => values(row.rewards)[name] ?? null });
  const detail = (name: string, key: 'extracted' | 'reason'): Field => ({
    columns: ['details'],
    read: (row) => details(row.details)[name]?.[key] ?? null,
  });
  const plain = (column: MatchColumn): Field => ({ columns: [column], read: (row) => row[column] });
  const ofProblem = (read: (problem: Problem) => FormulaValue): Field => ({
    columns: ['problem'],
    read: (row) => read(problems(row.problem)),
  });
  const mains = outcomeOrder(rewards);
  /** In a mix, each part may have a main reward of its own. */
  const ofOutcome = (fieldOf: (name: string) => Field): Field => {
    const first = fieldOf(mains[0]!.name);
    if (!mains[0]!.datasets) return first;
    const read = (row: MatchRow): FormulaValue => {
      const main = mains.find(({ datasets }) => datasets?.includes(problems(row.problem).dataset!) ?? true);
      return main ? fieldOf(main.name).read(row) : null;
    };
    return { columns: [...first.columns, 'problem'], read };
  };
  const fields: Record<string, Field> = {
    step: plain('step'),
    group: plain('group'),
    sample: plain('sample'),
    reward: plain('reward'),
    advantage: plain('advantage'),
    correct: plain('correct'),
    origin: plain('origin'),
    trained: plain('trained'),
    measured: plain('measured'),
    tokens: plain('length'),
    length: plain('length'),
    finish: plain('finish'),
    text: plain('text'),
    prompt: {
      columns: ['problem', 'sample'],
      read: (row) => promptText(askedOf(problems(row.problem), row.sample).prompt),
    },
    answer: ofProblem(({ answer }) => answer),
    problem_id: ofProblem(({ id }) => id),
    dataset: ofProblem(({ dataset }) => dataset ?? null),
    outcome: ofOutcome(value),
    extracted: ofOutcome((name) => detail(name, 'extracted')),
    reason: ofOutcome((name) => detail(name, 'reason')),
  };
  for (const [name, read] of Object.entries(EPISODE_FIELDS))
    fields[name] = { columns: ['turns'], read: (row) => read(turnsIn(row.turns)) };
  // These come last, so that a reward's name wins a clash.
  for (const { name } of rewards) {
    fields[name] = value(name);
    for (const key of ['extracted', 'reason'] as const) fields[`${name}.${key}`] = detail(name, key);
  }
  return new Map(Object.entries(fields));
}

function toSample(rollout: StoredRollout, tokenizer: Tokenizer | undefined): Sample {
  const { step, group, sample, problem, text, length, finish, correct, reward, advantage, scores } = rollout;
  const rewards = Object.fromEntries(
    Object.entries(scores).map(([name, { value, extracted, reason }]) => [name, { value, extracted, reason }]),
  );
  const asked = { problem_id: problem.id, prompt: problem.prompt, answer: problem.answer };
  const turns = conversationOf(rollout, tokenizer);
  const spans = turns ? joinedSpans(turns) : spansOf(rollout, tokenizer);
  const credit = { advantage, spans, steps: stepsOf(rollout), ...(turns && { turns }) };
  const { origin, trained, measured } = rollout;
  const role = { origin, trained: trained === 1, measured: measured === null ? null : measured === 1 };
  return { step, group, sample, ...role, ...asked, text, tokens: length, finish, correct, reward, rewards, ...credit };
}

export async function toSamples(store: Store, run: Run, rollouts: readonly StoredRollout[]): Promise<Sample[]> {
  const tokenizer = await tokenizerFor(store, run, rollouts);
  return rollouts.map((rollout) => toSample(rollout, tokenizer));
}

function prepare(store: Store, run: Run, query: Query & { stage?: string }) {
  const stage = chooseStage(run, query.stage);
  if (stage.type !== 'rl')
    throw new UserError(`the stage "${stage.name}" of ${run.name} is ${stage.type}, which samples no rollouts.`);
  const fields = fieldsOf(stage);
  const { names, matches } = prepareSearch(query, new Map([...fields].map(([name, { read }]) => [name, read])));
  const fetch = (keys: readonly RolloutKey[]): Promise<Sample[]> =>
    toSamples(
      store,
      run,
      keys.flatMap((key) => findRollout(store, run, key, stage.name) ?? []),
    );
  return { stage: stage.name, columns: names.flatMap((name) => fields.get(name)!.columns), matches, fetch };
}

export async function searchRollouts(
  store: Store,
  run: Run,
  options: SamplesOptions & { limit: number },
): Promise<SamplesResult> {
  const { step, limit } = options;
  const { fetch, ...request } = prepare(store, run, options);
  const steps = step === undefined ? undefined : ([step, step] as const);
  const { first, ...counts } = matchRollouts(store, run, { ...request, steps, limit });
  if (counts.searched === 0 && step !== undefined) {
    const last = lastStep(store, run, request.stage);
    const range = last === 0 ? '' : ` Its steps are 1 to ${last}.`;
    throw new UserError(`the run "${run.name}" has no rollouts at step ${step}.${range}`);
  }
  return { run: run.name, bench: null, ...counts, samples: await fetch(first) };
}

const ROLLOUTS_AT_A_TIME = 10_000;

/** The latest steps first. It reads only a stretch of them, so a page may be short or empty and still have a next. */
export async function pageOfRollouts(
  store: Store,
  run: Run,
  query: Query & { stage: string; step?: number; cursor?: Cursor; limit: number },
): Promise<Found> {
  const { fetch, ...request } = prepare(store, run, query);
  const { step, skip } = query.cursor ?? { step: query.step ?? lastStep(store, run, request.stage), skip: 0 };
  const perStep = countRollouts(store, run, { stage: request.stage, step }) || ROLLOUTS_AT_A_TIME;
  const from = query.step ?? Math.max(1, step + 1 - Math.ceil(ROLLOUTS_AT_A_TIME / perStep));
  const keys = matchRollouts(store, run, { ...request, steps: [from, step], limit: Infinity }).first;
  const end = skip + query.limit;
  const earlier = query.step === undefined && from > 1 ? { step: from - 1, skip: 0 } : undefined;
  return {
    samples: await fetch(keys.sort((a, b) => b.step - a.step).slice(skip, end)),
    next: end < keys.length ? { step, skip: end } : earlier,
  };
}
