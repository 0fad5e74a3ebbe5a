import { paddedKvWidth, qkvWidth } from '../memory.js';
import type { Memory } from '../memory.js';
import { NF4_BYTES } from '../nf4.js';

const FLOAT = Float32Array.BYTES_PER_ELEMENT;
const SMALL_MODEL_PARAMETERS = 20e6;
// The weights' rows that a backward product unpacks at once, and the rows of scores that a thread holds.
const BACKWARD_ROWS = 768;
const SCORE_ROWS = 48;
const THREAD_BYTES = 1e6;
// Not the real number, on which no result may depend.
const USUAL_THREADS = 16;

/** `packed` is the bytes of a weight in the form that the products read. */
export const cpuMemory = (packed: number): Memory => ({
  bytesPerWeight: { plain: FLOAT, projection: FLOAT + packed, frozen: packed, nf4: NF4_BYTES },
  bytesPerActivation: FLOAT,
  workingFactor: 2,
  // By this size each weight that is read is used a thousand times.
  efficientMicroBatch: 1024,
  cacheBytes: (shape) => FLOAT * paddedKvWidth(shape),
  savedAttentionBytes: (shape) => FLOAT * qkvWidth(shape),
  mostReplies: (parameters) => (parameters < SMALL_MODEL_PARAMETERS ? 256 : 64),
  // Each chunk reads and writes the head's whole gradient, so smaller ones are bound by memory traffic.
  headElements: () => 20e6,
  // The kernels' scratch lies outside the arena: for attention's backward pass or a product's, and for each thread.
  overheadBytes: ({ chunkLogits, trainedHeads, projection, longest }) =>
    FLOAT * chunkLogits +
    Math.max(2 * FLOAT * trainedHeads, BACKWARD_ROWS * (FLOAT + packed) * projection.inputs) +
    USUAL_THREADS * Math.max(THREAD_BYTES, SCORE_ROWS * FLOAT * longest),
});
