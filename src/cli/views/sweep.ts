import type { SweepResult, SweptRun } from '../../sweep/sweep.js';
import { formatBytes } from '../../util/bytes.js';
import { Interrupted, RunError } from '../../util/errors.js';
import type { CommonFlags } from '../flags.js';
import { print, storeFlag, table } from '../output.js';
import { describeLatest, headingOf } from './headline.js';

const STILL_ON_SLURM = 'The jobs go on. Run the command again to follow them and import their runs, or with --cancel.';

const isOnSlurm = ({ job }: SweptRun): boolean => job?.ended === false;

const byGroup = ({ groups, runs }: SweepResult): SweptRun[] =>
  groups.flatMap(({ group }) => runs.filter((run) => run.group === group));

function describeGroups({ groups }: SweepResult): string[] {
  const blinded = groups.flatMap(({ control }) =>
    control?.changes.length
      ? `Besides the rewards, the controls of ${control.of} change: ${control.changes.join(', ')}.`
      : [],
  );
  const notes = blinded.length > 0 ? [...new Set(blinded), ''] : [];
  if (groups.every(({ grid }) => grid.length === 0)) return notes;
  const rows = groups.map(({ group, recipe, grid }) => [group, recipe, grid.join('  ')]);
  return [...table([['group', 'recipe', 'grid'], ...rows]), '', ...notes];
}

function describePlan(result: SweepResult): string[] {
  const { runs, jobs, threads, expected_peak: peak } = result;
  const left = runs.filter(({ action }) => action !== 'skip').length;
  return [
    ...describeGroups(result),
    ...table([
      ['group', 'run', 'status', 'would'],
      ...byGroup(result).map(({ group, run, status, action }) => [group, run, status, action]),
    ]),
    '',
    `${left} of ${runs.length} runs to do, ${jobs} at once, each with ${threads} thread${threads > 1 ? 's' : ''} ` +
      `and up to ${formatBytes(peak)}. Nothing was trained.`,
    ...(result.sbatch ? [`Options for sbatch: ${result.sbatch.join(' ')}`] : []),
  ];
}

function nextStep({ groups, runs }: SweepResult, flags: CommonFlags): string[] {
  const isEvaluated = runs.some(({ bench }) => bench !== null);
  // `rlr compare` finds controls by itself.
  const hasOneVariant = groups.filter(({ control }) => !control).length === 1;
  const ready = groups
    .filter(({ control }) => !control || (hasOneVariant && !isEvaluated))
    .map(({ group }) => group)
    .filter((group) => runs.some((run) => run.group === group && run.status === 'finished'));
  if (ready.length === 0) return [];
  // One group alone is compared with where it began, which only a recipe that evaluates has on record.
  if (ready.length === 1 && !isEvaluated)
    return ['', `Next: rlr compare ${ready[0]} <another group>${storeFlag(flags)}`];
  const subjects = ready.length > 1 ? ready : [`${ready[0]}@0`, ready[0]];
  return ['', `Next: rlr compare ${subjects.join(' ')}${storeFlag(flags)}`];
}

function describeOutcome(result: SweepResult, flags: CommonFlags): string[] {
  const rows = byGroup(result).map(({ group, run, action, status, job, ...latest }) => [
    group,
    run,
    action === 'skip' ? `already ${status}` : status,
    describeLatest(latest, result.runs),
    ...(result.sbatch ? [job?.id ?? '-'] : []),
  ]);
  return [
    ...describeGroups(result),
    ...table([['group', 'run', 'status', headingOf(result.runs), ...(result.sbatch ? ['job'] : [])], ...rows]),
    ...(result.runs.some(isOnSlurm) ? ['', STILL_ON_SLURM] : nextStep(result, flags)),
  ];
}

/** Prints the result, and then ends the command with an error unless every run has finished or was meant not to. */
export function printSweep(flags: CommonFlags & { cancel?: boolean }, result: SweepResult, stopped: boolean): void {
  print(flags, result, () => (result.dry_run ? describePlan(result) : describeOutcome(result, flags)));
  if (stopped && result.sbatch) throw new Interrupted('Stopped following.');
  const unfinished = result.runs.filter(
    (run) => run.status !== 'finished' && !isOnSlurm(run) && !(flags.cancel && run.status !== 'failed'),
  );
  if (result.dry_run || unfinished.length === 0) return;
  if (stopped) throw new Interrupted('Saved. Run the same command again to continue.');
  const reasons = unfinished.map(({ run, status, error }) => {
    return `  ${run}: ${error ?? (status === 'running' ? 'another process is running it.' : status)}`;
  });
  const heading = `${unfinished.length} of ${result.runs.length} runs did not finish. The same command tries them again.`;
  throw new RunError([heading, ...reasons].join('\n'));
}
