import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { labTask } from '../dist/lab/chains/task.js';
import { availableCores } from '../dist/device/cpu/machine.js';
import { addon } from '../dist/device/native.js';
import { dryRun } from '../dist/index.js';
import { range } from '../dist/util/collections.js';
import { algorithms, ppo } from './algorithms.js';
import { probes, tree } from './branches.js';
import { gpu } from './gpu.js';
import { history } from './history.js';
import { kernels } from './kernels.js';
import { dataset } from './large-dataset.js';
import { QWEN_SHAPES, writeQwenShape } from './large-model.js';
import { estimateScaling, twoRanks } from './mpi.js';
import { search } from './search.js';
import {
  gigabytes,
  inNode,
  inPython,
  median,
  once,
  root,
  run,
  scratch,
  show,
  showAtLeast,
  showUnder,
  Skipped,
} from './support.js';
import { tfjsSection } from './tfjs.js';
import {
  LONG_PROMPT,
  MODEL,
  openModel,
  operationsOf,
  REFERENCE,
  requireWholeSteps,
  writePrompts,
  writeRecipe,
} from './workloads.js';

const rlr = (args, env) => run(process.execPath, [join(root, 'bin/rlr.js'), ...args], env);
const chosenSet = (name = process.env.RLR_ISA) => addon().instructionSets.find((set) => !name || set.name === name);

/** Operations a second on all cores with nothing but multiplications in registers: the best of many short bursts. */
function peakOf(kernels) {
  addon().setThreads(availableCores());
  const rates = range(40).map(() => {
    const started = performance.now();
    return kernels.spinArithmetic(2_500_000) / ((performance.now() - started) / 1000);
  });
  return Math.max(...rates);
}

/** The median step. With several, the first is left out as a warm-up. */
async function timeStep(workload, steps, { threads, device, env, changes, ...train } = {}) {
  const recipe = await writeRecipe(workload, { steps, ...train }, changes);
  const result = inNode('time-training.js', { recipe, threads, device, folder: scratch }, env);
  requireWholeSteps(result.steps, workload);
  const timed = result.steps.slice(steps > 1 ? 1 : 0);
  const middle = median(timed.map(({ seconds }) => seconds));
  return { ...timed.find(({ seconds }) => seconds === middle), peakBytes: result.peakBytes, recipe };
}

async function showShareOfPeak(seconds, kernels, target) {
  const [rate, peak] = [operationsOf((await openModel()).config, REFERENCE) / seconds, peakOf(kernels)];
  const label = `${(rate / 1e9).toFixed(0)} of the ${kernels.arithmetic} peak, ${(peak / 1e9).toFixed(0)} GOP/s`;
  if (target) showAtLeast(label, (100 * rate) / peak, target, '%', 0);
  else show(label, `${((100 * rate) / peak).toFixed(0)}%`);
}

const referenceStep = once(() => timeStep(REFERENCE, 4));

/** Finds TRL's fastest precision on a short step, since a slow one can take many minutes on a whole one. */
const trlPrecision = once(async () => {
  const short = { ...REFERENCE, promptTokens: 8, completionTokens: 6 };
  const request = { model: MODEL, data: await writePrompts(short), ...short, steps: 2 };
  const trials = inPython('trl_peer.py', { ...request, precisions: ['float32', 'bfloat16', 'mixed'] }).trials;
  show(
    'TRL on a short step',
    trials.map(({ precision, seconds }) => `${precision} ${seconds.toFixed(1)} s`).join(', '),
  );
  return trials.toSorted((a, b) => a.seconds - b.seconds)[0].precision;
});

async function compareWithTrl(workload, ownSeconds, steps, target) {
  const precision = await trlPrecision();
  const request = { model: MODEL, data: await writePrompts(workload), ...workload, steps, precisions: [precision] };
  const { trials, peakBytes, versions } = inPython('trl_peer.py', request);
  show(`${versions}, ${precision}`, `${trials[0].seconds.toFixed(1)} s, ${gigabytes(peakBytes)}`);
  showAtLeast('speed against TRL', trials[0].seconds / ownSeconds, target, 'x', 1);
}

async function showMemory({ recipe, peakBytes }) {
  const expected = (await dryRun({ recipe })).memory.expected_peak;
  showUnder(
    `--dry-run expects ${gigabytes(expected)}, which is off by`,
    100 * Math.abs(expected / peakBytes - 1),
    25,
    '%',
    0,
  );
}

const describeStep = ({ seconds, generate, update, peakBytes }) =>
  `${seconds.toFixed(1)} s (generate ${generate.toFixed(1)}, update ${update.toFixed(1)}), ${gigabytes(peakBytes)}`;

export const SECTIONS = {
  async reference() {
    const step = await referenceStep();
    const { name, mixed, float32 } = chosenSet();
    show(`rlr, ${name} ${mixed.arithmetic}`, describeStep(step));
    await showShareOfPeak(step.seconds, mixed, 60);
    if (mixed.arithmetic !== 'float32') await showShareOfPeak(step.seconds, float32);
    showUnder('peak resident memory', step.peakBytes / 1e9, 3.5, ' GB');
    await showMemory(step);
    showUnder('all but generating and updating', 100 * (1 - (step.generate + step.update) / step.seconds), 3, '%');
    await compareWithTrl(REFERENCE, step.seconds, 2, 6);
  },

  async 'long-prompt'() {
    const step = await timeStep(LONG_PROMPT, 2);
    show('rlr', describeStep(step));
    await showMemory(step);
    await compareWithTrl(LONG_PROMPT, step.seconds, 1, 15);
  },

  async avx2() {
    if (!chosenSet('avx2')) throw new Skipped('this processor has no AVX2');
    const step = await timeStep(REFERENCE, 2, { precision: 'float32', env: { RLR_ISA: 'avx2' } });
    show('rlr, avx2 float32', describeStep(step));
    await showShareOfPeak(step.seconds, chosenSet('avx2').float32, 60);
  },

  async lora() {
    const source = writeQwenShape(QWEN_SHAPES['1.5b'], (await openModel()).files);
    const changes = { model: { source, chat: false }, lora: {}, algorithm: { kl: 0.02 } };
    // One of the reference step's groups fills a micro-batch, and more of them would only come one after another.
    const step = await timeStep({ ...REFERENCE, prompts: 1 }, 1, { changes });
    show("Qwen2.5-1.5B's shape, with KL, one group", describeStep(step));
    showUnder('peak resident memory', step.peakBytes / 1e9, 8, ' GB');
    await showMemory(step);
  },

  gpu,

  tfjs: () => tfjsSection({ timeStep, describeStep }),

  async scaling() {
    const usual = await referenceStep();
    const two = availableCores() === 2 ? usual : await timeStep(REFERENCE, 2, { threads: 2 });
    const one = await timeStep(REFERENCE, 2, { threads: 1 });
    showAtLeast(
      `two threads (${two.seconds.toFixed(1)} s) against one (${one.seconds.toFixed(1)} s)`,
      one.seconds / two.seconds,
      1.8,
      'x',
    );
    const tenfold = await timeStep({ ...REFERENCE, prompts: 10 * REFERENCE.prompts }, 1, { memory: '3.5GB' });
    showUnder(`ten times the rollouts (${tenfold.seconds.toFixed(0)} s)`, tenfold.seconds / usual.seconds, 11, 'x');
    showUnder('its peak memory, with train.memory: 3.5GB', tenfold.peakBytes / 1e9, 3.5, ' GB');
  },

  mpi: twoRanks,

  'mpi-estimate': estimateScaling,

  generation() {
    const [counts, promptTokens, completionTokens] = [[32, 64], 96, 96];
    const own = inNode('time-generation.js', { counts, promptTokens, completionTokens });
    const speed = (count, seconds) => `${((count * completionTokens) / seconds).toFixed(0)} tokens/s`;
    counts.forEach((count, at) => show(`rlr, ${count} rollouts`, speed(count, own[at])));
    const { LLAMA_BATCHED_BENCH: program, LLAMA_GGUF: weights } = process.env;
    if (!program || !weights)
      throw new Skipped("set LLAMA_BATCHED_BENCH to llama.cpp's llama-batched-bench, and LLAMA_GGUF to SmolLM2 in f16");
    const shape = ['-npp', promptTokens, '-ntg', completionTokens, '-npl', counts.join(','), '-pps', '-c', 16384];
    const settings = [
      ['-fa', 'on'],
      ['-fa', 'off'],
      ['-fa', 'on', '--kv-unified'],
    ];
    const results = settings.flatMap((setting) => {
      const { stdout } = run(
        program,
        ['-m', weights, '-t', availableCores(), ...shape, ...setting, '--output-format', 'jsonl'].map(String),
      );
      return stdout
        .split('\n')
        .filter((line) => line.startsWith('{'))
        .map((line) => ({ ...JSON.parse(line), setting: setting.join(' ') }));
    });
    counts.forEach((count, at) => {
      const [best] = results.filter(({ pl }) => pl === count).sort((a, b) => a.t - b.t);
      show(`llama.cpp, ${count} rollouts (${best.setting})`, speed(count, best.t));
      showAtLeast('speed against llama.cpp', best.t / own[at], 1, 'x');
    });
  },

  lab() {
    const env = { RLR_CACHE: join(scratch, 'cache'), RLR_STORE: join(scratch, 'lab') };
    const { stdout, seconds } = rlr(['train', 'lab', '--json'], env);
    const { steps, evals } = JSON.parse(stdout);
    showUnder(
      `rlr train lab (accuracy ${evals.map(({ accuracy }) => accuracy.toFixed(2)).join(' to ')})`,
      seconds,
      40,
      ' s',
      1,
    );

    // Completions lengthen as the model learns, so both sides time the same steps from the same start.
    const timed = inNode('time-training.js', { recipe: 'lab', folder: scratch }, env).steps;
    const own = median(timed.map((step) => step.seconds));
    show(
      'its RL step',
      `${(1000 * own).toFixed(0)} ms, completions of ${median(steps.map(({ metrics }) => metrics.length)).toFixed(0)} tokens`,
    );
    const stages = join(env.RLR_CACHE, 'stages');
    const model = join(
      stages,
      readdirSync(stages).find((name) => !name.endsWith('.lock')),
    );
    const { train } = labTask();
    const problems = range(16 * steps.length)
      .map((index) => train.at(index))
      .map(({ prompt, answer }) => [prompt, answer]);
    const peer = inPython('lab_peer.py', { model, problems });
    show(
      'the same step in PyTorch',
      `${(1000 * median(peer.seconds)).toFixed(0)} ms, completions of ${median(peer.lengths).toFixed(0)} tokens`,
    );
    showAtLeast('speed against PyTorch', median(peer.seconds) / own, 5, 'x', 1);
  },

  probes,
  tree,
  kernels,
  algorithms,
  ppo,

  async sharing() {
    const env = { RLR_CACHE: join(scratch, 'sharing'), RLR_STORE: join(scratch, 'sharing') };
    const args = [
      'train',
      'lab',
      '--set',
      'stages.base.train.steps=50',
      '--set',
      'train.steps=20',
      '--set',
      'eval.limit=2',
    ];
    const start = () =>
      promisify(execFile)(process.execPath, [join(root, 'bin/rlr.js'), ...args], { env: { ...process.env, ...env } });
    await start();
    const { seconds: alone } = rlr(args, env);
    const started = performance.now();
    await Promise.all([start(), start()]);
    const together = (performance.now() - started) / 1000;
    showUnder(`two runs on all cores at once, against one (${alone.toFixed(1)} s)`, together / alone, 2.5, 'x');
  },

  startup() {
    const folder = join(scratch, 'startup');
    mkdirSync(folder);
    const env = { RLR_STORE: folder, RLR_CACHE: folder };
    const brief = ['stages.base.train.steps=1', 'train.steps=1', 'rewards=[random]', 'eval.limit=2'];
    for (let made = 0; made < 3; made++) rlr(['train', 'lab', ...brief.flatMap((setting) => ['--set', setting])], env);
    for (const command of ['--help', 'runs'])
      showUnder(`rlr ${command}`, median(range(15).map(() => rlr([command], env).seconds)), 0.2, ' s', 3);
  },

  dataset,

  history,

  search,

  grader() {
    if (!process.env.RLR_DATA) throw new Skipped('set RLR_DATA to a folder with grading/graded-outputs.jsonl');
    console.log(
      run(process.execPath, [join(root, 'bench/grader.js')])
        .stdout.trimEnd()
        .replace(/^/gm, '  '),
    );
  },
};
