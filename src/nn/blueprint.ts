// Which matrices a model has, and the Hugging Face tensors that each is made of. Needs no device.
import { range } from '../util/collections.js';
import { sum } from '../util/numbers.js';
import type { TransformerConfig } from '../families/config.js';

/** A tensor as Hugging Face names and shapes it. */
export interface TensorSpec {
  name: string;
  shape: number[];
}

/** Sets every element of `into` from the tensor of that name. */
export type TensorReader = (tensor: TensorSpec, into: Float32Array) => void;

/** Tensors that lie one after another in one parameter. */
export interface Block {
  rows: number;
  columns: number;
  use: 'vector' | 'table' | 'projection' | 'table and projection';
  tensors: TensorSpec[];
  /** Its one tensor is stored as [columns][rows], as GPT-2's projections are. */
  transposed?: boolean;
}

export interface NormBlocks {
  gain: Block;
  bias?: Block;
}

/** Projections of one input are stacked, so that one product serves them all. */
export interface LinearBlocks {
  weight: Block;
  bias?: Block;
  /** The Hugging Face modules in the stack, and the outputs of each. */
  modules: { name: string; first: number; count: number }[];
}

export interface LayerBlocks {
  attentionNorm: NormBlocks;
  qkv: LinearBlocks;
  headNorm?: Block;
  attentionOut: LinearBlocks;
  mlpNorm: NormBlocks;
  mlpIn: LinearBlocks;
  mlpOut: LinearBlocks;
}

export interface Blueprint {
  embedding: Block;
  positions?: Block;
  layers: LayerBlocks[];
  finalNorm: NormBlocks;
  head: Block;
  /** Each block once, in a fixed order. */
  blocks: Block[];
}

export const sizeOf = ({ shape }: TensorSpec): number => shape.reduce((a, b) => a * b);

export function matrixBlock(name: string, rows: number, columns: number, use: Block['use']): Block {
  return { rows, columns, use, tensors: [{ name, shape: [rows, columns] }] };
}

export function vectorBlock(sizes: [name: string, size: number][]): Block {
  const tensors = sizes.map(([name, size]) => ({ name, shape: [size] }));
  return { rows: 1, columns: sum(tensors.map(sizeOf)), use: 'vector', tensors };
}

export function blueprintOf(config: TransformerConfig): Blueprint {
  const { family, width, heads, kvHeads, headSize, mlpWidth, vocabulary, tiedHead, biases } = config;
  const gpt2 = family === 'gpt2';
  const blocks: Block[] = [];
  const add = (block: Block): Block => blocks[blocks.push(block) - 1]!;

  const norm = (module: string): NormBlocks => ({
    gain: add(vectorBlock([[`${module}.weight`, width]])),
    bias: gpt2 ? add(vectorBlock([[`${module}.bias`, width]])) : undefined,
  });
  const linear = (parent: string, outputs: Record<string, number>, columns: number, biased: boolean): LinearBlocks => {
    let rows = 0;
    const modules = Object.entries(outputs).map(([name, count]) => {
      rows += count;
      return { name: `${parent}.${name}`, first: rows - count, count };
    });
    const tensors = modules.map(({ name, count }) => ({
      name: `${name}.weight`,
      shape: gpt2 ? [columns, count] : [count, columns],
    }));
    return {
      weight: add({ rows, columns, use: 'projection', tensors, transposed: gpt2 }),
      bias: biased ? add(vectorBlock(modules.map(({ name, count }) => [`${name}.bias`, count]))) : undefined,
      modules,
    };
  };

  const gpt2Layer = (layer: string): LayerBlocks => ({
    attentionNorm: norm(`${layer}.ln_1`),
    qkv: linear(`${layer}.attn`, { c_attn: 3 * width }, width, true),
    attentionOut: linear(`${layer}.attn`, { c_proj: width }, width, true),
    mlpNorm: norm(`${layer}.ln_2`),
    mlpIn: linear(`${layer}.mlp`, { c_fc: mlpWidth }, width, true),
    mlpOut: linear(`${layer}.mlp`, { c_proj: width }, mlpWidth, true),
  });
  const llamaLayer = (layer: string): LayerBlocks => {
    const [attention, queries, keys] = [`${layer}.self_attn`, heads * headSize, kvHeads * headSize];
    const headGains = (): Block => vectorBlock(['q', 'k'].map((of) => [`${attention}.${of}_norm.weight`, headSize]));
    return {
      attentionNorm: norm(`${layer}.input_layernorm`),
      qkv: linear(attention, { q_proj: queries, k_proj: keys, v_proj: keys }, width, biases.qkv),
      headNorm: family === 'qwen3' ? add(headGains()) : undefined,
      attentionOut: linear(attention, { o_proj: width }, queries, biases.attentionOut),
      mlpNorm: norm(`${layer}.post_attention_layernorm`),
      mlpIn: linear(`${layer}.mlp`, { gate_proj: mlpWidth, up_proj: mlpWidth }, width, biases.mlp),
      mlpOut: linear(`${layer}.mlp`, { down_proj: width }, mlpWidth, biases.mlp),
    };
  };

  const table = gpt2 ? 'transformer.wte.weight' : 'model.embed_tokens.weight';
  const embedding = add(matrixBlock(table, vocabulary, width, tiedHead ? 'table and projection' : 'table'));
  return {
    embedding,
    positions: gpt2 ? add(matrixBlock('transformer.wpe.weight', config.contextLength, width, 'table')) : undefined,
    layers: range(config.layers).map((at) =>
      gpt2 ? gpt2Layer(`transformer.h.${at}`) : llamaLayer(`model.layers.${at}`),
    ),
    finalNorm: norm(gpt2 ? 'transformer.ln_f' : 'model.norm'),
    head: tiedHead ? embedding : add(matrixBlock('lm_head.weight', vocabulary, width, 'projection')),
    blocks,
  };
}

export const linearsOf = ({ layers }: Blueprint): LinearBlocks[] =>
  layers.flatMap(({ qkv, attentionOut, mlpIn, mlpOut }) => [qkv, attentionOut, mlpIn, mlpOut]);

export const tensorsIn = (blocks: readonly Block[]): TensorSpec[] => blocks.flatMap(({ tensors }) => tensors);

export const countWeights = (blocks: readonly Block[]): number =>
  sum(blocks.map(({ rows, columns }) => rows * columns));

export const countParameters = (config: TransformerConfig): number => countWeights(blueprintOf(config).blocks);

export function transpose(from: Float32Array, rows: number, columns: number, into: Float32Array): void {
  // In strips, so that both sides stay in cache.
  for (let first = 0; first < rows; first += 16) {
    const end = Math.min(rows, first + 16);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < end; row++) into[column * rows + row] = from[row * columns + column]!;
    }
  }
}
