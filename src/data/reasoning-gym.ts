// reasoning-gym:task, whose problems the Python package of that name generates.
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { packagePath } from '../util/paths.js';
import type { Supervision } from '../util/reporter.js';
import { applyMap } from './map.js';
import { GYM_TASK } from './spec.js';
import type { SourceSpec } from './spec.js';

export const GYM_FILE = packagePath('python', 'rlr_reasoning_gym.py');

const MOST_PROBLEMS = 10_000_000;

/** Only the task's own `score_answer` knows all its right answers, so no checker is chosen. */
const DEFAULTS = { checker: 'none', validation: 0.05, test: 0.1 } as const;

export async function openGymTask(spec: SourceSpec, supervision: Supervision) {
  const { source, python } = spec;
  const options = { size: 2000, seed: 0, ...spec.options };
  if (!Number.isInteger(options.size) || options.size < 1 || options.size > MOST_PROBLEMS)
    throw new UserError(`dataset.options.size must be a whole number from 1 to ${MOST_PROBLEMS}.`);
  if (!Number.isInteger(options.seed)) throw new UserError('dataset.options.seed must be a whole number.');
  const blank = { values: { reasoning_gym: { task: GYM_TASK.exec(source)![1], options } } };
  const table = { rows: range(options.size).map(() => blank), reading: { map: `${GYM_FILE}:generate`, python } };
  const { rows } = await applyMap(table, source, supervision, false, 'Reasoning Gym');
  return { rows, spec: { ...DEFAULTS, ...spec } };
}
