// Finds what token sequences share, so that no caller has to say: a system prompt, a group's prompt, a tree's trunk.
import { range } from '../util/collections.js';

export type Path = readonly number[];

export interface PrefixNode {
  parent: PrefixNode | undefined;
  tokens: Path;
}

export interface PrefixTree {
  /** Parents come before their children. */
  nodes: PrefixNode[];
  /** Each path's last node; undefined for an empty path. */
  ends: (PrefixNode | undefined)[];
}

/** Of `a`, and `b` from `from` on. */
export function sharedLength(a: Path, b: Path, from = 0): number {
  const limit = Math.min(a.length, b.length - from);
  let length = 0;
  while (length < limit && a[length] === b[from + length]) length++;
  return length;
}

/** Indices of the paths in dictionary order, in which those that share the most are neighbours. */
export function dictionaryOrder(paths: readonly Path[]): number[] {
  return range(paths.length).sort((a, b) => {
    const at = sharedLength(paths[a]!, paths[b]!);
    return (paths[a]![at] ?? -1) - (paths[b]![at] ?? -1);
  });
}

export function buildPrefixTree(paths: readonly Path[]): PrefixTree {
  const order = dictionaryOrder(paths);
  const sorted = order.map((index) => paths[index]!);
  const tree: PrefixTree = { nodes: [], ends: paths.map(() => undefined) };

  // sorted[begin] to sorted[end - 1] all run through `parent`, which ends at `depth`.
  const branchOut = (parent: PrefixNode | undefined, depth: number, begin: number, end: number): void => {
    while (begin < end && sorted[begin]!.length === depth) tree.ends[order[begin++]!] = parent;
    while (begin < end) {
      const first = sorted[begin]!;
      let stop = begin + 1;
      while (stop < end && sorted[stop]![depth] === first[depth]) stop++;
      const shared = sharedLength(first, sorted[stop - 1]!);
      const node = { parent, tokens: first.slice(depth, shared) };
      tree.nodes.push(node);
      branchOut(node, shared, begin, stop);
      begin = stop;
    }
  };
  branchOut(undefined, 0, 0, paths.length);
  return tree;
}
