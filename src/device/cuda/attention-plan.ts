// Divides a forest's attention among blocks of threads. native/cuda/attention.h explains rows and runs.
import { SEGMENT_FIELDS } from '../types.js';
import type { ForestLayout } from '../types.js';

// The rows of a query run, and kKeyTokens in native/cuda/attention-backward.cu.
const RUN_ROWS = 64;
export const KEY_TOKENS = 64;
// A prompt's keys are seen by all its completions. Their rows are cut into runs, which makes about this many blocks more.
const EXTRA_KEY_BLOCKS = 1024;
const SHORTEST_KEY_RUN = 512;

/** New tokens that follow one another on one path, which ends in `segment`. */
export interface Chain {
  begin: number;
  end: number;
  segment: number;
}

/** `segments` are those of native/cuda/forest.cu. The tokens from t to ends[t] - 1 descend from t. */
export function chainsOf(layout: ForestLayout): { segments: number[]; chains: Chain[]; ends: Int32Array } {
  const segments: number[] = [];
  const chains: Chain[] = [];
  const ends = new Int32Array(layout.positions.length);
  const path: { index: number; end: number }[] = [];
  for (let index = 0, at = 0; at < layout.segments.length; index++, at += SEGMENT_FIELDS) {
    const [start = 0, length = 0, position = 0, begin = 0, end = 0] = layout.segments.subarray(at, at + SEGMENT_FIELDS);
    while (path.length > 0 && path.at(-1)!.end <= begin) path.pop();
    const parent = path.at(-1)?.index ?? -1;
    path.push({ index, end });
    segments.push(start, length, position, begin, parent);
    const fresh = position + length - layout.positions[begin]!;
    if (fresh <= 0) continue;
    ends.fill(end, begin, begin + fresh);
    const last = chains.at(-1);
    if (last?.segment === parent && fresh === length) Object.assign(last, { end: begin + fresh, segment: index });
    else chains.push({ begin, end: begin + fresh, segment: index });
  }
  return { segments, chains, ends };
}

/** `paths` says where each chain's slots begin. The longest runs come first, so that none is left to finish alone. */
export function queryRuns(chains: readonly Chain[], paths: readonly number[], positions: Int32Array, group: number) {
  const runs: number[][] = [];
  chains.forEach(({ begin, end }, chain) => {
    for (let row = begin * group; row < end * group; row += RUN_ROWS)
      runs.push([row, Math.min(end * group, row + RUN_ROWS), paths[chain]!]);
  });
  const positionOf = (run: number[]): number => positions[Math.floor(run[0]! / group)]!;
  return runs.sort((a, b) => positionOf(b) - positionOf(a)).flat();
}

export function keyRuns(
  ends: Int32Array,
  positions: Int32Array,
  group: number,
  kvHeads: number,
  window?: number,
): { runs: number[]; firstPartials: number[] } {
  const spans: [first: number, rows: number][] = [];
  for (let first = 0; first < ends.length; first += KEY_TOKENS) {
    const largest = (values: Int32Array): number => Math.max(...values.subarray(first, first + KEY_TOKENS));
    let end = largest(ends);
    // The last tokens may be past the window of every one of these keys.
    if (window) for (const limit = largest(positions) + window; positions[end - 1]! >= limit;) end--;
    spans.push([first, (end - first) * group]);
  }
  const total = spans.reduce((rows, span) => rows + span[1], 0);
  const longest = Math.max(SHORTEST_KEY_RUN, (total * kvHeads) / EXTRA_KEY_BLOCKS);
  const [runs, firstPartials] = [[] as number[][], [0]];
  for (const [first, rows] of spans) {
    const size = RUN_ROWS * Math.ceil(rows / Math.ceil(rows / longest) / RUN_ROWS);
    for (let done = 0; done < rows; done += size)
      runs.push([first, first * group + done, first * group + Math.min(rows, done + size), runs.length]);
    firstPartials.push(runs.length);
  }
  return { runs: runs.sort((a, b) => b[2]! - b[1]! - (a[2]! - a[1]!)).flat(), firstPartials };
}
