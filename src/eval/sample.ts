// Which of a bench's problems a limit keeps.
import { GENERATED } from '../data/generated.js';
import { ORDER_COLUMN } from '../data/judging-spec.js';
import type { Bench, Problem } from '../data/types.js';
import { groupBy } from '../util/collections.js';
import { deriveSeed } from '../util/random.js';

/** A generated bench is drawn at random already. */
export const isGenerated = (bench: string): boolean => GENERATED.has(bench.replace(/[:@].*/s, ''));

/** In a fixed random order, of which a limit takes the start. A judge's two orders of a pair are neighbours, and go together. */
export function drawn({ name, problems, facets }: Bench): Problem[][] {
  const size = facets.includes(ORDER_COLUMN) ? 2 : 1;
  const units = [...groupBy(problems.keys(), (at) => Math.floor(at / size)).values()].map((rows) => ({
    own: rows.map((at) => problems[at]!),
    rank: isGenerated(name) ? 0 : deriveSeed('limit', problems[rows[0]!]!.id),
  }));
  return units.sort((a, b) => a.rank - b.rank).map(({ own }) => own);
}

export function inBenchOrder({ problems }: Bench, chosen: readonly Problem[]): Problem[] {
  const kept = new Set(chosen);
  return problems.filter((problem) => kept.has(problem));
}

/** The same for every run, and part of the sample of any larger limit. */
export function sampleOf(bench: Bench, limit = Infinity): Problem[] {
  if (limit >= bench.problems.length) return bench.problems;
  const units = drawn(bench);
  return inBenchOrder(bench, units.slice(0, Math.ceil(limit / units[0]!.length)).flat());
}
