import type { Problem } from '../data/types.js';
import { withOpening } from '../parts/shared/episode/protocol.js';
import { readSamples } from '../store/evaluations.js';
import type { EvalSample, Evaluation } from '../store/evaluations.js';
import { headlineOf } from '../store/headline.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { greatest } from '../util/numbers.js';
import { EPISODE_FIELDS, plainTurn, turnsIn } from './conversation.js';
import type { Sample } from './sample.js';
import { prepareSearch, promptText } from './search.js';
import type { Query } from './search.js';

/** The store keeps completions but not a bench's prompts. `problems` are undefined if the bench is gone or has changed. */
export type Searchable = Evaluation & { step: number; problems: readonly Problem[] | undefined };

/** A reward has no mark for right, so the best that any sample earned stands for it. Where all tie, only 0 or less fails. */
export function rewardFailure(rewards: readonly (number | null | undefined)[]): (reward?: number | null) => boolean {
  const given = rewards.filter((reward) => typeof reward === 'number');
  const best = greatest(given);
  const allFail = best <= 0 && given.every((reward) => reward === best);
  return (reward) => allFail || (reward ?? -Infinity) < best;
}

const failedChecks = ({ checks = [] }: EvalSample): string[] =>
  checks.flatMap(({ name, passed }) => (passed ? [] : name));

/** The samples that meet `query`, by problem, and how to show one. */
export function searchEvaluation(
  store: Store,
  { id, step, summary, problems }: Searchable,
  query: Query,
): { searched: number; found: EvalSample[]; toSample: (row: EvalSample) => Sample } {
  const rows = readSamples(store, id);
  const isChecked = Number.isFinite(summary.accuracy) || summary.reward === undefined;
  const checked = (verdict: 0 | 1): number | null => (isChecked ? verdict : null);
  const isLow = rewardFailure(rows.map(({ reward }) => reward));
  const byReward = headlineOf(summary).metric === 'reward';
  const promptOf = ({ problem, turns }: EvalSample): Problem['prompt'] | null => {
    const [first] = turnsIn(turns);
    return problems ? withOpening(problems[problem]!.prompt, first?.opening, first?.likeTrl) : null;
  };
  const answerOf = ({ problem }: EvalSample): string | null => problems?.[problem]!.answer ?? null;
  const readers: Record<string, (row: EvalSample) => string | number | null> = {
    step: () => step,
    group: ({ problem }) => problem,
    sample: ({ sample }) => sample,
    failed: ({ correct, reward }) => Number(byReward ? isLow(reward) : !correct),
    correct: ({ correct }) => checked(correct),
    strict: ({ correct }) => checked(correct),
    lenient: ({ lenientCorrect }) => checked(lenientCorrect),
    failed_checks: (row) => failedChecks(row).join('\n'),
    reward: ({ reward }) => reward ?? null,
    tokens: ({ length }) => length,
    length: ({ length }) => length,
    finish: ({ finish }) => finish,
    text: ({ text }) => text,
    prompt: (row) => promptText(promptOf(row) ?? ''),
    answer: answerOf,
    problem_id: ({ problemId }) => problemId,
    extracted: ({ extracted }) => extracted,
    reason: ({ reason }) => reason,
  };
  for (const [name, read] of Object.entries(EPISODE_FIELDS)) readers[name] = ({ turns }) => read(turnsIn(turns));
  // These come last, so that a reward's name wins a clash, as among rollouts.
  for (const name of Object.keys(summary.rewards ?? {})) {
    readers[name] = ({ scores }) => scores?.[name]?.value ?? null;
    for (const key of ['extracted', 'reason'] as const)
      readers[`${name}.${key}`] = ({ scores }) => scores?.[name]?.[key] ?? null;
  }
  const byName = new Map(Object.entries(readers));
  const asked = prepareSearch({ where: query.where }, byName).names;
  if (!problems && asked.some((name) => name === 'prompt' || name === 'answer'))
    throw new UserError(`${summary.bench} is gone or has changed, so its prompts and answers cannot be searched.`);

  const toSample = (row: EvalSample): Sample => ({
    step,
    group: row.problem,
    sample: row.sample,
    problem_id: row.problemId,
    prompt: promptOf(row),
    answer: answerOf(row),
    text: row.text,
    tokens: row.length,
    finish: row.finish,
    correct: isChecked ? row.correct === 1 : null,
    reward: row.reward ?? null,
    advantage: null,
    spans: null,
    steps: [],
    ...(row.turns && { turns: turnsIn(row.turns).map(plainTurn) }),
    ...(row.checks && { failed_checks: failedChecks(row) }),
    rewards: {
      ...(isChecked && {
        strict: { value: row.correct, extracted: row.extracted, reason: row.reason },
        lenient: { value: row.lenientCorrect },
      }),
      ...row.scores,
    },
  });
  return { searched: rows.length, found: rows.filter(prepareSearch(query, byName).matches), toSample };
}
