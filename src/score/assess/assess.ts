// `rlr eval --scorer`: a reward model, a PRM, a judge or any other reward, on completions whose worth is known.
import { promptKey, questionOf } from '../../data/chat.js';
import { dialectOf } from '../../data/read/dialect.js';
import type { Dialect } from '../../data/read/dialect.js';
import type { EngineOptions } from '../../eval/engine.js';
import { accuracyInterval } from '../../eval/estimates.js';
import { seenAmong, seenByRun } from '../../eval/seen.js';
import type { Seen } from '../../eval/seen.js';
import type { EvalSummary, Interval } from '../../store/evaluations.js';
import { requireRun } from '../../store/runs.js';
import { withStore } from '../../store/store.js';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { supervise } from '../../util/reporter.js';
import type { Rewards } from '../rewards.js';
import { readCases } from './cases.js';
import type { Case, Format, Reply } from './cases.js';
import { beatsAll, byStyle, chanceOfBeatingAll, oneAgainstMany, rewardBenchSections, winRate } from './duels.js';
import type { Duels } from './duels.js';
import { bestOf, lengthCorrelation, rerank, tiersOf } from './reranking.js';
import type { Reranking } from './reranking.js';
import { findScorer, hasScorer, scoreGroups, seenByScorer } from './scorer.js';
import type { Marked, Unplaced } from './scorer.js';

export interface AssessOptions extends EngineOptions, Dialect {
  /** A finished run, a folder or a Hugging Face id; or a reward, as `rlr score --reward` takes it. */
  scorer: string;
  /** A run whose rewards and earlier stages `scorer` may name. */
  run?: string;
  /** Files. */
  bench?: readonly string[];
  limit?: number;
  /** A step that scores below this is called wrong. By default 0.5. */
  threshold?: number;
}

export interface Assessment {
  bench: string;
  format: Format;
  problems: number;
  /** The completions of each problem: a mean, where they differ. */
  samples: number;
  accuracy: number;
  interval: Interval;
  /** The problems that the scorer was trained on, which no other figure counts. */
  seen?: EvalSummary['seen'];
  /** Those that belong to the format; see docs/reward-models.md. */
  figures: Record<string, number>;
  subsets: Record<string, { problems: number; accuracy: number }>;
  reranking?: Reranking;
}

export interface AssessResult {
  scorer: string;
  results: Assessment[];
}

interface Outcome extends Pick<Assessment, 'figures' | 'reranking'> {
  /** Of each case, from 0 to 1. */
  marks: number[];
}

const posed = ({ problem }: Case, completions: readonly Reply[]): Unplaced[] =>
  completions.map((completion) => ({ ...completion, problem, finish: 'stop' }));
const repliesOf = ({ good, bad }: Case): Reply[] => [...good, ...bad];
const scoreCases = (cases: readonly Case[], rewards: Rewards, options: EngineOptions): Promise<Marked[][]> =>
  scoreGroups(
    rewards,
    cases.map((one) => posed(one, repliesOf(one))),
    options,
  );
const duel = (good: Marked, bad: Marked): number | null =>
  good.score === null || bad.score === null ? null : Math.sign(good.score - bad.score);

async function playDuels(cases: readonly Case[], rewards: Rewards, options: EngineOptions) {
  if (rewards.rewards.some(({ type, mode }) => type === 'judge' && mode === 'pairwise')) {
    const pairs = cases.flatMap((one) => one.good.flatMap((good) => one.bad.map((bad) => posed(one, [good, bad]))));
    const results = (await scoreGroups(rewards, pairs, options)).map(([good, bad]) => duel(good!, bad!)).values();
    return {
      duels: cases.map(({ good, bad }) => good.map(() => bad.map(() => results.next().value as number | null))),
    };
  }
  const marked = await scoreCases(cases, rewards, options);
  const duels = cases.map(({ good: { length } }, at) =>
    marked[at]!.slice(0, length).map((good) => marked[at]!.slice(length).map((bad) => duel(good, bad))),
  );
  const completions = cases.flatMap((one, at) =>
    repliesOf(one).map(({ text }, sample) => ({ length: text.length, score: marked[at]![sample]!.score })),
  );
  return { duels, correlation: lengthCorrelation(completions) };
}

async function byDuels(cases: Case[], format: Format, rewards: Rewards, options: EngineOptions): Promise<Outcome> {
  const { duels, correlation = NaN } = await playDuels(cases, rewards, options);
  const many = format === 'one-against-many';
  // As in RewardBench: a judge that cannot decide gets half, and a reward model nothing.
  const undecided = rewards.rewards.some(({ type }) => type === 'judge') ? 0.5 : 0;
  const markOf = (own: Duels): number => (many ? beatsAll(own) : winRate(own.flat(), undecided));
  const byLength = ({ good, bad }: Case): Duels =>
    good.map(({ text }) => bad.map((other) => Math.sign(text.length - other.text.length)));
  const share = (result: number | null): number => mean(duels.flat(2).map((own) => Number(own === result)));
  const figures = {
    ...(many ? oneAgainstMany(duels) : format === 'styles' ? byStyle(duels, undecided) : {}),
    chance: many ? mean(cases.map(({ good, bad }) => chanceOfBeatingAll(good.length, bad.length))) : 0.5,
    longer: mean(cases.map(byLength).map((own) => (many ? beatsAll(own) : winRate(own.flat(), 0.5)))),
    ties: share(0),
    missing: share(null),
    length_correlation: correlation,
  };
  return { marks: duels.map(markOf), figures };
}

async function bySteps(cases: Case[], rewards: Rewards, options: AssessOptions): Promise<Outcome> {
  const { scorer, threshold = 0.5 } = options;
  const marked = (await scoreCases(cases, rewards, options)).flat();
  if (!marked.some(({ steps }) => steps))
    throw new UserError(`"${scorer}" scores no steps. Use a PRM, a judge with mode: steps, or a model with per: step.`);
  const marks = cases.map(({ firstWrongStep }, at) =>
    Number(marked[at]!.steps?.findIndex(({ value }) => value !== null && value < threshold) === firstWrongStep),
  );
  const [flawed, sound] = [true, false].map((wrong) =>
    mean(marks.filter((_, at) => cases[at]!.bad.length > 0 === wrong)),
  );
  const figures = {
    on_wrong_solutions: flawed!,
    on_right_solutions: sound!,
    f1: flawed! + sound! === 0 ? 0 : (2 * flawed! * sound!) / (flawed! + sound!),
    missing: mean(marked.map(({ steps }) => Number(!steps))),
  };
  return { marks, figures };
}

async function bySamples(cases: Case[], rewards: Rewards, options: EngineOptions): Promise<Outcome> {
  const lone = cases.find((one) => repliesOf(one).length < 2);
  if (lone) {
    const prompt = JSON.stringify(questionOf(lone.problem.prompt).slice(0, 60));
    throw new UserError(
      `to rank them, every prompt needs at least two rows, each with a completion, and ${prompt} has one.`,
    );
  }
  const marked = await scoreCases(cases, rewards, options);
  const ranked = cases.map((one, at) =>
    repliesOf(one).map(({ text }, sample) => ({
      score: marked[at]![sample]!.score,
      correct: sample < one.good.length,
      length: text.length,
    })),
  );
  const reranking = rerank(ranked);
  return { marks: ranked.map((own) => bestOf(tiersOf(own), reranking.n)), figures: {}, reranking };
}

async function mark(cases: Case[], format: Format, rewards: Rewards, options: AssessOptions): Promise<Outcome> {
  if (cases.length === 0) return { marks: [], figures: {} };
  if (format === 'steps') return bySteps(cases, rewards, options);
  return format === 'samples' ? bySamples(cases, rewards, options) : byDuels(cases, format, rewards, options);
}

/** The accuracy is of rows, as benchmarks define it. Rows with one prompt are one trial of its interval. */
function accuracyOf(cases: readonly Case[], marks: readonly number[]) {
  const accuracy = mean(marks);
  const prompts = new Set(cases.map(({ problem }) => promptKey(problem.prompt)));
  return {
    problems: cases.length,
    accuracy,
    interval: accuracyInterval(
      [...prompts].map(() => accuracy),
      1,
    ),
  };
}

async function assessOn(bench: string, rewards: Rewards, trained: Seen, options: AssessOptions): Promise<Assessment> {
  const { format, cases: all } = await readCases(bench, supervise(options), dialectOf(options));
  const copies = groupBy(all.slice(0, options.limit), ({ problem, subset, good, bad }) =>
    JSON.stringify([promptKey(problem.prompt), subset, good, bad]),
  );
  const distinct = [...copies.values()].map(([first]) => first!);
  const known = new Set(
    await seenAmong(
      distinct.map(({ problem }) => problem),
      trained,
      options.signal,
    ),
  );
  const [cases, seen] = [distinct.filter((_, at) => !known.has(at)), distinct.filter((_, at) => known.has(at))];
  const { marks, figures, reranking } = await mark(cases, format, rewards, options);
  const subsets = [...groupBy(cases.keys(), (at) => cases[at]!.subset)].flatMap(([subset, own]) =>
    subset === undefined
      ? []
      : [[subset, { problems: own.length, accuracy: mean(own.map((at) => marks[at]!)) }] as const],
  );
  const sections = rewardBenchSections(new Map(subsets.map(([subset, { accuracy }]) => [subset, accuracy])));
  const finite = Object.entries({ ...sections, ...figures }).filter(([, value]) => Number.isFinite(value));
  return {
    bench,
    format,
    ...accuracyOf(cases, marks),
    ...(seen.length > 0 && { seen: accuracyOf(seen, (await mark(seen, format, rewards, options)).marks) }),
    samples: mean(cases.map((one) => repliesOf(one).length)),
    figures: Object.fromEntries(finite),
    subsets: Object.fromEntries(subsets),
    reranking,
  };
}

export async function assessScorer(options: AssessOptions): Promise<AssessResult> {
  if (!options.bench?.length)
    throw new UserError(
      "name the files to test the scorer on with --bench, or rerank a model's completions with --best-of.",
    );
  const { run: name } = options;
  const run = name === undefined ? undefined : await withStore(options, 'read', (store) => requireRun(store, name));
  if (run && !hasScorer(run, options.scorer))
    throw new UserError(
      `"${options.scorer}" is no reward or stage of ${run.name}. To rerank that run's completions with it, add --best-of <n>.`,
    );
  const rewards = await findScorer(options.scorer, run);
  const trained = await withStore(options, 'read', (store) =>
    // At step 0, a run has seen what its earlier stages and its rewards' models have.
    run ? seenByRun(store, run, supervise(options), 0) : seenByScorer(store, options.scorer, supervise(options)),
  );
  const results: Assessment[] = [];
  for (const bench of options.bench) results.push(await assessOn(bench, rewards, trained, options));
  return { scorer: options.scorer, results };
}
