// Times the advantage and loss kernels on the processor and on the GPU, from host arrays to host arrays, as a loss
// would call them: `npm run build && node bench/gpu-policy.js [threads]`.
import { availableParallelism } from 'node:os';
import { table } from '../dist/cli/output.js';
import { policyCalls } from '../dist/device/cuda/policy-check.js';
import { openPolicyKernels } from '../dist/device/cuda/policy.js';
import { isEmulated, openRuntime } from '../dist/device/cuda/runtime.js';
import { addon } from '../dist/device/native.js';
import { median } from './support.js';

const SEQUENCE_TOKENS = 512;
const SIZES = [4096, 131_072, 2 ** 22];
// The emulator only shows that the script runs.
const REPEATS = isEmulated() ? 1 : 15;

/** The median in microseconds, after one call to warm up. */
function time(work) {
  const once = () => {
    const started = performance.now();
    work();
    return 1000 * (performance.now() - started);
  };
  once();
  return median(Array.from({ length: REPEATS }, once));
}

const threads = Number(process.argv[2] ?? availableParallelism());
addon().setThreads(threads);
const runtime = await openRuntime();
const places = [addon(), await openPolicyKernels(runtime)];

const rows = {};
for (const tokens of SIZES) {
  for (const [name, call] of Object.entries(policyCalls(tokens / SEQUENCE_TOKENS, SEQUENCE_TOKENS)))
    (rows[name] ??= []).push(...places.map((kernels) => time(() => kernels[name](...call)).toFixed(0)));
}

const heading = ['tokens:', ...SIZES.flatMap((tokens) => [`${tokens} cpu`, 'gpu'])];
console.log(
  `Microseconds a call, on ${threads} threads of the processor and on the ${runtime.facts.name}, with its copies.`,
);
console.log(table([heading, ...Object.entries(rows).map((row) => row.flat())]).join('\n'));
