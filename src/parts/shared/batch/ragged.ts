// Values for each token of each rollout, end to end, as the kernels take them.
import { range } from '../../../util/collections.js';
import type { Rollout } from '../../seams.js';

/** Member i runs from offsets[i] to offsets[i + 1] - 1. */
export function offsetsOf(members: readonly { length: number }[]): Int32Array {
  const offsets = new Int32Array(members.length + 1);
  members.forEach(({ length }, index) => (offsets[index + 1] = offsets[index]! + length));
  return offsets;
}

export function join(members: readonly ArrayLike<number>[]): Float32Array {
  const offsets = offsetsOf(members);
  const joined = new Float32Array(offsets.at(-1)!);
  members.forEach((member, index) => joined.set(member, offsets[index]));
  return joined;
}

/** The members share the memory of `joined`. */
export function split(joined: Float32Array, offsets: Int32Array): Float32Array[] {
  return range(offsets.length - 1).map((index) => joined.subarray(offsets[index], offsets[index + 1]));
}

/** 1 for each token that the policy wrote; undefined where it wrote all. */
export function writtenMask(rollouts: readonly Rollout[]): Float32Array | undefined {
  if (rollouts.every(({ written }) => !written)) return undefined;
  return join(rollouts.map(({ tokens, written }) => written ?? new Uint8Array(tokens.length).fill(1)));
}
