// Turns a memory budget into batch limits. They decide how work is cut up, and change results only by rounding.
import { availableMemory } from '../device/cpu/machine.js';
import { PAGE_TOKENS } from '../device/types.js';
import { qkvWidth } from '../device/memory.js';
import type { Memory, Storage } from '../device/memory.js';
import { traceBytesPerToken } from '../model/trace.js';
import { formatBytes, parseBytes } from '../util/bytes.js';
import { UserError } from '../util/errors.js';
import { greatest, sum } from '../util/numbers.js';
import { blueprintOf } from '../families/catalog.js';
import { countWeights } from '../nn/parameters.js';
import type { ParameterSpec } from '../nn/parameters.js';
import type { Blueprint } from '../nn/blueprint.js';
import type { TransformerConfig } from '../families/config.js';
import { statesFor } from '../inference/branch-states.js';
import { headChunkRows } from '../inference/limits.js';
import type { Limits } from '../inference/limits.js';
import { loraBlueprintOf, resolveLora } from '../nn/lora.js';
import type { LoraSettings } from '../nn/adapter.js';
import { stateBytesOf } from '../nn/states.js';
import { TOLERATED_WASTE } from '../inference/micro-batches.js';
import { storageOf } from '../nn/weights.js';
import type { Role } from '../nn/weights.js';
import { bytesElsewhere, passingBytes, stateBytes, WHOLE_STATE } from './trained-bytes.js';
import type { StateLayout } from './trained-bytes.js';

/** The largest batch of one kind. */
export interface Demand {
  prompts: number;
  completionsPerPrompt: number;
  promptTokens: number;
  completionTokens: number;
}

export interface Workload {
  training?: Demand;
  /** Rollouts and evaluations. */
  generations: Demand[];
  /** Other models of the same shape that are held meanwhile, such as the reference. */
  frozenCopies: number;
  /** Models that share no weights with the policy, such as a teacher or a reward model. Most are frozen. */
  separate?: readonly { config: TransformerConfig; lora?: LoraSettings; optimised?: boolean }[];
  /** Other models whose weights change: by an optimizer, as a critic's do, or only by blending. */
  learners?: readonly { optimised: boolean }[];
  lora?: LoraSettings;
  /** The policy's scalar head alone is trained. */
  frozenTrunk?: boolean;
  /** A step generates in several rounds, so the KV cache should hold all that it generates. */
  rounds?: boolean;
  /** Of the optimizer, where the device offers a choice. */
  state?: StateLayout;
}

export interface MemoryPlan {
  limits: Limits;
  /** Peak resident bytes if every completion runs to its limit. */
  expectedPeak: number;
}

export interface MemoryOptions {
  budget: number;
  memory: Memory;
  microBatch?: number;
  recompute?: boolean;
}

// Node, its heap and the loaded libraries; then the tokenizer's tables, for each entry of the vocabulary.
const PROCESS_BYTES = 110e6;
const TOKENIZER_BYTES_PER_ID = 3000;
// Freed memory is not always the right size for the next request.
const FRAGMENTATION = 1.05;
// A tight budget generates fewer completions at once, down to this many.
const FEWEST_REPLIES = 16;
// Those that a refusal may suggest.
const RANK_COUNTS = [2, 3, 4, 6, 8, 16];

/** `setting` is train.memory. The default leaves a fifth of the machine's memory or, on a GPU, of the GPU's. */
export function memoryBudget(setting: string | undefined, { gpu }: Pick<Memory, 'gpu'> = {}): number {
  if (setting !== undefined) return parseBytes(setting);
  const whole = gpu ? gpu.bytes : availableMemory();
  if (whole === undefined)
    throw new UserError(
      'nvidia-smi does not tell how much memory this GPU has. Set train.memory in a recipe, such as 16GB, or use --device cpu.',
    );
  return Math.round(0.8 * whole);
}

/** What the blocks take for each token. */
export function bytesPerToken({ layers, blocks, finalNorm }: Blueprint, memory: Memory) {
  const keptByLayer = layers.map((layer) => sum(layer.map((block) => block.cost(memory).kept)));
  const largest = Math.max(...keptByLayer);
  const working = Math.max(memory.workingFactor * largest, ...blocks.map((block) => block.cost(memory).scratch ?? 0));
  const inputs = layers.length * memory.bytesPerActivation * finalNorm.width;
  return {
    working,
    kept: FRAGMENTATION * (sum(keptByLayer) + working),
    recomputed: FRAGMENTATION * (inputs + largest + working),
    cached: sum(blocks.map((block) => block.cost(memory).cached)),
  };
}

/** The bytes of every model's weights, gradients and moments. */
function weightBytes(whole: Blueprint, work: Workload, memory: Memory): number {
  const { state = WHOLE_STATE } = work;
  const bytesIn = (spec: ParameterSpec, storage: Storage): number =>
    spec.rows * spec.columns * memory.bytesPerWeight[storage]! - bytesElsewhere(spec, storage, state);
  const bytesOf = (specs: ParameterSpec[], role: Role, lora?: LoraSettings): number =>
    sum(specs.map((spec) => bytesIn(spec, storageOf(spec, role, lora?.quantize))));
  const separate = (work.separate ?? []).map((other) => {
    const blueprint = blueprintOf(other.config);
    const own = other.lora ? loraBlueprintOf(blueprint, other.lora).parameters : blueprint.parameters;
    return (
      (other.lora ? bytesOf(blueprint.parameters, 'under-adapter', other.lora) : 0) +
      bytesOf(own, other.lora || other.optimised ? 'trained' : 'fixed') +
      (other.optimised ? stateBytes(own, state) : 0)
    );
  });
  const own = work.lora ? loraBlueprintOf(whole, work.lora).parameters : whole.parameters;
  const changing = [...(work.training ? [{ optimised: !work.frozenTrunk }] : []), ...(work.learners ?? [])];
  return (
    sum(separate) +
    (memory.gpu ? 0 : passingBytes(own, state)) +
    (work.lora ? bytesOf(whole.parameters, 'under-adapter', work.lora) : 0) +
    (work.frozenCopies + (work.training ? 0 : 1)) * bytesOf(own, work.lora ? 'trained' : 'fixed') +
    sum(changing.map(({ optimised }) => bytesOf(own, 'trained') + (optimised ? stateBytes(own, state) : 0)))
  );
}

const sequenceOf = ({ promptTokens, completionTokens }: Demand): number => promptTokens + completionTokens;
const treeOf = (demand: Demand): number => demand.promptTokens + demand.completionsPerPrompt * demand.completionTokens;

/** The largest that `splitBatch` makes of it. */
function largestMicroBatchOf(
  demand: Demand,
  { microBatch, largestMicroBatch }: Pick<Limits, 'microBatch' | 'largestMicroBatch'>,
): number {
  const tree = treeOf(demand);
  const wholeTrees = Math.min(demand.prompts, Math.floor(microBatch / tree)) * tree;
  const splitTree = Math.min(tree, Math.max(microBatch, demand.promptTokens / TOLERATED_WASTE), largestMicroBatch);
  return Math.max(wholeTrees, splitTree, sequenceOf(demand));
}

/** `stateTokens` take as many bytes as one recurrent state. */
function cachedTokensOf(demand: Demand, { replies, cacheTokens }: Limits, stateTokens: number): number {
  const live = Math.min(replies, demand.prompts * demand.completionsPerPrompt);
  return Math.min(
    cacheTokens,
    Math.ceil(live / demand.completionsPerPrompt) * demand.promptTokens +
      live * demand.completionTokens +
      statesFor(live) * stateTokens,
  );
}

/** What is held besides weights, activations and the KV cache. */
function overheadBytes(
  { head, attentions, parameters, blocks }: Blueprint,
  { training, generations, lora }: Workload,
  { replies, headElements, microBatch, largestMicroBatch }: Omit<Limits, 'recompute' | 'cacheTokens'>,
  memory: Memory,
): number {
  const { rows: vocabulary, columns: width } = head;
  const rows = training
    ? Math.min(memory.efficientMicroBatch, training.prompts * treeOf(training))
    : memory.mostReplies(countWeights(parameters));
  const scoresOf = (demand: Demand): number[] =>
    attentions.map(
      ({ heads, kvHeads, headSize }) =>
        sequenceOf(demand) * (heads * demand.prompts * treeOf(demand) + replies * 2 * kvHeads * headSize),
    );
  const demands = [...generations, ...(training ? [training] : [])];
  const live = Math.min(replies, Math.max(0, ...generations.map((one) => one.prompts * one.completionsPerPrompt)));
  const trained = training ? largestMicroBatchOf(training, { microBatch, largestMicroBatch }) : 0;
  const projections = parameters.filter(({ quantizable }) => quantizable);
  const onDevice = memory.overheadBytes({
    chunkLogits: vocabulary * Math.min(headChunkRows(vocabulary, headElements), rows),
    sampledLogits: vocabulary * live,
    attentionScores: Math.max(0, ...demands.flatMap(scoresOf)),
    trainedHeads: trained * Math.max(0, ...attentions.map(qkvWidth)),
    projection: {
      weights: greatest(projections.map(({ rows, columns }) => rows * columns)),
      inputs: greatest(projections.map(({ columns }) => columns)),
      quantized: lora?.quantize !== undefined,
    },
    longest: Math.max(0, ...demands.map(sequenceOf)),
    replies: live,
    headGradient: training && !lora ? vocabulary * width : 0,
  });
  const traced =
    training && generations.length > 0 ? training.prompts * training.completionsPerPrompt * sequenceOf(training) : 0;
  const traces = traced * traceBytesPerToken(sum(blocks.map(({ choices = 0 }) => choices)));
  return onDevice + (memory.gpu ? 0 : PROCESS_BYTES + vocabulary * TOKENIZER_BYTES_PER_ID + traces);
}

/** The most tokens for which an activation, and a layer's cache, stay within the device's largest tensor. */
function mostTokens({ blocks }: Blueprint, memory: Memory): { batch: number; cache: number } {
  const most = (kind: 'activation' | 'cache'): number =>
    Math.floor(
      (memory.largestTensor ?? Infinity) / Math.max(...blocks.map((block) => block.cost(memory).widest[kind])),
    );
  return { batch: most('activation'), cache: most('cache') };
}

export const QUANTIZE_ADVICE = 'a frozen base at 4 bits (lora.quantize: nf4)';

function refuse(least: number, blueprint: Blueprint, work: Workload, options: MemoryOptions): never {
  const [{ training, lora, frozenCopies }, { budget, microBatch, memory }] = [work, options];
  const weights = weightBytes(blueprint, work, memory);
  const quantized = { ...work, lora: resolveLora({ quantize: 'nf4' }, blueprint, lora) };
  const isWorthQuantizing =
    training && !lora?.quantize && weightBytes(blueprint, quantized, memory) < Math.min(budget, 0.9 * weights);
  const fitsWith = (changed: Partial<StateLayout>): boolean =>
    !!work.state &&
    least - weights + weightBytes(blueprint, { ...work, state: { ...work.state, ...changed } }, memory) <= budget;
  const ranks = RANK_COUNTS.find((count) => count > (work.state?.ranks ?? 1) && fitsWith({ ranks: count }));
  // Only training has a recipe to change.
  const settings = training ? ' (rollout.max_prompt_tokens, rollout.max_tokens)' : '';
  const remedies = [
    'a smaller model',
    ...(training && !lora ? ['LoRA (lora: {})'] : []),
    ...(isWorthQuantizing ? [QUANTIZE_ADVICE] : []),
    ...(fitsWith({ bits: 8 }) ? ['8-bit moments (optimizer.bits: 8)'] : []),
    ...(ranks ? [`${ranks} MPI ranks that each have this budget, since they divide the optimizer state`] : []),
    ...(weights < budget ? [`shorter prompts and completions${settings}`] : []),
    ...(microBatch ? ['a smaller train.micro_batch'] : []),
    ...(frozenCopies > 0 && !lora ? ['no KL term, which holds a second model'] : []),
    ...(!training && memory.gpu ? ['--device cpu'] : []),
  ];
  const card = memory.gpu?.bytes ?? 0;
  const raise = `Raise train.memory${least < card ? `, since the GPU has ${formatBytes(card)}` : ' if the machine has more'}`;
  throw new UserError(
    `this needs at least ${formatBytes(least)} of memory (${formatBytes(weights)} for weights` +
      `${training ? ' and optimizer state' : ''}), but the budget is ${formatBytes(budget)}. ` +
      `${training ? `${raise}, or use` : 'Use'} ${remedies.join(', or ')}.`,
  );
}

/** For a model that generates beside the one that was planned for, such as a judge: no more bytes of keys and values. */
export function limitsBeside(
  limits: Limits,
  planned: TransformerConfig,
  other: TransformerConfig,
  memory: Memory,
): Limits {
  const cachedBy = (config: TransformerConfig): number => bytesPerToken(blueprintOf(config), memory).cached;
  const share = Math.min(1, cachedBy(planned) / cachedBy(other));
  const { cacheTokens, keptTokens = cacheTokens } = limits;
  const scaled = (tokens: number): number => Math.max(PAGE_TOKENS, Math.floor(share * tokens));
  return { ...limits, cacheTokens: scaled(cacheTokens), keptTokens: scaled(keptTokens) };
}

export function planMemory(config: TransformerConfig, work: Workload, options: MemoryOptions): MemoryPlan {
  const { training, generations } = work;
  const { memory } = options;
  const blueprint = blueprintOf(config);
  const perToken = bytesPerToken(blueprint, memory);
  const stateTokens = stateBytesOf(blueprint.blocks) / perToken.cached;
  const mostOf = (measure: (demand: Demand) => number): number => Math.max(0, ...generations.map(measure));

  if (!memory.bytesPerWeight.nf4 && [work, ...(work.separate ?? [])].some(({ lora }) => lora?.quantize))
    throw new UserError(
      'TensorFlow cannot hold weights at 4 bits (lora.quantize: nf4). Use --device cuda or --device cpu.',
    );
  const weights = weightBytes(blueprint, work, memory);
  const headElements = memory.headElements(options.budget - weights);
  // No micro-batch will be larger than these allow.
  const bounds = {
    microBatch: options.microBatch ?? memory.efficientMicroBatch,
    largestMicroBatch: options.microBatch ?? Math.max(0, options.budget - weights) / perToken.recomputed,
  };
  const sequence = training ? sequenceOf(training) : 0;
  const fixedAt = (replies: number): number =>
    overheadBytes(blueprint, work, { ...bounds, replies, headElements }, memory) + weights;
  // The logits of the completions that run at once may take a quarter of what one sequence leaves.
  const left = options.budget - fixedAt(FEWEST_REPLIES) - sequence * perToken.recomputed;
  let replies = memory.mostReplies(countWeights(blueprint.parameters));
  while (replies > FEWEST_REPLIES && fixedAt(replies) - fixedAt(FEWEST_REPLIES) > Math.max(0, left / 4))
    replies = Math.ceil(replies / 2);
  const fixed = fixedAt(replies);
  const spare = options.budget - fixed;

  const recompute = options.recompute ?? sequence * perToken.kept > spare;
  const trainingToken = recompute ? perToken.recomputed : perToken.kept;
  const leastForTraining = training ? Math.max(sequence, options.microBatch ?? 0) * trainingToken : 0;
  const leastForGenerating = mostOf(
    (demand) =>
      (sequenceOf(demand) + statesFor(1) * stateTokens) * perToken.cached + 2 * demand.promptTokens * perToken.working,
  );
  const least = fixed + Math.max(leastForTraining, leastForGenerating);
  if (least > options.budget) refuse(least, blueprint, work, options);

  const most = mostTokens(blueprint, memory);
  const largestMicroBatch = Math.min(most.batch, options.microBatch ?? Math.max(1, Math.floor(spare / trainingToken)));
  const microBatch = Math.min(bounds.microBatch, largestMicroBatch);
  const prefill =
    mostOf(({ prompts, promptTokens }) => Math.min(prompts * promptTokens, microBatch + promptTokens)) *
    perToken.working;
  const cacheTokens = Math.max(PAGE_TOKENS, Math.min(most.cache, Math.floor((spare - prefill) / perToken.cached)));
  const limits = { microBatch, largestMicroBatch, recompute, cacheTokens, replies, headElements };

  const whileTraining = training ? largestMicroBatchOf(training, limits) * trainingToken : 0;
  // Each branch ends inside a page, and with a state.
  const wholeStep =
    training && work.rounds
      ? training.prompts * (treeOf(training) + (1 + training.completionsPerPrompt) * (PAGE_TOKENS + stateTokens))
      : 0;
  const cached = Math.max(
    Math.min(cacheTokens, wholeStep),
    mostOf((demand) => cachedTokensOf(demand, limits, stateTokens)),
  );
  const sharedBytes = Math.ceil(Math.max(whileTraining, cached * perToken.cached + prefill));
  // What earlier calls computed may stay in whatever room the peak has anyway.
  const keptTokens = Math.min(cacheTokens, Math.floor((sharedBytes - prefill) / perToken.cached));
  return { limits: { ...limits, keptTokens, sharedBytes }, expectedPeak: Math.round(fixed + sharedBytes) };
}
