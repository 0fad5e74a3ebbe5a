import { benchLabel } from '../../store/summary.js';
import type { RunSummary } from '../../store/summary.js';
import { Interrupted } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import type { CommonFlags } from '../flags.js';
import { duration, fraction, interval, print, storeFlag, table } from '../output.js';
import { describeHeldOut } from './held-out.js';

export function evaluationTable(evals: RunSummary['evals']): string[] {
  const hasF1 = evals.some(({ f1 }) => f1 !== undefined);
  const hasSeen = evals.some(({ seen }) => seen);
  return table([
    [
      'bench',
      'step',
      'problems',
      'accuracy',
      '95% interval',
      ...(hasF1 ? ['F1'] : []),
      'lenient',
      'length',
      ...(hasSeen ? ['trained on, apart'] : []),
    ],
    ...evals.map((result) => [
      benchLabel(result),
      String(result.step),
      `${result.problems}${result.samples > 1 ? ` x ${result.samples}` : ''}`,
      fraction(result.accuracy),
      interval(result.interval),
      ...(hasF1 ? [result.f1 === undefined ? '' : fraction(result.f1)] : []),
      fraction(result.lenient_accuracy),
      result.length.toFixed(0),
      ...(result.seen ? [`${fraction(result.seen.accuracy)} of ${result.seen.problems}`] : []),
    ]),
  ]);
}

/** The end of `rlr train` and `rlr resume`. */
export function printTraining(flags: CommonFlags, summary: RunSummary): void {
  const { run, status, steps, evals, checkpoint, best_checkpoint: best } = summary;
  print(flags, summary, () => [
    `${run} ${status} after ${steps.length} steps (${duration(sum(steps.map(({ seconds }) => seconds)))}).`,
    ...(evals.length > 0 ? ['', ...evaluationTable(evals), ''] : []),
    ...describeHeldOut(steps.at(-1)?.metrics),
    ...(checkpoint ? [`Model: ${checkpoint}`] : []),
    ...(best && best !== checkpoint ? [`Best on validation: ${best}`] : []),
    ...(status === 'finished' ? [`Next:  rlr show ${run}${storeFlag(flags)}`] : []),
  ]);
  if (status === 'interrupted') throw new Interrupted(`Saved. Continue with: rlr resume ${run}${storeFlag(flags)}`);
}
