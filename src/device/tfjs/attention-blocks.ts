// Cuts a forest's attention into a few padded batches of dense blocks. A block is a run of new tokens with every key
// that any of them sees, so the completions to one prompt read its keys together.
import { SEGMENT_FIELDS } from '../types.js';
import type { AttentionShape, ForestLayout } from '../types.js';

export interface Segment {
  /** Its first token's place in the page table, counted in tokens. */
  start: number;
  length: number;
  position: number;
  /** How many of its tokens earlier batches put in the cache. */
  cached: number;
  /** The new tokens that lie in or below it. */
  begin: number;
  end: number;
}

interface Extent {
  queries: number;
  keys: number;
}

export interface Block extends Extent {
  firstToken: number;
  /** How many keys it takes from the start of each segment. */
  sources: Map<Segment, number>;
}

/** Blocks that are padded to one extent. */
export interface Batch extends Extent {
  blocks: Block[];
}

export interface BatchLimits {
  /** The most scores and gathered keys and values in a batch, unless one query alone has more. */
  elements: number;
  /** This many scores take as long as starting one more batch's operations. */
  overhead: number;
}

// Longer runs of queries would compute more of the scores that the causal mask discards.
const MOST_QUERIES = 256;
// Gathering a key and its value costs about as much as scoring it against this many tokens.
const GATHER_COST = 16;
const TOLERATED_PADDING = 1.25;

const costOf = ({ queries, keys }: Extent): number => keys * (queries + GATHER_COST);

/** Each segment's new tokens, in runs, with their ancestors. */
function* runsOf({ segments, positions }: ForestLayout, mostScores: number): Generator<Block> {
  const path: Segment[] = [];
  for (let at = 0; at < segments.length; at += SEGMENT_FIELDS) {
    const [start = 0, length = 0, position = 0, begin = 0, end = 0] = segments.subarray(at, at + SEGMENT_FIELDS);
    const segment = { start, length, position, begin, end, cached: Math.min(length, positions[begin]! - position) };
    while (path.length > 0 && path.at(-1)!.end <= begin) path.pop();
    const most = Math.max(1, Math.min(MOST_QUERIES, Math.floor(mostScores / (position + length))));
    const fresh = length - segment.cached;
    const size = Math.ceil(fresh / Math.ceil(fresh / most));
    for (let done = 0; done < fresh; done += size) {
      const queries = Math.min(size, fresh - done);
      const own = segment.cached + done + queries;
      const sources = new Map(path.map((ancestor) => [ancestor, ancestor.length])).set(segment, own);
      yield { firstToken: begin + done, queries, keys: position + own, sources };
    }
    path.push(segment);
  }
}

/** Joins neighbouring runs where the keys that they share outweigh the scores that their mask discards. */
function blocksOf(layout: ForestLayout, mostScores: number): Block[] {
  const blocks: Block[] = [];
  for (const run of runsOf(layout, mostScores)) {
    const last = blocks.at(-1);
    if (last) {
      const joined = { queries: last.queries + run.queries, keys: last.keys };
      for (const [segment, count] of run.sources) joined.keys += count - (last.sources.get(segment) ?? 0);
      if (joined.queries * joined.keys <= mostScores && costOf(joined) <= costOf(last) + costOf(run)) {
        Object.assign(last, joined);
        for (const [segment, count] of run.sources) last.sources.set(segment, count);
        continue;
      }
    }
    blocks.push(run);
  }
  return blocks;
}

export function batchesOf(layout: ForestLayout, shape: AttentionShape, limits: BatchLimits): Batch[] {
  const { heads, kvHeads, headSize } = shape;
  const batches: (Batch & { unpadded: number })[] = [];
  for (const block of blocksOf(layout, limits.elements / heads).sort((a, b) => costOf(b) - costOf(a))) {
    const grown = (batch: (typeof batches)[number]) => ({
      queries: Math.max(batch.queries, block.queries),
      keys: Math.max(batch.keys, block.keys),
      unpadded: batch.unpadded + costOf(block),
    });
    const home = batches.findLast((batch) => {
      const [extent, count] = [grown(batch), batch.blocks.length + 1];
      return (
        count * extent.keys * (heads * extent.queries + 2 * kvHeads * headSize) <= limits.elements &&
        count * costOf(extent) <= TOLERATED_PADDING * extent.unpadded + limits.overhead / heads
      );
    });
    if (home) Object.assign(home, grown(home)).blocks.push(block);
    else batches.push({ queries: block.queries, keys: block.keys, unpadded: costOf(block), blocks: [block] });
  }
  return batches;
}
