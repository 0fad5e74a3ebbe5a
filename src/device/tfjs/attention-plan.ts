// The indices, masks and rotary angles of one forest layout, put on the device once for all the layers. Queries, keys
// and values are addressed as rows of one head each, so a gather leaves them ready to multiply with no transpose.
import { range } from '../../util/collections.js';
import { sum } from '../../util/numbers.js';
import { PAGE_TOKENS } from '../types.js';
import type { AttentionShape, ForestLayout } from '../types.js';
import { batchesOf } from './attention-blocks.js';
import type { Batch, BatchLimits } from './attention-blocks.js';
import type { Handle } from './binding.js';
import type { Ops } from './ops.js';

export interface PlannedBatch {
  /** [kvHead][block][query], where a block's queries are its tokens for each head that shares the kvHead. */
  queryRows: Handle;
  /** [kvHead][block][key]: rows of the cache if there is one, or else of qkv. */
  keyRows: Handle;
  valueRows: Handle;
  /** [block][query][key], to add to the scores. */
  mask: () => Handle;
  /** Only without a cache. */
  backward?: {
    /** The three lists of rows above, joined along their last axis. */
    inputRows: Handle;
    outputRows: Handle;
    /** 0 for a query that is padding. */
    weights: Handle;
  };
}

export class AttentionPlan {
  /** Where only part of a head is rotated: the element that each one turns with. */
  readonly partners?: Handle;
  /**
   * [token * head][half][headSize / 2], or with `partners` [token * head][headSize]. They also scale the queries, and
   * leave the values alone.
   */
  readonly cosines: Handle;
  readonly sines: Handle;
  readonly batches: PlannedBatch[];
  /** [token * head]: where each lies in the batches' results, end to end. */
  readonly resultRows: Handle;
  /** With a cache: the rows of the new keys and values in qkv, and in the cache. */
  readonly stored?: { from: Handle; to: Handle };

  /** Call it within a scope. It lists in `held` what it keeps, for the caller to free, even if it throws. */
  constructor(
    private readonly ops: Ops,
    readonly shape: AttentionShape,
    readonly layout: ForestLayout,
    cached: boolean,
    limits: BatchLimits,
    private readonly held: Handle[],
  ) {
    const { heads, kvHeads, headSize, rotarySize } = shape;
    if (rotarySize > 0 && rotarySize < headSize) {
      const partnerOf = (at: number): number => (at < rotarySize ? (at + rotarySize / 2) % rotarySize : at);
      this.partners = this.holdRows(Int32Array.from(range(headSize), partnerOf));
    }
    [this.cosines, this.sines] = this.rotation();
    const batches = batchesOf(layout, shape, limits);
    const scores = sum(batches.map(({ blocks, queries, keys }) => blocks.length * queries * keys));
    const keepMasks = (scores * heads) / kvHeads <= limits.elements;
    this.batches = batches.map((batch) => ops.scope(() => this.planBatch(batch, cached, keepMasks)));
    this.resultRows = this.holdRows(resultRowsOf(batches, shape, layout.positions.length));
    if (!cached) return;
    const width = 2 * kvHeads;
    const [from, to] = [new Int32Array(layout.slots.length * width), new Int32Array(layout.slots.length * width)];
    layout.slots.forEach((slot, token) => {
      for (let head = 0; head < width; head++) {
        from[token * width + head] = token * (heads + width) + heads + head;
        to[token * width + head] = slot * width + head;
      }
    });
    this.stored = { from: this.holdRows(from), to: this.holdRows(to) };
  }

  private hold(handle: Handle): Handle {
    this.held.push(this.ops.keep(handle));
    return handle;
  }

  private holdRows(rows: Int32Array, shape = [rows.length]): Handle {
    return this.hold(this.ops.indices(shape, rows));
  }

  private rotation(): [cosines: Handle, sines: Handle] {
    const { ops } = this;
    const { heads, kvHeads, headSize, rotarySize, rotary, scale = 1 / Math.sqrt(headSize), queryGrowth } = this.shape;
    const { positions } = this.layout;
    const half = rotarySize / 2;
    const angles = new Float32Array(positions.length * 2 * headSize);
    positions.forEach((position, token) => {
      const [from, cosines, sines] = [position * rotarySize, 2 * token * headSize, (2 * token + 1) * headSize];
      for (let pair = 0; pair < half; pair++) {
        angles[cosines + pair] = angles[cosines + half + pair] = rotary[from + pair]!;
        angles[sines + pair] = -(angles[sines + half + pair] = rotary[from + half + pair]!);
      }
      angles.fill(1, cosines + rotarySize, sines);
    });
    const [cosines, sines] = ops.split(ops.floats([positions.length, 2, headSize], angles), [1, 1]);
    const perHead = (name: string, query: number, key: number, value: number): Handle =>
      ops.constant(`${name} ${heads} ${kvHeads} ${query}`, () => {
        const factorOf = (head: number): number => (head < heads ? query : head < heads + kvHeads ? key : value);
        return ops.floats([heads + 2 * kvHeads, 1], Float32Array.from(range(heads + 2 * kvHeads), factorOf));
      });
    let turned = perHead('turned', scale, 1, 0);
    if (queryGrowth) {
      const { rate, interval } = queryGrowth;
      const gains = Float32Array.from(positions, (position) => rate * Math.log1p(Math.floor(position / interval)));
      turned = ops.add(turned, ops.mul(ops.floats([positions.length, 1, 1], gains), perHead('queries', scale, 0, 0)));
    }
    const tables = [ops.add(ops.mul(cosines, turned), perHead('values', 0, 0, 1)), ops.mul(sines, turned)];
    const shape = this.partners ? [-1, headSize] : [-1, 2, headSize / 2];
    return tables.map((table) => this.hold(ops.reshape(table, shape))) as [Handle, Handle];
  }

  /** [block][query][key]: below 0 where the key has left the query's window. */
  private windowMargin({ blocks, keys }: Batch, tokens: Int32Array, shape: number[], window: number): () => Handle {
    const { ops } = this;
    const lastSeenFrom = new Float32Array(blocks.length * keys);
    blocks.forEach(({ sources }, block) => {
      let at = block * keys;
      for (const [{ position }, count] of sources)
        for (let key = 0; key < count; key++) lastSeenFrom[at++] = position + key + window - 1;
    });
    const positions = Float32Array.from(tokens, (token) => this.layout.positions[token]!);
    const ends = this.hold(ops.floats([blocks.length, 1, keys], lastSeenFrom));
    const queries = this.hold(ops.floats(shape, positions));
    return () => ops.sub(ends, queries);
  }

  private planBatch(batch: Batch, cached: boolean, keepMask: boolean): PlannedBatch {
    const { ops } = this;
    const { heads, kvHeads, window } = this.shape;
    const [count, group] = [batch.blocks.length, heads / kvHeads];
    const [queries, keys] = [queriesOf(batch, group), keysOf(batch, this.layout, cached)];
    const queryShape = [count, group * batch.queries, 1];
    const forEachKvHead = (rows: Handle, first: number, step: number): Handle => {
      const offsets = range(kvHeads).map((head) => first + head * step);
      const onDevice = ops.constant(`heads ${offsets.join()}`, () => ops.indices([kvHeads, 1, 1], offsets));
      return this.hold(ops.add(rows, onDevice));
    };
    const rowsOfQueries = (stride: number): Handle => {
      const rows = queries.tokens.map((token, at) => token * stride + (Math.floor(at / batch.queries) % group));
      return forEachKvHead(ops.indices(queryShape.slice(0, 2), rows), 0, group);
    };
    const firstKey = cached ? 0 : heads;
    const places = ops.indices(
      [count, batch.keys],
      keys.places.map((place) => place * (firstKey + 2 * kvHeads)),
    );

    const tokens = this.hold(ops.floats(queryShape, Float32Array.from(queries.tokens)));
    const [first, last] = [keys.first, keys.last].map((ends) => this.hold(ops.floats([count, 1, batch.keys], ends)));
    const inWindow = window ? this.windowMargin(batch, queries.tokens, queryShape, window) : undefined;
    const computeMask = (): Handle =>
      ops.tidy(() => {
        const onPath = ops.run('Minimum', [ops.sub(tokens, first!), ops.sub(last!, tokens)]);
        const margin = inWindow ? ops.run('Minimum', [onPath, inWindow()]) : onPath;
        return ops.mul(ops.run('Minimum', [margin, 0]), 1e30);
      });
    const mask = keepMask ? this.hold(computeMask()) : undefined;
    const queryRows = rowsOfQueries(heads + 2 * kvHeads);
    const [keyRows, valueRows] = [forEachKvHead(places, firstKey, 1), forEachKvHead(places, firstKey + kvHeads, 1)];
    const planned = { queryRows, keyRows, valueRows, mask: () => mask ?? computeMask() };
    if (cached) return planned;
    const inputRows = this.hold(ops.concat([queryRows, keyRows, valueRows], 2, 'int64'));
    const weights = this.hold(ops.floats(queryShape, queries.weights));
    return { ...planned, backward: { inputRows, outputRows: rowsOfQueries(heads), weights } };
  }
}

/** [block][head of the group][query]. Padding repeats a block's last token. */
function queriesOf({ blocks, queries }: Batch, group: number): { tokens: Int32Array; weights: Float32Array } {
  const tokens = new Int32Array(blocks.length * group * queries);
  const weights = new Float32Array(tokens.length);
  for (let at = 0; at < tokens.length; at++) {
    const [block, query] = [blocks[Math.floor(at / (group * queries))]!, at % queries];
    tokens[at] = block.firstToken + Math.min(query, block.queries - 1);
    weights[at] = Number(query < block.queries);
  }
  return { tokens, weights };
}

/** [block][key]: each key's slot or token, and the first and last of the new tokens that see it. None sees padding. */
function keysOf({ blocks, keys }: Batch, { pageTable }: ForestLayout, cached: boolean) {
  const places = new Int32Array(blocks.length * keys);
  const [first, last] = [new Float32Array(places.length), new Float32Array(places.length).fill(-1)];
  blocks.forEach(({ sources }, block) => {
    let at = block * keys;
    for (const [segment, count] of sources) {
      for (let key = 0; key < count; key++, at++) {
        first[at] = segment.begin + Math.max(0, key - segment.cached);
        last[at] = segment.end - 1;
        const place = segment.start + key;
        const page = pageTable[Math.floor(place / PAGE_TOKENS)]!;
        places[at] = cached ? page * PAGE_TOKENS + (place % PAGE_TOKENS) : segment.begin + key;
      }
    }
    places.fill(places[at - 1]!, at, (block + 1) * keys);
  });
  return { places, first, last };
}

function resultRowsOf(batches: readonly Batch[], { heads, kvHeads }: AttentionShape, tokens: number): Int32Array {
  const rows = new Int32Array(tokens * heads);
  const group = heads / kvHeads;
  let row = 0;
  for (const batch of batches) {
    for (let firstHead = 0; firstHead < heads; firstHead += group) {
      for (const { firstToken, queries } of batch.blocks) {
        for (let head = firstHead; head < firstHead + group; head++, row += batch.queries) {
          for (let query = 0; query < queries; query++) rows[(firstToken + query) * heads + head] = row + query;
        }
      }
    }
  }
  return rows;
}
