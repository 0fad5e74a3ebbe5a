import { paddedKvWidth, qkvWidth } from '../memory.js';
import type { Memory } from '../memory.js';
import { NF4_BYTES } from '../nf4.js';

const FLOAT = Float32Array.BYTES_PER_ELEMENT;
const SMALL_MODEL_PARAMETERS = 20e6;

/** `packed` is the bytes of a weight in the form that the products read. */
export const cpuMemory = (packed: number): Memory => ({
  bytesPerWeight: { plain: FLOAT, projection: FLOAT + packed, frozen: packed, nf4: NF4_BYTES },
  bytesPerTrainedWeight: 3 * FLOAT,
  bytesPerActivation: FLOAT,
  workingFactor: 2,
  // By this size each weight that is read is used a thousand times.
  efficientMicroBatch: 1024,
  cacheBytes: (shape) => FLOAT * paddedKvWidth(shape),
  savedAttentionBytes: (shape) => FLOAT * qkvWidth(shape),
  mostReplies: (parameters) => (parameters < SMALL_MODEL_PARAMETERS ? 256 : 64),
  // Each chunk reads and writes the head's whole gradient, so smaller ones are bound by memory traffic.
  headElements: () => 20e6,
  overheadBytes: ({ chunkLogits }) => FLOAT * chunkLogits,
});
