// The GPU step, in rlr and in TRL, for `npm run bench -- gpu` and `npm run gpu-check`.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { chooseGpu, listGpus } from '../dist/device/nvidia.js';
import { runs, show as showRun } from '../dist/index.js';
import { QWEN_SHAPES, writeQwenShape } from './large-model.js';
import { gigabytes, median, pacedRun, requirePython, root, run, scratch, show, Skipped } from './support.js';
import { requireWholeSteps, writePrompts, writeRecipe } from './workloads.js';

export const GPU_STEP = { prompts: 32, promptTokens: 256, group: 8, completionTokens: 512 };
export const TRL_SETTINGS = { generate: { continuous: false }, 'continuous batching': { continuous: true } };

/**
 * How far the GPU's used memory rose during `work`, as nvidia-smi saw it, if there is one.
 * Asking can hold the driver up, so no time is taken from `work`.
 */
async function peakGpuBytesDuring(work) {
  const gpu = chooseGpu(listGpus());
  if (!gpu?.totalBytes) return void (await work());
  const flags = [`--id=${gpu.id}`, '--query-gpu=memory.used', '--format=csv,noheader,nounits'];
  const used = async () => 2 ** 20 * Number((await promisify(execFile)('nvidia-smi', flags)).stdout);
  const before = await used();
  const done = work().then(() => true);
  let peak = before;
  for (let ended = false; !ended; peak = Math.max(peak, await used()))
    ended = await Promise.race([done, setTimeout(50)]);
  return peak - before;
}

/** The median of `count` steps, after two that compile, capture and allocate. The run ends before any checkpoint. */
export async function timeGpuStep(workload, count = 5) {
  const recipe = await writeRecipe(workload, { steps: 1000 });
  const folder = mkdtempSync(join(scratch, 'gpu-'));
  const steps = [];
  const keep = (step) => (steps.push(step), console.error(`step ${steps.length}: ${describeStep(step)}`));
  let training;
  const peakBytes = await peakGpuBytesDuring(async () => {
    training = pacedRun({ recipe, device: 'cuda', folder });
    training.child.stderr.pipe(process.stderr);
    keep(await training.warm);
    keep(await training.step());
  });
  while (steps.length < 2 + count) keep(await training.step());
  await training.end();

  const store = join(folder, readdirSync(folder)[0]);
  const stored = (await showRun({ store, run: (await runs({ store })).runs[0].run })).steps;
  if (stored.length !== steps.length) throw new Error(`${stored.length} of ${steps.length} steps are on record`);
  requireWholeSteps(stored, workload);
  if (stored.some(({ metrics }) => metrics.refused_updates > 0)) throw new Error('a gradient was not finite');
  const dryRun = ['train', recipe, '--device', 'cuda', '--dry-run', '--json', '--store', store];
  const plan = JSON.parse(run(process.execPath, [join(root, 'bin/rlr.js'), ...dryRun]).stdout);
  const middle = median(steps.slice(2).map(({ seconds }) => seconds));
  const { seconds, generate, update } = steps.find((step) => step.seconds === middle);
  return {
    ...{ seconds, generate, update, peakBytes, device: plan.model.device, memory: plan.memory },
    logprobGap: Math.max(...stored.map(({ metrics }) => metrics.logprob_gap)),
    steps: steps.map(({ seconds, generate, update }, at) => ({ seconds, generate, update, ...stored[at].metrics })),
  };
}

/**
 * The faster of two steps, with weights, gradients and moments all in bfloat16. `peakBytes` counts tensors alone.
 * After `limit` seconds, or a failure, the steps that were done count.
 */
export async function timeTrl(workload, setting, limit, device = 'cuda') {
  const python = requirePython('trl', 'datasets');
  const data = await writePrompts(workload);
  const request = { ...workload, ...setting, data, device, steps: 2, precisions: ['bfloat16'] };
  const child = spawn(python, [join(root, 'bench/peers/trl_peer.py'), JSON.stringify(request)], {
    env: { ...process.env, HF_HUB_OFFLINE: '1' },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: Math.max(1, Math.round(1000 * limit)),
    killSignal: 'SIGKILL',
  });
  const steps = [];
  createInterface(child.stdout).on('line', (line) => {
    if (!line.startsWith('{"seconds"')) return;
    steps.push(JSON.parse(line));
    console.error(`TRL's step ${steps.length}: ${describeStep(steps.at(-1))}`);
  });
  const [code, signal] = await once(child, 'close');
  const ending = child.killed ? `was stopped after ${limit.toFixed(0)} s` : `ended with ${signal ?? code}`;
  if (steps.length === 0) throw new (child.killed ? Skipped : Error)(`TRL ${ending}, before its first step was done`);
  const [fastest] = steps.toSorted((a, b) => a.seconds - b.seconds);
  return { ...fastest, peakBytes: steps.at(-1).peakBytes, steps, ...(steps.length < 2 && { ending }) };
}

export const describeStep = ({ seconds, generate, update }) =>
  `${seconds.toFixed(2)} s (generate ${generate.toFixed(2)}, update ${update.toFixed(2)})`;

export async function gpu() {
  if (!chooseGpu(listGpus())) throw new Skipped('this needs an NVIDIA GPU');
  const workload = { ...GPU_STEP, model: writeQwenShape(QWEN_SHAPES['0.5b']) };
  const own = await timeGpuStep(workload);
  show(`rlr, ${own.device}`, `${describeStep(own)}, logprob_gap ${own.logprobGap}`);
  const peak = own.peakBytes === undefined ? 'unknown' : gigabytes(own.peakBytes);
  show('peak GPU memory', `${peak}; --dry-run expects ${gigabytes(own.memory.expected_peak)}`);
  for (const [name, setting] of Object.entries(TRL_SETTINGS)) {
    const peer = await timeTrl(workload, setting, 600);
    show(`${peer.versions}, ${name}`, `${describeStep(peer)}, ${gigabytes(peer.peakBytes)}`);
    show('speed against it', `${(peer.seconds / own.seconds).toFixed(1)}x`);
  }
}
