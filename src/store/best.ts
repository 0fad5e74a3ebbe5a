// A run's best step on validation, read from its evaluations, so that it needs no state of its own.
import { basename } from 'node:path';
import { groupBy } from '../util/collections.js';
import { hashValue } from '../util/hash.js';
import { mean } from '../util/numbers.js';
import { isOwn } from './evaluations.js';
import type { EvalSettings, Evaluation } from './evaluations.js';
import { COMPARABLE_MISSING, headlineOf } from './headline.js';

export const isValidation = (bench: string): boolean => /(^|:)validation$/.test(bench);

/** Equal for the evaluations that can be compared, wherever the bench's file lies. */
export const kindOf = (bench: string, settings: EvalSettings): string => hashValue([basename(bench), settings]);

type Result = Evaluation & { step: number; storedAs?: string };

/** The results of one kind that can be set against each other, by step. */
function curveOf(results: readonly Result[]): Map<number, number> {
  const latest = (results.findLast(isOwn) ?? results.at(-1)!).summary;
  let alike = results;
  if (headlineOf(latest).metric === 'reward') {
    alike = results.filter(({ summary }) => summary.rewards_sha256 === latest.rewards_sha256);
    const least = Math.min(...alike.map(({ summary }) => summary.reward_missing ?? 0));
    alike = alike.filter(({ summary }) => (summary.reward_missing ?? 0) <= least + COMPARABLE_MISSING);
  }
  return new Map(alike.map(({ step, summary }) => [step, headlineOf(summary).value]));
}

/**
 * Of step 0 and `steps`, the one with the highest mean headline on the run's own validation benches, whose `kinds` these
 * are; the earliest wins a tie. Results on other benches, with other settings or by other rewards have no say.
 */
export function bestStep(
  evaluations: readonly Result[],
  steps: readonly number[],
  kinds: readonly string[] = [],
): number | undefined {
  const kindIn = ({ summary, settings }: Result): string => kindOf(summary.bench, settings);
  // The kinds in a store of 0.2.0 hold the file's whole path.
  const isOfKind = (kind: string) => (one: Result) =>
    [kindIn(one), hashValue([one.storedAs, one.settings])].includes(kind);
  let benches = kinds.map((kind) => evaluations.filter(isOfKind(kind)));
  // A resumed run of 0.2.0 goes on with the first rows of its benches, which are not the sample that its recipe now means.
  if (benches.some(({ length }) => length === 0)) {
    const own = evaluations.filter((one) => isOwn(one) && isValidation(one.summary.bench));
    benches = [...groupBy(own, kindIn).values()];
  }
  const curves = benches.map(curveOf);
  let best: { step: number; value: number } | undefined;
  for (const step of [0, ...steps].sort((a, b) => a - b)) {
    const value = mean(curves.map((curve) => curve.get(step) ?? NaN));
    if (value > (best?.value ?? -Infinity)) best = { step, value };
  }
  return best?.step;
}
