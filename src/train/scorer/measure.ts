// What is measured of a scorer on held-out examples.
import type { Scorer } from '../../model/scorer.js';
import type { TokenOutputs } from '../../model/types.js';
import { comparisonsOf, CompletionScores } from '../../parts/shared/scorer/example.js';
import type { ScorerExample } from '../../parts/shared/scorer/example.js';
import { correlate } from '../../parts/shared/scorer/correlation.js';
import type { LossTerm } from '../../parts/seams.js';
import { mean, sum } from '../../util/numbers.js';

/** A loss's value on outputs that are already known. Its gradients are thrown away. */
export function measureTerm(term: LossTerm, examples: readonly ScorerExample[], current: TokenOutputs[]): number {
  const shares = examples.map(({ tokens }, index) => {
    const slice = { sequence: new Int32Array(tokens.length).fill(index), token: Int32Array.from(tokens.keys()) };
    return term.touches(index) ? term.objective(slice, current[index]!, structuredClone(current[index]!)) : 0;
  });
  return (term.offset ?? 0) + sum(shares);
}

/** How far a reward model's score follows length, and how well length alone would do. A tie counts as half. */
export function lengthBaselines(
  scorer: Scorer,
  examples: readonly ScorerExample[],
  current: TokenOutputs[],
): Record<string, number> {
  if (scorer.kind === 'prm') return {};
  const scores = new CompletionScores(scorer, examples, { current }).scores.map((row) =>
    mean(row.slice(0, scorer.members)),
  );
  const lengths = examples.map(({ tokens }) => tokens.length);
  const pairs = examples[0]!.labels ? [] : comparisonsOf(examples);
  return {
    length_correlation: correlate(scores, lengths).value,
    longer_accuracy: mean(
      pairs.map(([chosen, rejected]) => (Math.sign(lengths[chosen]! - lengths[rejected]!) + 1) / 2),
    ),
  };
}
