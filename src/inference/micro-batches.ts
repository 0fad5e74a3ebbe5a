import type { ForestBatch, Targets } from '../device/types.js';
import { choicesAlong } from '../model/trace.js';
import { sum } from '../util/numbers.js';
import { TokenForest } from './forest.js';
import type { Branch } from './forest.js';
import type { Limits } from './limits.js';
import { buildPrefixTree, dictionaryOrder, sharedLength } from './prefix-tree.js';
import type { Path, PrefixNode } from './prefix-tree.js';
import type { Continuation, TokenSlice } from '../model/types.js';

// A cut computes the prefix at that point twice. Unless memory forces one, it may waste only this share of the work.
export const TOLERATED_WASTE = 1 / 16;

export interface MicroBatch extends ForestBatch {
  /** The batch's rows that predict a scored token, ascending. */
  rows: Int32Array;
  /** What each of those rows is asked for: a prompt's last row predicts the first token of all its rollouts. */
  targets: Targets;
  /** Whose token each target is. */
  owners: TokenSlice;
}

// Every id is below this.
const IDS = 2 ** 24;

/** 29 bits of FNV-1a, which is all that a number holds beside an id. */
function hashOf(bytes: Uint8Array): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return hash >>> 3;
}

/**
 * The last token predicts nothing, so it is never run through the model. Tokens are shared only if they follow the same
 * choices, so `path` holds a hash of those above each id.
 */
function inputOf({ context, tokens, follows }: Continuation): { path: Path; choices: Uint8Array[] } {
  const path = context.concat(tokens.slice(0, -1));
  const choices = follows ? choicesAlong(path, follows) : [];
  choices.forEach((own, at) => (path[at]! += IDS * hashOf(own)));
  return { path, choices };
}

/** Splits sequences into lists of indices, cutting where they share the least. */
export function splitBatch(
  sequences: readonly Continuation[],
  limits: Pick<Limits, 'microBatch' | 'largestMicroBatch'>,
): number[][] {
  const paths = sequences.map((sequence) => inputOf(sequence).path);
  const order = dictionaryOrder(paths).filter((index) => sequences[index]!.tokens.length > 0);
  const shared = order.map((index, at) => (at === 0 ? 0 : sharedLength(paths[order[at - 1]!]!, paths[index]!)));
  const ownTokensBefore = [0];
  order.forEach((index, at) => ownTokensBefore.push(ownTokensBefore[at]! + paths[index]!.length - shared[at]!));
  const sizeOf = (begin: number, end: number): number =>
    shared[begin]! + ownTokensBefore[end]! - ownTokensBefore[begin]!;

  const pieces: [begin: number, end: number][] = [];
  const divide = (begin: number, end: number): void => {
    const size = sizeOf(begin, end);
    const offCentre = (at: number): number => Math.abs(2 * at - begin - end);
    let cut = begin + 1;
    for (let at = cut + 1; at < end && size > limits.microBatch; at++) {
      if ((shared[at]! - shared[cut]! || offCentre(at) - offCentre(cut)) < 0) cut = at;
    }
    const worthCutting =
      size > limits.largestMicroBatch || (size > limits.microBatch && shared[cut]! <= size * TOLERATED_WASTE);
    const previous = pieces.at(-1);
    if (cut < end && worthCutting) {
      divide(begin, cut);
      divide(cut, end);
    } else if (previous && sizeOf(previous[0], end) <= limits.microBatch) {
      previous[1] = end;
    } else {
      pieces.push([begin, end]);
    }
  };
  if (order.length > 0) divide(0, order.length);
  return pieces.map(([begin, end]) => order.slice(begin, end));
}

/** Lays the chosen sequences out as one forest. */
export function buildMicroBatch(sequences: readonly Continuation[], members: readonly number[]): MicroBatch {
  const inputs = members.map((index) => inputOf(sequences[index]!));
  const tree = buildPrefixTree(inputs.map(({ path }) => path));
  const forest = new TokenForest();
  const branches = new Map<PrefixNode | undefined, Branch>();
  for (const node of tree.nodes) {
    const ids = node.tokens.map((token) => token % IDS);
    branches.set(node, forest.fork(branches.get(node.parent), ids));
  }
  const batch = forest.takeBatch();
  for (const [member, { choices }] of inputs.entries()) {
    if (choices.length === 0) continue;
    const byRow = (batch.layout.choices ??= new Array<Uint8Array | undefined>(batch.ids.length).fill(undefined));
    for (let branch = branches.get(tree.ends[member]); branch; branch = branch.parent)
      for (let at = 0; at < branch.length; at++) byRow[branch.firstRow + at] = choices[branch.position + at];
  }

  // The row that predicts each token, by member; then a counting sort by that row.
  const rowOf = new Int32Array(sum(members.map((sequence) => sequences[sequence]!.tokens.length)));
  const cursors = new Int32Array(batch.ids.length);
  let [next, rowCount] = [0, 0];
  for (const [member, sequence] of members.entries()) {
    const { context, tokens } = sequences[sequence]!;
    let branch = branches.get(tree.ends[member])!;
    for (let token = tokens.length - 1; token >= 0; token--) {
      const position = context.length - 1 + token;
      if (position < branch.position) branch = branch.parent!;
      const row = (rowOf[next + token] = branch.firstRow + position - branch.position);
      if (cursors[row]!++ === 0) rowCount++;
    }
    next += tokens.length;
  }

  const [rows, offsets] = [new Int32Array(rowCount), new Int32Array(rowCount + 1)];
  for (let row = 0, at = 0; row < cursors.length; row++) {
    if (cursors[row] === 0) continue;
    rows[at] = row;
    offsets[at + 1] = offsets[at]! + cursors[row]!;
    cursors[row] = offsets[at++]!;
  }

  const ids = new Int32Array(rowOf.length);
  const owners = { sequence: new Int32Array(ids.length), token: new Int32Array(ids.length) };
  next = 0;
  for (const sequence of members) {
    const { tokens } = sequences[sequence]!;
    for (let token = 0; token < tokens.length; token++) {
      const at = cursors[rowOf[next++]!]!++;
      ids[at] = tokens[token]!;
      owners.sequence[at] = sequence;
      owners.token[at] = token;
    }
  }
  return { ...batch, rows, targets: { offsets, ids }, owners };
}
