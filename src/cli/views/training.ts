import { steeringNotes } from '../../report/steering.js';
import type { RunSummary } from '../../store/summary.js';
import { Interrupted } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import type { CommonFlags } from '../flags.js';
import { duration, print, storeFlag } from '../output.js';
import { evaluationTable } from './evaluation.js';
import { describeHeldOut } from './held-out.js';

/** The end of `rlr train` and `rlr resume`. */
export function printTraining(flags: CommonFlags, summary: RunSummary): void {
  const { run, status, steps, evals, checkpoint, best_checkpoint: best, best_step: bestStep } = summary;
  print(flags, summary, () => [
    `${run} ${status} after ${steps.length} steps (${duration(sum(steps.map(({ seconds }) => seconds)))}).`,
    ...steeringNotes(summary),
    ...(evals.length > 0 ? ['', ...evaluationTable(evals), ''] : []),
    ...describeHeldOut(steps.at(-1)?.metrics),
    ...(checkpoint ? [`Model: ${checkpoint}`] : []),
    ...(best && best !== checkpoint ? [`Best on validation: ${best}`] : []),
    ...(bestStep === 0 && evals.some(({ step }) => step > 0)
      ? ['No step did better on validation than the starting model.']
      : []),
    ...(status === 'finished' ? [`Next:  rlr show ${run}${storeFlag(flags)}`] : []),
  ]);
  if (status === 'interrupted') throw new Interrupted(`Saved. Continue with: rlr resume ${run}${storeFlag(flags)}`);
}
