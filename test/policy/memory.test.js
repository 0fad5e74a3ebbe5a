import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { availableCores } from '../../dist/device/cpu/machine.js';
import { cpuMemory } from '../../dist/device/cpu/memory.js';
import { cudaMemory } from '../../dist/device/cuda/memory.js';
import { blueprintOf, countParameters, parseConfig } from '../../dist/families/catalog.js';
import { paddedKvWidth, qkvWidth } from '../../dist/device/memory.js';
import { resolveLora } from '../../dist/nn/lora.js';
import { memoryBudget, planMemory } from '../../dist/policy/memory.js';
import { scratch } from '../support/scratch.js';
import { QWEN3 } from './hollow.js';

const SMOLLM2 = {
  family: 'llama',
  biases: {},
  layers: 30,
  width: 576,
  heads: 9,
  kvHeads: 3,
  headSize: 64,
  mlpWidth: 1536,
  vocabulary: 49152,
  tiedHead: true,
};
const STEP = { prompts: 8, completionsPerPrompt: 8, promptTokens: 400, completionTokens: 300 };
const WORK = { training: STEP, generations: [STEP], frozenCopies: 0 };
const plan = (gigabytes, work) =>
  planMemory(SMOLLM2, { ...WORK, ...work }, { budget: gigabytes * 1e9, memory: cpuMemory(2) });

test('the expected peak covers the KV cache of a long evaluation', () => {
  const bench = { prompts: 500, completionsPerPrompt: 1, promptTokens: 100, completionTokens: 4000 };
  const cache = 64 * 4100 * 30 * 2 * 3 * 64 * 4;
  assert.ok(plan(20).expectedPeak < cache && plan(20, { generations: [STEP, bench] }).expectedPeak > 2.4e9 + cache);
});

test('a tighter budget shrinks micro-batches, then recomputes, then refuses; the expected peak stays within it', () => {
  assert.equal(countParameters(SMOLLM2), 134_515_008);
  const budgets = [20, 4, 3.4, 3];
  const plans = budgets.map((budget) => plan(budget));
  plans.forEach(({ expectedPeak }, at) => assert.ok(expectedPeak <= budgets[at] * 1e9));
  assert.deepEqual(
    plans.map(({ limits }) => [limits.microBatch < 1024, limits.recompute]),
    [
      [false, false],
      [false, false],
      [true, false],
      [false, true],
    ],
  );
  assert.throws(
    () => plan(2.5),
    /needs at least 2\.\d+ GB of memory \(2\.42 GB for weights and optimizer state\).*a smaller model/,
  );
  assert.throws(() => plan(3, { frozenCopies: 1 }), /no KL term/);
});

test('8-bit moments and more ranks make room, and a refusal names them where they would', () => {
  const state = { bits: 32, ranks: 1, dividesValues: false };
  const saved = (changed) => plan(20).expectedPeak - plan(20, { state: { ...state, ...changed } }).expectedPeak;
  // By hand. Gains stay whole, the table keeps float32, and a checkpoint passes two of the largest through the host.
  const [table, projections, gates] = [49152 * 576, 134_515_008 - 49152 * 576 - 35_136, 3072 * 576];
  assert.equal(saved({ bits: 8 }), projections * (6 - 8 / 256) - 8 * gates);
  assert.equal(saved({ ranks: 4 }), 6 * (table + projections) - 8 * table);
  assert.equal(saved({ ranks: 4, dividesValues: true }), 9 * (table + projections) - 8 * table);

  assert.throws(() => plan(2.5, { state }), /optimizer\.bits: 8.*, or 3 MPI ranks that each have this budget/);
  assert.ok(plan(2.5, { state: { ...state, ranks: 3 } }).expectedPeak <= 2.5e9);
  for (const hopeless of [() => plan(1.5, { state }), () => plan(2.5)])
    assert.throws(hopeless, ({ message }) => !/ranks|8-bit/.test(message));
});

test('a GPU that computes in bfloat16 is planned for by its own costs and sizes', () => {
  const memory = {
    gpu: { bytes: 80e9 },
    bytesPerWeight: { plain: 4, projection: 6, frozen: 2 },
    bytesPerActivation: 2,
    workingFactor: 2,
    efficientMicroBatch: 16384,
    cacheBytes: (shape) => 2 * paddedKvWidth(shape),
    savedAttentionBytes: (shape) => 2 * qkvWidth(shape) + 4 * shape.heads,
    mostReplies: () => 1024,
    headElements: (spare) => Math.min(600e6, Math.floor(spare / 60)),
    overheadBytes: ({ chunkLogits }) => 1e9 + 6 * chunkLogits,
  };
  const { limits } = planMemory(SMOLLM2, WORK, { budget: memoryBudget(undefined, memory), memory });
  assert.deepEqual([limits.microBatch, limits.replies, limits.headElements], [16384, 1024, 600e6]);

  // By hand: 35,136 of the weights are gains, and a chunk has 12,208 rows.
  const spare = 64e9 - (18 * 134_515_008 - 2 * 35_136) - 1e9 - 6 * 12_208 * 49152;
  const layer = 2 * (576 + 960 + 576 + 576 + 3072) + 4 * 9;
  assert.equal(limits.largestMicroBatch, Math.floor(spare / (1.05 * 32 * layer)));
  assert.equal(limits.cacheTokens, Math.floor((spare - 8 * 400 * 2 * layer) / (30 * 2 * 2 * 3 * 64)));

  const small = planMemory(SMOLLM2, WORK, { budget: 5e9, memory });
  assert.ok(small.limits.headElements < 50e6 && small.expectedPeak <= 5e9);
});

test("the thread count follows a container's quota", () => {
  assert.equal(availableCores(scratch({ 'cpu.max': '50000 100000\n' })), 1);
  assert.equal(availableCores(scratch({ 'cpu/cpu.cfs_quota_us': '100000\n', 'cpu/cpu.cfs_period_us': '100000\n' })), 1);
  assert.equal(availableCores(scratch({ 'cpu.max': 'max 100000\n' })), availableParallelism());
});

test('an instruction set can be forced, and one that cannot run is refused', () => {
  assert.equal(new CpuDevice('mixed', 'portable').description, 'cpu portable float32');
  assert.throws(() => new CpuDevice('mixed', 'portible'), /RLR_ISA: .*Did you mean "portable"/);
});

test("by default, a 12 GB card fits Qwen3-8B's shape at 4 bits with an evaluation, by generating fewer at once", () => {
  const config = parseConfig(QWEN3['8b'], '', 'config.json');
  const lora = resolveLora({ quantize: 'nf4' }, blueprintOf(config));
  const limitsOn = (bytes, completionTokens) => {
    const [memory, training] = [cudaMemory('bfloat16', bytes), { ...STEP, promptTokens: 512, completionTokens }];
    const generations = [training, { ...training, prompts: 500, completionsPerPrompt: 1 }];
    const budget = memoryBudget(undefined, memory);
    return planMemory(config, { training, generations, frozenCopies: 0, lora }, { budget, memory }).limits;
  };
  assert.deepEqual([limitsOn(12.5e9, 2048).replies, limitsOn(24e9, 2048).replies], [16, 256]);
  assert.throws(() => limitsOn(12.5e9, 4096), /Raise train.memory, since the GPU has 12.50 GB/);
  assert.throws(() => limitsOn(8e9, 2048), /Raise train.memory if the machine has more/);
});
