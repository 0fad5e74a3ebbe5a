// What a side's training cost, and how it went.
import { readSteps } from '../../store/steps.js';
import type { StepRecord } from '../../store/steps.js';
import type { Store } from '../../store/store.js';
import { groupBy } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import { tokensOf } from './cost.js';
import { seedsOf } from './sides.js';
import type { Side } from './sides.js';

const CURVES = ['accuracy', 'reward', 'length', 'loss'];

export interface ComparedSubject {
  name: string;
  /** The run or the group: `name` without its `@step`. */
  subject: string;
  /** Empty for a model that is no step of a run. */
  runs: { run: string; seed: number; step: number }[];
  seeds: number[];
  /** The generated tokens and the seconds of the last stage's steps, up to the step compared: means over the runs. */
  tokens: number;
  seconds: number;
  /** By training metric: [step, the mean over the runs]. */
  curves: Record<string, [number, number][]>;
}

function meanCurve(steps: readonly StepRecord[], metric: string): [number, number][] {
  const byStep = groupBy(
    steps.filter(({ metrics }) => metric in metrics),
    ({ step }) => step,
  );
  return [...byStep]
    .map(([step, records]): [number, number] => [step, mean(records.map(({ metrics }) => metrics[metric]!))])
    .sort(([a], [b]) => a - b);
}

export function describeTraining(store: Store, side: Side): ComparedSubject {
  const { name, subject, members } = side;
  const steps = members.flatMap(({ run, step }) => readSteps(store, run).filter((record) => record.step <= step));
  return {
    name,
    subject,
    runs: members.map(({ run, step }) => ({ run: run.name, seed: run.recipe.seed, step })),
    seeds: seedsOf(side),
    tokens: sum(steps.map(tokensOf)) / Math.max(1, members.length),
    seconds: sum(steps.map(({ seconds }) => seconds)) / Math.max(1, members.length),
    curves: Object.fromEntries(CURVES.map((metric) => [metric, meanCurve(steps, metric)])),
  };
}
