// What a model chose for itself as it read a sequence: for a mixture of experts, each token's experts.

/** Opaque to all but the model. It is JSON, so that it can wait in a part's state and travel between ranks. */
export interface Trace {
  /** In base 64: the ids that were read, as 32-bit numbers, and equally many bytes of choices for each. */
  readonly ids: string;
  readonly choices: string;
}

/** A model that chooses nothing leaves no trace. */
export const traceBytesPerToken = (choices: number): number =>
  choices && ((Int32Array.BYTES_PER_ELEMENT + choices) * 4) / 3;

const base64 = ({ buffer, byteOffset, byteLength }: ArrayBufferView): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString('base64');

export const packTrace = (ids: readonly number[], choices: Uint8Array): Trace => ({
  ids: base64(Int32Array.from(ids)),
  choices: base64(choices),
});

/** Each token's choices, for as long as `path` is what was traced. So a sequence that was edited since is still safe. */
export function choicesAlong(path: readonly number[], trace: Trace): Uint8Array[] {
  const [ids, all] = [Buffer.from(trace.ids, 'base64'), Buffer.from(trace.choices, 'base64')];
  const count = ids.length / Int32Array.BYTES_PER_ELEMENT;
  const [width, choices] = [all.length / count, [] as Uint8Array[]];
  for (let at = 0; at < count && ids.readInt32LE(4 * at) === path[at]; at++)
    choices.push(all.subarray(at * width, (at + 1) * width));
  return choices;
}
