// Turns a memory budget into batch limits. They decide how work is cut up, and change results only by rounding.
import { availableMemory } from '../device/cpu/machine.js';
import { PAGE_TOKENS } from '../device/types.js';
import type { Device, Footprint } from '../device/types.js';
import { formatBytes, parseBytes } from '../util/bytes.js';
import { UserError } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import { blueprintOf, countParameters, countWeights } from '../nn/blueprint.js';
import type { Block } from '../nn/blueprint.js';
import { mlpInWidth, qkvWidth } from '../families/config.js';
import type { TransformerConfig } from '../families/config.js';
import { headChunkRows } from './head.js';
import { loraBlueprintOf } from '../nn/lora.js';
import type { LoraSettings } from '../nn/lora.js';
import { TOLERATED_WASTE } from '../inference/micro-batches.js';
import { storageOf } from '../nn/weights.js';
import type { Role } from '../nn/weights.js';

export interface Limits {
  /** The forest tokens that a micro-batch aims for. */
  microBatch: number;
  /** It may grow to this many rather than compute a long shared prefix twice. */
  largestMicroBatch: number;
  /** Keep only each layer's input, and run the layer again in the backward pass. */
  recompute: boolean;
  /** Tokens that the KV cache may hold. */
  cacheTokens: number;
  /** Replies generated at once. */
  replies: number;
}

/** The largest batch of one kind. */
export interface Demand {
  prompts: number;
  repliesPerPrompt: number;
  promptTokens: number;
  replyTokens: number;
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
}

export interface MemoryPlan {
  limits: Limits;
  /** Peak resident bytes if every reply runs to its limit. */
  expectedPeak: number;
}

export interface MemoryOptions {
  budget: number;
  bytesPerWeight: Device['bytesPerWeight'];
  footprint?: Footprint;
  microBatch?: number;
  recompute?: boolean;
}

// Larger micro-batches are no faster: by this size each weight that is read is used a thousand times.
const EFFICIENT_MICRO_BATCH = 1024;
// Node, its heap and the loaded libraries; then the tokenizer's tables, for each entry of the vocabulary.
const PROCESS_BYTES = 110e6;
const TOKENIZER_BYTES_PER_ID = 3000;
// Freed memory is not always the right size for the next request.
const FRAGMENTATION = 1.05;
const SMALL_MODEL_PARAMETERS = 20e6;
// Starting an operation on a card takes as long as much arithmetic, so it wants larger batches.
const CARD_MICRO_BATCH = 4096;
// TensorFlow's libraries in the host's memory, or CUDA's context and kernels in the card's.
const TENSORFLOW_BYTES = { host: 300e6, card: 600e6 };

/** `setting` is train.memory. The default leaves a fifth of the machine's memory or, on a GPU, of the card's. */
export function memoryBudget(setting: string | undefined, footprint?: Footprint): number {
  if (setting !== undefined) return parseBytes(setting);
  const whole = footprint?.card ? footprint.card.bytes : availableMemory();
  if (whole === undefined)
    throw new UserError('nvidia-smi does not tell how much memory this GPU has. Set train.memory, such as 16GB.');
  return Math.round(0.8 * whole);
}

function bytesPerToken(config: TransformerConfig, footprint?: Footprint) {
  const { layers, width, heads, kvHeads, headSize } = config;
  const layer = 4 * (2 * width + qkvWidth(config) + heads * headSize + mlpInWidth(config));
  // A layer's gradients and the attention kernel's scratch come to about twice its activations.
  // Where every operation makes a new tensor, they come to twice that.
  const working = (footprint ? 4 : 2) * layer;
  return {
    working,
    kept: FRAGMENTATION * (layers * layer + working),
    recomputed: FRAGMENTATION * (layers * 4 * width + layer + working),
    cached: 4 * layers * 2 * kvHeads * Math.ceil(headSize / 16) * 16,
  };
}

/** The bytes of every model's weights, gradients and moments. */
function weightBytes(config: TransformerConfig, work: Workload, { bytesPerWeight }: MemoryOptions): number {
  const bytesOf = (blocks: Block[], role: Role): number =>
    sum(blocks.map((block) => block.rows * block.columns * bytesPerWeight[storageOf(block, role)]));
  const separate = (work.separate ?? []).map((other) => {
    const blueprint = blueprintOf(other.config);
    const own = other.lora ? loraBlueprintOf(blueprint, other.lora).blocks : blueprint.blocks;
    return (
      (other.lora ? bytesOf(blueprint.blocks, 'under-adapter') : 0) +
      bytesOf(own, other.lora || other.optimised ? 'trained' : 'fixed') +
      (other.optimised ? 12 * countWeights(own) : 0)
    );
  });
  const whole = blueprintOf(config);
  const own = work.lora ? loraBlueprintOf(whole, work.lora).blocks : whole.blocks;
  const changing = [...(work.training ? [{ optimised: !work.frozenTrunk }] : []), ...(work.learners ?? [])];
  return (
    sum(separate) +
    (work.lora ? bytesOf(whole.blocks, 'under-adapter') : 0) +
    (work.frozenCopies + (work.training ? 0 : 1)) * bytesOf(own, work.lora ? 'trained' : 'fixed') +
    sum(changing.map(({ optimised }) => bytesOf(own, 'trained') + (optimised ? 12 * countWeights(own) : 0)))
  );
}

const sequenceOf = ({ promptTokens, replyTokens }: Demand): number => promptTokens + replyTokens;
const treeOf = (demand: Demand): number => demand.promptTokens + demand.repliesPerPrompt * demand.replyTokens;

/** The largest that `splitBatch` makes of it. */
function largestMicroBatchOf(demand: Demand, { microBatch, largestMicroBatch }: Limits): number {
  const tree = treeOf(demand);
  const wholeTrees = Math.min(demand.prompts, Math.floor(microBatch / tree)) * tree;
  const splitTree = Math.min(tree, Math.max(microBatch, demand.promptTokens / TOLERATED_WASTE), largestMicroBatch);
  return Math.max(wholeTrees, splitTree, sequenceOf(demand));
}

function cachedTokensOf(demand: Demand, { replies, cacheTokens }: Limits): number {
  const live = Math.min(replies, demand.prompts * demand.repliesPerPrompt);
  return Math.min(
    cacheTokens,
    Math.ceil(live / demand.repliesPerPrompt) * demand.promptTokens + live * demand.replyTokens,
  );
}

/** What is held besides weights, activations and the KV cache. */
function overheadBytes(config: TransformerConfig, work: Workload, replies: number, footprint?: Footprint): number {
  const { vocabulary, width, heads, kvHeads, headSize } = config;
  const { training, generations } = work;
  const headRows = Math.min(
    headChunkRows(config),
    training ? Math.min(EFFICIENT_MICRO_BATCH, training.prompts * treeOf(training)) : replies,
  );
  const onHost = PROCESS_BYTES + vocabulary * TOKENIZER_BYTES_PER_ID;
  if (!footprint) return onHost + 4 * vocabulary * headRows;

  const demands = [...generations, ...(training ? [training] : [])];
  const scoresOf = (demand: Demand): number =>
    sequenceOf(demand) * (heads * demand.prompts * treeOf(demand) + replies * 2 * kvHeads * headSize);
  const scores = Math.min(footprint.attentionElements, Math.max(0, ...demands.map(scoresOf)));
  const logits = vocabulary * Math.max(headRows, replies);
  // A gradient is added to by making two more of its size, and the largest is the head's.
  const gradients = training && !work.lora ? 2 * vocabulary * width : 0;
  const transient = 4 * Math.max(6 * scores, 6 * logits, 3 * logits + gradients);
  return transient + (footprint.card ? TENSORFLOW_BYTES.card : onHost + TENSORFLOW_BYTES.host);
}

/** The most tokens for which an activation, and a layer's cache, stay within the device's largest tensor. */
function mostTokens(config: TransformerConfig, footprint?: Footprint): { batch: number; cache: number } {
  const elements = footprint?.largestTensor ?? Infinity;
  return {
    batch: Math.floor(elements / Math.max(qkvWidth(config), mlpInWidth(config))),
    cache: Math.floor(elements / (2 * config.kvHeads * config.headSize)),
  };
}

function refuse(least: number, weights: number, work: Workload, { budget, microBatch }: MemoryOptions): never {
  const remedies = [
    'a smaller model',
    ...(work.training && !work.lora ? ['LoRA (lora: {})'] : []),
    ...(weights < budget ? ['shorter prompts and replies (rollout.max_prompt_tokens, rollout.max_tokens)'] : []),
    ...(microBatch ? ['a smaller train.micro_batch'] : []),
    ...(work.frozenCopies > 0 && !work.lora ? ['no KL term, which holds a second model'] : []),
  ];
  throw new UserError(
    `this needs at least ${formatBytes(least)} of memory (${formatBytes(weights)} for weights` +
      `${work.training ? ' and optimizer state' : ''}), but the budget is ${formatBytes(budget)}. ` +
      `Raise train.memory if the machine has more, or use ${remedies.join(', or ')}.`,
  );
}

/** For a model that generates beside the one that was planned for, such as a judge: no more bytes of keys and values. */
export function limitsBeside(limits: Limits, planned: TransformerConfig, other: TransformerConfig): Limits {
  const share = Math.min(1, bytesPerToken(planned).cached / bytesPerToken(other).cached);
  return { ...limits, cacheTokens: Math.max(PAGE_TOKENS, Math.floor(share * limits.cacheTokens)) };
}

export function planMemory(config: TransformerConfig, work: Workload, options: MemoryOptions): MemoryPlan {
  const { training, generations } = work;
  const parameters = countParameters(config);
  const { footprint } = options;
  const perToken = bytesPerToken(config, footprint);
  const replies = footprint?.card || parameters < SMALL_MODEL_PARAMETERS ? 256 : 64;
  const mostOf = (measure: (demand: Demand) => number): number => Math.max(0, ...generations.map(measure));

  const weights = weightBytes(config, work, options);
  const fixed = overheadBytes(config, work, replies, footprint) + weights;
  const spare = options.budget - fixed;

  const sequence = training ? sequenceOf(training) : 0;
  const recompute = options.recompute ?? sequence * perToken.kept > spare;
  const trainingToken = recompute ? perToken.recomputed : perToken.kept;
  const leastForTraining = training ? Math.max(sequence, options.microBatch ?? 0) * trainingToken : 0;
  const leastForGenerating = mostOf(
    (demand) => sequenceOf(demand) * perToken.cached + 2 * demand.promptTokens * perToken.working,
  );
  // A frozen table passes through float32 as it is loaded, in memory that activations use later.
  const whileLoading = work.lora && !footprint?.card ? 4 * config.vocabulary * config.width : 0;
  const least = fixed + Math.max(leastForTraining, leastForGenerating, whileLoading);
  if (least > options.budget) refuse(least, weights, work, options);

  const most = mostTokens(config, footprint);
  const largestMicroBatch = Math.min(most.batch, options.microBatch ?? Math.max(1, Math.floor(spare / trainingToken)));
  const efficient = footprint?.card ? CARD_MICRO_BATCH : EFFICIENT_MICRO_BATCH;
  const microBatch = Math.min(options.microBatch ?? efficient, largestMicroBatch);
  const prefill =
    mostOf(({ prompts, promptTokens }) => Math.min(prompts * promptTokens, microBatch + promptTokens)) *
    perToken.working;
  const cacheTokens = Math.max(PAGE_TOKENS, Math.min(most.cache, Math.floor((spare - prefill) / perToken.cached)));
  const limits = { microBatch, largestMicroBatch, recompute, cacheTokens, replies };

  const whileTraining = training ? largestMicroBatchOf(training, limits) * trainingToken : 0;
  const whileGenerating = mostOf((demand) => cachedTokensOf(demand, limits)) * perToken.cached + prefill;
  return { limits, expectedPeak: Math.round(fixed + Math.max(whileTraining, whileGenerating, whileLoading)) };
}
