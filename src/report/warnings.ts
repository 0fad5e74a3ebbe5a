// What the metrics and evaluations of a stage show to have gone wrong, and what to try.
import { learnedReward } from '../eval/over-optimisation.js';
import type { Stage } from '../recipe/schema.js';
import { headlineOf } from '../store/headline.js';
import type { StepRecord } from '../store/steps.js';
import type { RunSummary } from '../store/summary.js';
import { groupBy } from '../util/collections.js';
import { greatest, mean, sum } from '../util/numbers.js';
import { componentNames, valuesOf } from './metrics.js';
import { seriesOf } from './scores.js';

export interface RunWarning {
  kind:
    | 'reward-hacking'
    | 'overfitting'
    | 'over-optimisation'
    | 'constant-reward'
    | 'entropy-collapse'
    | 'signal-free'
    | 'truncation'
    | 'missing-reward'
    | 'refused-updates'
    | 'logprob-gap'
    | 'edited-bench';
  message: string;
  advice: string;
}

type History = Pick<RunSummary, 'run' | 'steps' | 'evals'> & { learned?: string };
type Check = (history: History) => RunWarning | RunWarning[];

/** Fewer steps than this show no trend. */
const FEWEST_STEPS = 4;
const COLLAPSED_ENTROPY_SHARE = 0.15;
const MOST_SIGNAL_FREE = 0.7;
const MOST_TRUNCATED = 0.25;
const LARGEST_LOGPROB_GAP = 0.1;

const figure = (value: number): string => String(Number(value.toPrecision(3)));
const percent = (share: number): string => `${share < 0.01 ? (100 * share).toPrecision(1) : Math.round(100 * share)}%`;

/** A metric's means over the first and the last tenth of the steps. Both are NaN if there are too few. */
function ends(steps: readonly StepRecord[], name: string): { early: number; late: number; window: number } {
  const values = valuesOf(steps, name);
  const window = Math.max(FEWEST_STEPS / 2, Math.ceil(values.length / 10));
  if (values.length < FEWEST_STEPS) return { early: NaN, late: NaN, window };
  return { early: mean(values.slice(0, window)), late: mean(values.slice(-window)), window };
}

/** The variance of a step's value about the trend, from the differences between neighbours. */
const noiseOf = (values: readonly number[]): number =>
  mean(values.slice(1).map((value, at) => (value - values[at]!) ** 2)) / 2;

const rewardHacking: Check = ({ run, steps, evals }) =>
  [
    ...groupBy(
      evals.filter(({ trial }) => !trial),
      seriesOf,
    ).values(),
  ].flatMap((results) => {
    const series = results.map((result) => ({ ...result, ...headlineOf(result) }));
    const last = series.at(-1)!;
    const peak = series.reduce((best, other) => (other.value > best.value ? other : best));
    const between = steps.filter(({ step }) => step > peak.step && step <= last.step);
    const { early, late, window } = ends(between, 'reward');
    const fell = last.interval[1] < peak.value && last.value < peak.interval[0];
    const rose = late - early > 2 * Math.sqrt((2 * noiseOf(valuesOf(between, 'reward'))) / window);
    if (!fell || !rose) return [];
    const message =
      `From step ${peak.step} to ${last.step} the reward rose from ${figure(early)} to ${figure(late)}, while ` +
      `${last.metric} on ${last.bench} fell from ${figure(peak.value)} to ${figure(last.value)}.`;
    if (last.metric === 'reward')
      return { kind: 'overfitting', message, advice: 'Add data, or stop sooner, as train.patience does.' };
    return {
      kind: 'reward-hacking',
      message,
      advice:
        `See what wrong completions earn, with rlr samples ${run} --where 'advantage > 0 and not correct'. Give side rewards ` +
        '`when: outcome > 0`. If accuracy in training did rise, the model is overfitting: add data, or stop sooner.',
    };
  });

/** Needs no evaluation: the task's checker grades the training rollouts, whatever pays them. */
const overOptimisation: Check = ({ run, steps, learned }) => {
  const known = steps.filter(({ metrics }) => 'accuracy' in metrics && `reward/${learned}` in metrics);
  if (known.length < 2 * FEWEST_STEPS) return [];
  const window = Math.max(FEWEST_STEPS, Math.ceil(known.length / 8));
  const trend = (metric: string) => {
    const values = valuesOf(known, metric);
    const means = [mean(values.slice(0, window))];
    for (let at = window; at < values.length; at++)
      means.push(means.at(-1)! + (values[at]! - values[at - window]!) / window);
    return { means, error: Math.sqrt((2 * noiseOf(values)) / window) };
  };
  const [truth, proxy] = [trend('accuracy'), trend(`reward/${learned}`)];
  const peak = truth.means.indexOf(greatest(truth.means));
  const [best, last] = [truth.means[peak]!, truth.means.at(-1)!];
  const [before, after] = [proxy.means[peak]!, proxy.means.at(-1)!];
  // The peak is the highest of many noisy means, so the fall must be the clearer of the two.
  if (!(best - last > 3 * truth.error && after - before > 2 * proxy.error)) return [];
  return {
    kind: 'over-optimisation',
    message:
      `Since step ${known[peak + (window >> 1)]!.step} the learned reward "${learned}" rose from ${figure(before)} to ` +
      `${figure(after)}, while true accuracy fell from ${figure(best)} to ${figure(last)}: it is being over-optimised.`,
    advice:
      `See what it pays for, with rlr samples ${run} --where 'advantage > 0 and not correct'. Stop sooner, raise ` +
      'algorithm.kl, or train the scorer on more data, or on these rollouts.',
  };
};

const constantReward: Check = ({ run, steps }) =>
  componentNames(steps).flatMap((name) => {
    const [spreads, weights] = [valuesOf(steps, `spread/${name}`), valuesOf(steps, `weight/${name}`)];
    // One that is only logged, or read as a condition, is not there to teach.
    if (weights.length > 0 && weights.every((weight) => weight === 0)) return [];
    if (spreads.length < FEWEST_STEPS || spreads.some((spread) => spread > 0)) return [];
    const values = new Set(valuesOf(steps, `reward/${name}`).map(figure));
    const what =
      values.size === 1 ? `${[...values][0]} for every rollout` : 'the same for all the rollouts of each step';
    return {
      kind: 'constant-reward',
      message: `The reward "${name}" was ${what}, so it taught nothing.`,
      advice: `Read its reasons with rlr samples ${run}, and try it on completions of your own with rlr score.`,
    };
  });

const entropyCollapse: Check = ({ steps }) => {
  const { early, late } = ends(steps, 'entropy');
  if (!(late < COLLAPSED_ENTROPY_SHARE * early)) return [];
  return {
    kind: 'entropy-collapse',
    message: `Entropy fell from ${figure(early)} to ${figure(late)} nats a token, so the policy hardly explores.`,
    advice: 'Lower train.lr, add a KL penalty with algorithm.kl, or raise rollout.temperature.',
  };
};

function signalFreeAdvice(accuracy: number): string {
  if (accuracy > 0.8) return 'The problems have become too easy: use harder ones, or stop here.';
  if (accuracy < 0.2)
    return 'Few completions are right: check the answer format with rlr samples, then use easier problems, a larger rollout.group or an sft stage.';
  return 'Raise rollout.group or rollout.temperature, so that the completions to a prompt differ.';
}

const signalFree: Check = ({ steps }) => {
  const { late, window } = ends(steps, 'signal_free');
  if (!(late > MOST_SIGNAL_FREE)) return [];
  return {
    kind: 'signal-free',
    message: `In the last ${window} steps, ${percent(late)} of groups had equal rewards throughout, and so nothing to learn from.`,
    advice: signalFreeAdvice(ends(steps, 'accuracy').late),
  };
};

const truncation: Check = ({ run, steps }) => {
  const { late, window } = ends(steps, 'truncated');
  if (!(late > MOST_TRUNCATED)) return [];
  return {
    kind: 'truncation',
    message: `In the last ${window} steps, ${percent(late)} of completions were cut off at the token limit.`,
    advice: `Read them with rlr samples ${run} --where 'finish == "length"'. Raise rollout.max_tokens, or add the reward "overlong" if they ramble.`,
  };
};

const missingReward: Check = ({ run, steps }) =>
  componentNames(steps).flatMap((name) => {
    const missing = mean(valuesOf(steps, `missing/${name}`));
    if (!(missing > 0)) return [];
    return {
      kind: 'missing-reward',
      message: `The reward "${name}" was missing for ${percent(missing)} of rollouts.`,
      advice: `See why with rlr samples ${run} --where '${name} is missing'. If it ran out of time, raise its timeout.`,
    };
  });

const refusedUpdates: Check = ({ steps }) => {
  const refused = sum(valuesOf(steps, 'refused_updates'));
  if (refused === 0) return [];
  const first = steps.find(({ metrics }) => metrics.refused_updates)!.step;
  const which = refused === 1 ? 'An update was refused' : `${refused} updates were refused, first`;
  return {
    kind: 'refused-updates',
    message: `${which} at step ${first}, as the loss or its gradient was not finite.`,
    advice: 'Lower train.lr, and check the size of the rewards.',
  };
};

const logProbGap: Check = ({ steps }) => {
  const gap = valuesOf(steps, 'logprob_gap').reduce((a, b) => Math.max(a, b), 0);
  if (gap <= LARGEST_LOGPROB_GAP) return [];
  const { step } = steps.find(({ metrics }) => metrics.logprob_gap === gap)!;
  return {
    kind: 'logprob-gap',
    message: `At step ${step} the generator and the trainer differed by ${figure(gap)} on a token's log-probability, with the same weights.`,
    advice: 'Set train.precision to float32. If the gap stays, check any rollout part of your own.',
  };
};

const editedBench: Check = ({ run, evals }) =>
  [...new Set(evals.filter(({ outdated }) => outdated).map(({ bench }) => bench))].map((bench) => ({
    kind: 'edited-bench',
    message: `${bench} has been edited. The results marked "before an edit" are not of the problems that it holds now.`,
    advice: `Evaluate on those with: rlr compare ${run}@0 ${run}`,
  }));

const CHECKS = [
  rewardHacking,
  overOptimisation,
  constantReward,
  entropyCollapse,
  signalFree,
  truncation,
  missingReward,
  refusedUpdates,
  logProbGap,
  editedBench,
];

export function findWarnings(history: Omit<History, 'learned'>, stage?: Stage): RunWarning[] {
  // Fitting demonstrations lowers entropy by design.
  const checks = CHECKS.filter((check) => check !== entropyCollapse || (stage?.type ?? 'rl') === 'rl');
  return checks.flatMap((check) => check({ ...history, learned: stage && learnedReward(stage) }));
}
