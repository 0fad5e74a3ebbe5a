import type { ProblemList } from '../../../data/types.js';

/** The problems at these ascending indices. Of a mix, the parts that have any keep their weights. */
export function subsetOf(problems: ProblemList, indices: readonly number[]): ProblemList {
  const before = (index: number): number => indices.findLastIndex((own) => own < index) + 1;
  const parts = problems.parts?.map((part) => {
    const start = before(part.start);
    return { ...part, start, length: before(part.start + part.length) - start };
  });
  return {
    length: indices.length,
    at: (position) => (position < indices.length ? problems.at(indices[position]!) : undefined),
    parts: parts?.filter(({ length }) => length > 0),
  };
}
