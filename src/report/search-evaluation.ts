import { basename, resolve } from 'node:path';
import type { Problem } from '../data/types.js';
import { nameToOpen } from '../eval/benches.js';
import { reopenBench } from '../eval/outdated.js';
import { withOpening } from '../parts/shared/episode/protocol.js';
import { readEvaluations, readSamples } from '../store/evaluations.js';
import type { EvalSample, Evaluation } from '../store/evaluations.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { suggest } from '../util/suggest.js';
import { EPISODE_FIELDS, plainTurn, turnsIn } from './conversation.js';
import type { Sample, SamplesOptions, SamplesResult } from './sample.js';
import { prepareSearch, promptText } from './search.js';

function chooseEvaluation(store: Store, run: Run, bench: string, step?: number): Evaluation & { step: number } {
  const all = readEvaluations(store, run, true);
  const named = all.filter(({ summary }) => [bench, resolve(bench)].includes(summary.bench));
  const own =
    named.length > 0
      ? named
      : all.filter(
          ({ summary }) => basename(summary.bench) === bench || nameToOpen(summary.bench, run.recipe.dataset) === bench,
        );
  if (own.length === 0) {
    const others = suggest(bench, [...new Set(all.map(({ summary }) => summary.bench))]);
    throw new UserError(`the run "${run.name}" has no evaluation on "${bench}".${others} \`rlr eval\` makes one.`);
  }
  const chosen = own.findLast((evaluation) => step === undefined || evaluation.step === step);
  if (chosen) return chosen;
  const steps = [...new Set(own.map((evaluation) => evaluation.step))].join(', ');
  throw new UserError(`the run "${run.name}" was evaluated on ${bench} at steps ${steps}, and not at step ${step}.`);
}

/** The store keeps completions but not a bench's prompts. Undefined if the bench is gone or has changed. */
async function problemsOf(evaluation: Evaluation, run: Run): Promise<Problem[] | undefined> {
  const problems = (await reopenBench(run, evaluation))?.problems.slice(0, evaluation.settings.problems);
  return problems && hashValue(problems) === evaluation.settings.problems_sha256 ? problems : undefined;
}

export async function searchEvaluation(
  store: Store,
  run: Run,
  options: SamplesOptions & { bench: string; limit: number },
): Promise<SamplesResult> {
  const evaluation = chooseEvaluation(store, run, options.bench, options.step);
  const { step, summary } = evaluation;
  const problems = await problemsOf(evaluation, run);
  const promptOf = ({ problem, turns }: EvalSample): Problem['prompt'] =>
    withOpening(problems![problem]!.prompt, turnsIn(turns)[0]?.opening);
  const readers: Record<string, (row: EvalSample) => string | number | null> = {
    step: () => step,
    group: ({ problem }) => problem,
    sample: ({ sample }) => sample,
    correct: ({ correct }) => correct,
    strict: ({ correct }) => correct,
    lenient: ({ lenientCorrect }) => lenientCorrect,
    tokens: ({ length }) => length,
    length: ({ length }) => length,
    finish: ({ finish }) => finish,
    text: ({ text }) => text,
    prompt: (row) => promptText(promptOf(row)),
    answer: ({ problem }) => problems![problem]!.answer,
    problem_id: ({ problemId }) => problemId,
    extracted: ({ extracted }) => extracted,
    reason: ({ reason }) => reason,
  };
  for (const [name, read] of Object.entries(EPISODE_FIELDS)) readers[name] = ({ turns }) => read(turnsIn(turns));
  const search = prepareSearch(options.where, new Map(Object.entries(readers)));
  if (!problems && search.names.some((name) => name === 'prompt' || name === 'answer'))
    throw new UserError(`${summary.bench} is gone or has changed, so its prompts and answers cannot be searched.`);

  const toSample = (row: EvalSample): Sample => ({
    step,
    group: row.problem,
    sample: row.sample,
    problem_id: row.problemId,
    prompt: problems ? promptOf(row) : null,
    answer: problems?.[row.problem]!.answer ?? null,
    text: row.text,
    tokens: row.length,
    finish: row.finish,
    correct: row.correct === 1,
    reward: null,
    advantage: null,
    spans: null,
    steps: [],
    ...(row.turns && { turns: turnsIn(row.turns).map(plainTurn) }),
    rewards: {
      strict: { value: row.correct, extracted: row.extracted, reason: row.reason },
      lenient: { value: row.lenientCorrect },
    },
  });
  const rows = readSamples(store, evaluation.id);
  const found = rows.filter(search.matches);
  const counts = { searched: rows.length, matched: found.length };
  return { run: run.name, bench: summary.bench, ...counts, samples: found.slice(0, options.limit).map(toSample) };
}
