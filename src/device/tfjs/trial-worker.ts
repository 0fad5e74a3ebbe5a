// The process that trial.ts starts.
import { messageOf } from '../../util/errors.js';
import { loadTensorflow } from './load.js';
import { chooseGpu, listGpus } from '../nvidia.js';
import { reportFromTrial } from '../trial.js';
import type { Trial } from './trial.js';

const report = reportFromTrial<Trial>;

try {
  const settings = { card: chooseGpu(listGpus()), threads: 1, precision: 'float32' } as const;
  const { ops, version, card } = loadTensorflow({ binding: process.argv[2]! }, settings);
  report({ version, gpu: card !== undefined });
  // A product needs cuBLAS, and the rest need kernels that were built for this card.
  const result = ops.scope(() => {
    const x = ops.floats([2, 2], Float32Array.of(1, 2, 3, 4));
    return ops.download(ops.reduce('Sum', ops.run('Square', [ops.matMul(x, x)]))).join();
  });
  if (result !== '149,709') report({ error: `it computed ${result} in place of 149,709` });
} catch (error) {
  report({ error: messageOf(error instanceof Error ? (error.cause ?? error) : error).replace(/\s*\n\s*/g, ' ') });
}
