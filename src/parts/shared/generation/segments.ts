// A group's rollouts as one tree, cut into segments at its forks.
import { buildPrefixTree } from '../../../inference/prefix-tree.js';
import type { PrefixNode } from '../../../inference/prefix-tree.js';
import { Choice } from '../../options.js';
import type { Rollout } from '../../seams.js';

export const segmentsOption = Choice(['forks', 'tokens'], {
  default: 'forks',
  description:
    'Rollouts share a segment where one branched from the other, or wherever they begin with the same tokens, which ' +
    'needs no tree.',
});

export interface Branched extends Rollout {
  /** For each token, the `sample` of the rollout that first wrote it. Unlike `parent`, it outlasts a filter. */
  sampledBy?: readonly number[];
}

export interface Segment {
  parent: Segment | undefined;
  /** It holds tokens `start` to `end - 1` of each of its members. */
  start: number;
  end: number;
  /** The indices of the rollouts that run through it. */
  members: number[];
}

/** Parents come before their children. A replay's forks were in another tree. */
export function segmentsOf(group: readonly Branched[], by: 'forks' | 'tokens'): Segment[] {
  const paths = group.map(({ tokens, sampledBy, origin }, index) =>
    by === 'tokens' ? tokens : (origin !== 'replay' && sampledBy) || tokens.map(() => -2 - index),
  );
  const { nodes, ends } = buildPrefixTree(paths);
  const segments = new Map<PrefixNode | undefined, Segment>();
  for (const node of nodes) {
    const parent = segments.get(node.parent);
    const start = parent?.end ?? 0;
    segments.set(node, { parent, start, end: start + node.tokens.length, members: [] });
  }
  ends.forEach((end, index) => {
    for (let segment = segments.get(end); segment; segment = segment.parent) segment.members.push(index);
  });
  return [...segments.values()];
}
