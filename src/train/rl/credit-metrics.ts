// How well a step's advantages point at mistakes, on a task that can check its completions line by line.
import { taskOf } from '../../data/mix.js';
import type { Task } from '../../data/types.js';
import type { Tokenizer } from '../../model/types.js';
import type { ScoredRollout } from '../../parts/seams.js';
import { isReplay } from '../../parts/shared/batch/replay.js';
import { StepSplitter } from '../../parts/shared/steps/split.js';
import { stepVerdicts } from '../../parts/shared/steps/verdicts.js';
import { mean } from '../../util/numbers.js';

const LINES = new StepSplitter({ split: 'lines' });
/** Advantages that differ by less than this share of their size are tied: float32 rounds them. */
const TIE = 1e-5;

/**
 * The share of a rollout's right steps whose mean advantage is above its first wrong step's. A tie counts as half.
 * Undefined unless the policy wrote both that step and a right one.
 */
function firstErrorRank(rollout: ScoredRollout, task: Task, tokenizer: Tokenizer): number | undefined {
  const { text, problem, written, advantages } = rollout;
  const lines = taskOf(task, problem).checkSteps?.(text, problem);
  if (!lines?.includes(true) || !lines.includes(false)) return undefined;
  const steps = LINES.steps(rollout, task, tokenizer);
  const verdicts = stepVerdicts(steps, lines);
  const credits = steps.map(({ tokens: end }, at) => {
    const start = steps[at - 1]?.tokens ?? 0;
    return mean([...advantages!.subarray(start, end)].filter((_, offset) => written?.[start + offset] !== 0));
  });
  const blamed = credits[verdicts.indexOf(false)]!;
  const rivals = credits.filter((credit, at) => verdicts[at] && !Number.isNaN(credit));
  if (Number.isNaN(blamed) || rivals.length === 0) return undefined;
  return mean(
    rivals.map((credit) => (Math.abs(credit - blamed) <= TIE * Math.abs(blamed) ? 0.5 : Number(credit > blamed))),
  );
}

export function creditMetrics(
  rollouts: readonly ScoredRollout[],
  task: Task,
  tokenizer: Tokenizer,
): Record<string, number> {
  const checkable = rollouts.filter(({ measured, problem }) => measured && taskOf(task, problem).checkSteps);
  if (checkable.length === 0) return {};
  const trained = rollouts.filter((rollout) => rollout.trained && !isReplay(rollout));
  const ranks = trained.flatMap((rollout) => firstErrorRank(rollout, task, tokenizer) ?? []);
  const needless = checkable.flatMap(({ text, problem }) => taskOf(task, problem).needlessSteps?.(text, problem) ?? []);
  return { first_error_rank: mean(ranks), first_error_cases: ranks.length, needless_steps: mean(needless) };
}
