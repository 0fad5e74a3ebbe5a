// Reads completions' traces from the blocks' caches, which hold each token's choices beside its keys and values.
import { PAGE_TOKENS } from '../device/types.js';
import { packTrace } from '../model/trace.js';
import type { Trace } from '../model/trace.js';
import type { Caches } from '../nn/transformer.js';
import { range } from '../util/collections.js';
import { sum } from '../util/numbers.js';
import type { Branch } from './forest.js';

const lineageOf = (branch: Branch): Branch[] => [...(branch.parent ? lineageOf(branch.parent) : []), branch];

const slotsOf = ({ pages, offset, length }: Branch): number[] =>
  range(length).map(
    (at) => pages[Math.floor((offset + at) / PAGE_TOKENS)]! * PAGE_TOKENS + ((offset + at) % PAGE_TOKENS),
  );

/** Of the whole path to the end of each branch, which must all be computed. None if no block chooses anything. */
export async function readTraces({ byBlock }: Caches, branches: readonly Branch[]): Promise<Trace[]> {
  const choosers = [...byBlock].flatMap(([{ choices: chosen }, cache]) => (chosen ? { chosen, cache } : []));
  if (choosers.length === 0 || branches.length === 0) return [];
  const lineages = branches.map(lineageOf);
  const slots = Int32Array.from(lineages.flat().flatMap(slotsOf));
  const width = sum(choosers.map(({ chosen }) => chosen));
  const choices = new Uint8Array(slots.length * width);
  let first = 0;
  for (const { chosen, cache } of choosers) {
    const own = await cache.readChoices!(slots);
    for (let token = 0; token < slots.length; token++)
      for (let at = 0; at < chosen; at++) choices[token * width + first + at] = own[token * chosen + at]!;
    first += chosen;
  }
  let end = 0;
  return lineages.map((lineage) => {
    const ids = lineage.flatMap(({ tokens }) => tokens);
    return packTrace(ids, choices.subarray(end, (end += ids.length * width)));
  });
}
