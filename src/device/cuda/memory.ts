import type { Memory } from '../memory.js';
import { NF4_BYTES } from '../nf4.js';
import type { Format } from '../types.js';
import { paddedHead } from './attention.js';
import { SCRATCH_BYTES } from './gpu.js';
import { rowBucket } from './products.js';
import { BYTES } from './tensors.js';

// The context, the libraries' kernels and the graphs.
export const DRIVER_BYTES = 700e6;
// A logit and its place among top-p's candidates, in the decoder's blocks and again in a step that admits new prompts.
const SAMPLED_LOGIT_BYTES = 16;
// A chunk of the head, with its gradient, and the next chunk's logits.
const bytesPerLogit = (format: Format): number => 2 * BYTES.float32 + BYTES[format];

export function cudaMemory(format: Format, bytes: number): Memory {
  const [size, master] = [BYTES[format], format === 'float32' ? 0 : BYTES.float32];
  return {
    gpu: { bytes },
    bytesPerWeight: { plain: size + master, projection: size + master, frozen: size, nf4: NF4_BYTES },
    bytesPerActivation: size,
    workingFactor: 2,
    // Each micro-batch reads and writes every gradient, and attention needs many runs to fill the GPU.
    efficientMicroBatch: 24576,
    cacheBytes: ({ kvHeads, headSize }) => size * 2 * kvHeads * paddedHead(headSize),
    savedAttentionBytes: ({ heads, kvHeads, headSize }) =>
      size * (heads + 2 * kvHeads) * paddedHead(headSize) + BYTES.float32 * heads,
    mostReplies: () => (bytes > 32e9 ? 1024 : 256),
    headElements: (spare) => Math.round(Math.max(4e6, Math.min(640e6, spare / 8 / bytesPerLogit(format)))),
    overheadBytes({ chunkLogits, sampledLogits, projection, longest, replies }) {
      const [weight, expanded] = [size * projection.weights, projection.quantized ? size * projection.weights : 0];
      // A product is first tried on a sample as large as its weight. A decoder lists each completion's whole path.
      const paths = Int32Array.BYTES_PER_ELEMENT * rowBucket(replies) * longest;
      const layers = weight + expanded + SAMPLED_LOGIT_BYTES * sampledLogits + paths;
      return DRIVER_BYTES + SCRATCH_BYTES + Math.max(bytesPerLogit(format) * chunkLogits, layers);
    },
  };
}
