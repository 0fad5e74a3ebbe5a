import { cpuMemory } from '../cpu/memory.js';
import type { Memory } from '../memory.js';

const FLOAT = Float32Array.BYTES_PER_ELEMENT;
// Many of TensorFlow's GPU kernels count elements in 32 bits.
export const LARGEST_TENSOR = 2 ** 31 - 1;
// TensorFlow's libraries in the host's memory, or CUDA's context and kernels in the GPU's.
const LIBRARY_BYTES = { host: 300e6, gpu: 600e6 };

/** Attention computes at most `attentionElements` scores at once. */
export const tfjsMemory = (attentionElements: number, gpu?: Memory['gpu']): Memory => ({
  ...cpuMemory(FLOAT),
  // Starting an operation on a GPU takes as long as much arithmetic, so it wants larger batches.
  ...(gpu && { gpu, efficientMicroBatch: 4096, mostReplies: () => 256 }),
  bytesPerWeight: { plain: FLOAT, projection: FLOAT, frozen: FLOAT },
  // Every operation makes a new tensor.
  workingFactor: 4,
  largestTensor: LARGEST_TENSOR,
  overheadBytes({ chunkLogits, sampledLogits, attentionScores, headGradient }) {
    const [scores, logits] = [Math.min(attentionElements, attentionScores), Math.max(chunkLogits, sampledLogits)];
    // A gradient is added to by making two more of its size.
    const busiest = Math.max(6 * scores, 6 * logits, 3 * logits + 2 * headGradient);
    // On a GPU the next chunk's logits and log-probabilities are held too.
    const transient = busiest + (gpu ? 2 * chunkLogits : 0);
    return FLOAT * transient + LIBRARY_BYTES[gpu ? 'gpu' : 'host'];
  },
});
