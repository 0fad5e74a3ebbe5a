import { copyKeysOf } from '../data/identity.js';
import { ORDER_COLUMN } from '../data/judging-spec.js';
import type { Bench } from '../data/types.js';
import { answerF1 } from '../grade/qa.js';
import type { EvalSample, EvalSummary, Interval } from '../store/evaluations.js';
import { groupBy } from '../util/collections.js';
import { mean, sum } from '../util/numbers.js';
import { summariseChecks } from './checks.js';
import { distinctOf, meanOverSamples, scoresOf } from './distinct.js';
import type { Copies } from './distinct.js';
import { accuracyInterval, passAtK, passCounts } from './estimates.js';
import { summariseRewards } from './mean-rewards.js';

const NO_ACCURACY = { accuracy: NaN, interval: [NaN, NaN] as Interval };
const UNCHECKED = {
  ...NO_ACCURACY,
  ...{ lenient_accuracy: NaN, lenient_interval: NO_ACCURACY.interval },
  ...{ wrong: NaN, unextractable: NaN, majority: NaN, pass_at_k: {}, breakdown: {} },
};

/** The chance that the most frequent answer is right, a tie being broken at random. */
function majorityVote(samples: readonly EvalSample[], bench: Bench): number {
  const problem = bench.problems[samples[0]!.problem]!;
  // Answers are pooled by the bench's own checker, so that 0.5 and 1/2 are one vote, whether right or wrong.
  const blocs: EvalSample[][] = [];
  for (const [, same] of groupBy(
    samples.filter(({ extracted }) => extracted !== null),
    ({ extracted }) => extracted,
  )) {
    const agrees = ([other]: EvalSample[]): boolean =>
      other!.correct === same[0]!.correct &&
      (other!.correct === 1 ||
        bench.check(same[0]!.text, { ...problem, answer: other!.extracted, aliases: [] }, 'strict').correct);
    // Programs agree only in their text: to pool those that pass would let the tests cast the vote.
    const bloc = bench.checker === 'tests' ? undefined : blocs.find(agrees);
    if (bloc) bloc.push(...same);
    else blocs.push(same);
  }
  const most = Math.max(...blocs.map(({ length }) => length));
  return mean(blocs.filter(({ length }) => length === most).map(([first]) => first!.correct)) || 0;
}

function failureOf({ correct, finish, extracted }: EvalSample): string | undefined {
  if (correct) return undefined;
  return finish !== 'stop' ? finish : extracted === null ? 'unextractable' : 'wrong';
}

function f1Of({ problem, extracted }: EvalSample, { problems }: Bench): number {
  const { answer, aliases = [] } = problems[problem]!;
  return extracted === null ? 0 : Math.max(...[answer ?? '', ...aliases].map((gold) => answerF1(extracted, gold)));
}

/** A pair's two orders are neighbours. An answer with no verdict agrees with nothing. */
function swapConsistency(byProblem: readonly EvalSample[][]): number {
  const pickOf = ({ extracted, correct }: EvalSample) =>
    extracted === 'tie' || extracted === null ? extracted : correct;
  return mean(
    byProblem.flatMap((own, at) =>
      at % 2 === 0
        ? []
        : own.map((one, sample) => Number(pickOf(one) !== null && pickOf(one) === pickOf(byProblem[at - 1]![sample]!))),
    ),
  );
}

/** `samples` holds all `bench.samples` of every problem, by problem. */
export function summarise(bench: Bench, samples: readonly EvalSample[]): EvalSummary {
  const byProblem = [...groupBy(samples, ({ problem }) => problem).values()];
  if (byProblem.length !== bench.problems.length || byProblem.some(({ length }) => length !== bench.samples)) {
    throw new Error(`the evaluation on ${bench.name} is missing samples`);
  }
  const { unseen, seen } = distinctOf(copyKeysOf(bench.problems), bench.seen);
  const right = byProblem.map((own) => sum(own.map(({ correct }) => correct)));
  const strict = (problem: number): number => right[problem]! / bench.samples;
  const ofSamples = (value: (sample: EvalSample) => number) => (problem: number) =>
    mean(byProblem[problem]!.map(value));
  const lenient = scoresOf(
    unseen,
    ofSamples(({ lenientCorrect }) => lenientCorrect),
  );
  const overall = (value: (problem: number) => number, problems = unseen): number => mean(scoresOf(problems, value));
  const perSample = (value: (sample: EvalSample) => number, problems = unseen): number =>
    meanOverSamples(problems, byProblem, value);
  const share = (failure: string): number => perSample((sample) => Number(failureOf(sample) === failure));
  const accuracyOn = (problems: Copies[]) => ({
    problems: problems.length,
    accuracy: perSample(({ correct }) => correct, problems),
    interval: accuracyInterval(scoresOf(problems, strict), bench.samples),
  });

  const breakdownBy = (column: string): EvalSummary['breakdown'][string] => {
    const classes = groupBy(unseen, ([first]) => String(bench.problems[first!]!.columns[column]));
    const sorted = [...classes].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
    return Object.fromEntries(
      sorted.map(([value, members]) => [value, { problems: members.length, accuracy: overall(strict, members) }]),
    );
  };
  const copies = bench.problems.length - unseen.length - seen.length;
  const checks = summariseChecks(unseen, byProblem);
  const ifeval = checks &&
    bench.checker === 'constraints' && {
      prompt_level_strict_acc: accuracyOn(unseen).accuracy,
      inst_level_strict_acc: checks.accuracy,
      prompt_level_loose_acc: mean(lenient),
      inst_level_loose_acc: checks.lenient_accuracy,
    };
  const summary: EvalSummary = {
    bench: bench.name,
    samples: bench.samples,
    ...accuracyOn(unseen),
    ...(copies > 0 && { copies }),
    ...(seen.length > 0 && { seen: accuracyOn(seen) }),
    ...(samples.some(({ scores }) => scores) && summariseRewards(unseen, byProblem)),
    lenient_accuracy: mean(lenient),
    lenient_interval: accuracyInterval(lenient, bench.samples),
    ...(bench.checker === 'qa' && { f1: perSample((sample) => f1Of(sample, bench)) }),
    ...(checks && { checks }),
    ...(ifeval && { ifeval }),
    wrong: share('wrong'),
    unextractable: share('unextractable'),
    truncated: share('length'),
    too_long: share('too-long'),
    pass_at_k: Object.fromEntries(
      passCounts(bench.samples).map((k) => [k, overall((problem) => passAtK(bench.samples, right[problem]!, k))]),
    ),
    majority: overall((problem) => majorityVote(byProblem[problem]!, bench)),
    length: perSample(({ length }) => length),
    ...(bench.facets.includes(ORDER_COLUMN) &&
      byProblem.length > 1 && { swap_consistency: swapConsistency(byProblem) }),
    breakdown: Object.fromEntries(bench.facets.map((column) => [column, breakdownBy(column)])),
  };
  if (bench.checker !== 'none') return summary;
  // An environment may give verdicts where no checker does, but need not at every step.
  const hasVerdicts = samples.some(({ extracted }) => extracted !== null);
  const unchecked = { ...UNCHECKED, ...(summary.seen && { seen: { ...summary.seen, ...NO_ACCURACY } }) };
  return { ...summary, ...(!hasVerdicts && unchecked), metric: 'reward' };
}
