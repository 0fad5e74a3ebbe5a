// A run's best step on validation, read from its evaluations, so that it needs no state of its own.
import { basename } from 'node:path';
import { groupBy } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import { mean } from '../util/numbers.js';
import type { EvalSettings, Evaluation } from './evaluations.js';

export const isValidation = (bench: string): boolean => /(^|:)validation$/.test(bench);

/** Equal for the evaluations that can be compared, wherever the bench's file lies. */
export const kindOf = (bench: string, settings: EvalSettings): string => hashValue([basename(bench), settings]);

/**
 * Of `steps`, the one with the highest mean accuracy on the run's own validation benches, whose `kinds` these are; the
 * earliest wins a tie. What `rlr eval` and `rlr compare` add, at any step, has no say.
 */
export function bestStep(
  evaluations: readonly (Evaluation & { step: number; storedAs?: string })[],
  steps: readonly number[],
  kinds: readonly string[] = [],
): number | undefined {
  const candidates = evaluations
    .filter(({ step }) => step > 0 && steps.includes(step))
    .flatMap(({ step, summary: { bench, accuracy }, settings, storedAs }) =>
      // The kinds in a store of 0.2.0 hold the file's whole path.
      [kindOf(bench, settings), hashValue([storedAs, settings])].map((kind) => ({ step, kind, accuracy })),
    )
    .filter(({ kind }) => kinds.includes(kind));
  let best: { step: number; accuracy: number } | undefined;
  for (const [step, own] of groupBy(candidates, ({ step }) => step)) {
    const latest = new Map(own.map(({ kind, accuracy }) => [kind, accuracy]));
    const accuracy = mean([...latest.values()]);
    if (kinds.every((kind) => latest.has(kind)) && accuracy > (best?.accuracy ?? -1)) best = { step, accuracy };
  }
  return best?.step;
}
