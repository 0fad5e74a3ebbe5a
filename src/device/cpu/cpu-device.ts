import { UserError } from '../../util/errors.js';
import { suggest } from '../../util/suggest.js';
import type { Experts } from '../experts.js';
import { addon, STATISTICS_PER_ROW } from '../native.js';
import type { AttentionPlan, Columns, InstructionSet, Kernels, SoftmaxPlan } from '../native.js';
import { isMoment } from '../optimizer.js';
import type { MomentBits } from '../optimizer.js';
import { SEGMENT_FIELDS } from '../types.js';
import type * as Types from '../types.js';
import type { AttentionShape, ForestLayout, Softmax } from '../types.js';
import type { Memory } from '../memory.js';
import { Arena } from './arena.js';
import { CpuDeltaRule } from './delta-rule.js';
import { cpuExperts } from './experts.js';
import { cpuMemory } from './memory.js';
import { CpuOptimizer } from './optimizer.js';
import { CpuRecurrent } from './recurrent.js';
import { emptyIn } from './tensors.js';
import type { Parameter, Tensor } from './tensors.js';

interface Cache extends Types.KvCache {
  data: Float32Array;
}

interface Attended extends Types.Attended {
  output: Tensor;
  /** Absent where there was a cache. */
  saved?: { qkv: Tensor; shape: AttentionShape; layout: ForestLayout };
}

interface Head extends Types.Head {
  logits: Tensor;
}

function findInstructionSet(name: string | undefined): InstructionSet {
  const sets = addon().instructionSets;
  const set = name ? sets.find((candidate) => candidate.name === name) : sets[0];
  if (set) return set;
  const names = sets.map((candidate) => candidate.name);
  throw new UserError(`this processor cannot run "${name}".${suggest(name!, names)}`, { file: 'RLR_ISA' });
}

function attentionPlan(
  { heads, kvHeads, headSize, rotarySize, window = 0, scale, queryGrowth, rotary }: AttentionShape,
  layout: ForestLayout,
  pages: number,
): AttentionPlan {
  const { positions, slots, pageTable, segments } = layout;
  const shape = [heads, kvHeads, headSize, rotarySize, window] as const;
  const { rate = 0, interval = 1 } = queryGrowth ?? {};
  const scaling = [scale ?? 1 / Math.fround(Math.sqrt(headSize)), rate, interval] as const;
  const counts = [pages, segments.length / SEGMENT_FIELDS, pageTable.length] as const;
  return [positions.length, ...shape, ...scaling, ...counts, rotary, positions, slots, pageTable, segments];
}

function softmaxPlan(logits: Tensor, { vocabulary, temperature }: Softmax): SoftmaxPlan {
  return [logits.rows, logits.columns, vocabulary, temperature];
}

const columnsOf = ({ rows, columns, data }: Tensor, first = 0, scale = 1): Columns => [
  rows,
  columns,
  first,
  scale,
  data,
];

const headNormShape = ({ rows }: Tensor, norm: Types.HeadNorm) =>
  [rows, norm.heads, norm.kvHeads, norm.querySize, norm.keySize, norm.epsilon, norm.offset ?? 0] as const;

function entropiesIn(statistics: Float32Array): Float32Array {
  return statistics.filter((_, index) => index % STATISTICS_PER_ROW === STATISTICS_PER_ROW - 1);
}

/** The device interface on the C++ kernels. */
export class CpuDevice implements Types.Device {
  readonly batchInvariant = true;
  readonly description: string;
  readonly format = 'float32';
  readonly memory: Memory;
  readonly arena = new Arena();
  readonly deltaRule: CpuDeltaRule;
  readonly recurrent: CpuRecurrent;
  readonly optimizer: CpuOptimizer;
  readonly experts: Experts;
  private readonly kernels: Kernels;

  constructor(precision: Types.Precision, instructionSet = process.env.RLR_ISA) {
    const set = findInstructionSet(instructionSet);
    this.kernels = set[precision];
    this.deltaRule = new CpuDeltaRule(this.kernels, this.arena);
    this.recurrent = new CpuRecurrent(this.kernels, this.arena);
    this.optimizer = new CpuOptimizer(this.arena, this.kernels);
    this.experts = cpuExperts(this, this.kernels);
    this.description = `cpu ${set.name} ${this.kernels.arithmetic}`;
    this.memory = cpuMemory(this.kernels.arithmetic === 'float32' ? 4 : 2);
  }

  empty(rows: number, columns: number): Tensor {
    return emptyIn(this.arena, rows, columns);
  }

  private view({ rows, columns, slots }: Parameter, slot: Types.Slot): Tensor {
    const data = slots[slot];
    if (!data) throw new Error(`a frozen parameter has no ${slot}`);
    return { rows, columns, format: this.format, data };
  }

  createParameter(rows: number, columns: number, storage: Types.Storage): Parameter {
    const packing = storage === 'nf4' ? this.kernels.nf4 : this.kernels;
    const packed = storage === 'plain' ? undefined : this.arena.take(packing.packedFloats(rows, columns));
    const slots = storage === 'frozen' || storage === 'nf4' ? {} : { value: this.arena.take(rows * columns) };
    return { rows, columns, slots, packed, packing };
  }

  makeTrainable(parameter: Parameter, bits?: MomentBits): void {
    this.optimizer.makeTrainable(parameter, bits);
  }

  write(parameter: Parameter, slot: Types.Slot, fill: (values: Float32Array) => void): void {
    if (slot === 'value') this.writeRows(parameter, 0, parameter.rows, fill);
    else if (isMoment(slot)) this.optimizer.write(parameter, slot, fill);
    else fill(this.view(parameter, slot).data);
  }

  writeRows(parameter: Parameter, first: number, count: number, fill: (values: Float32Array) => void): void {
    const { rows, columns, slots, packed, packing } = parameter;
    const values =
      slots.value?.subarray(first * columns, (first + count) * columns) ?? this.arena.take(count * columns);
    try {
      fill(values);
      if (packed) packing.packRows(rows, columns, first, count, values, packed);
    } finally {
      if (!slots.value) this.arena.giveBack(values);
    }
  }

  read(parameter: Parameter, slot: Types.Slot): Promise<Float32Array> {
    return Promise.resolve(isMoment(slot) ? this.optimizer.read(parameter, slot) : this.view(parameter, slot).data);
  }

  blend(target: Parameter, source: Parameter, share: number): void {
    const [from, to] = [this.view(source, 'value'), this.view(target, 'value')];
    this.write(target, 'value', () =>
      this.kernels.combine(to.rows, to.columns, ...columnsOf(from, 0, share), ...columnsOf(to, 0, 1 - share)),
    );
  }

  createCache({ kvHeads, headSize }: AttentionShape, pageCount: number, from?: Cache): Cache {
    const data = this.arena.take(pageCount * this.kernels.pageFloats(kvHeads, headSize));
    if (from) {
      data.set(from.data);
      this.release(from);
    }
    return { pageCount, data };
  }

  release(...held: (Tensor | Parameter | Cache | Attended | Head)[]): void {
    for (const item of held) {
      if ('data' in item) this.arena.giveBack(item.data);
      else if ('output' in item) this.release(item.output, ...(item.saved ? [item.saved.qkv] : []));
      else if ('logits' in item) this.release(item.logits);
      else for (const data of [...Object.values(item.slots), item.packed]) if (data) this.arena.giveBack(data);
    }
  }

  embed(table: Parameter, ids: Int32Array): Tensor {
    if (table.slots.value) return this.gatherRows(this.view(table, 'value'), ids);
    const y = this.empty(ids.length, table.columns);
    this.kernels.unpackRows(y.rows, table.rows, table.columns, ids, table.packed!, y.data);
    return y;
  }

  embedBackward(table: Parameter, ids: Int32Array, dy: Tensor): void {
    if (table.slots.gradient) this.addRows(this.view(table, 'gradient'), ids, dy);
  }

  upload(rows: number, columns: number, values: Float32Array): Tensor {
    const result = this.empty(rows, columns);
    result.data.set(values);
    return result;
  }

  download(x: Tensor): Promise<Float32Array> {
    return Promise.resolve(x.data.slice());
  }

  zeros(rows: number, columns: number): Tensor {
    const result = this.empty(rows, columns);
    result.data.fill(0);
    return result;
  }

  reshape(x: Tensor, columns: number): Tensor {
    return { ...x, rows: (x.rows * x.columns) / columns, columns };
  }

  gatherRows(x: Tensor, indices: Int32Array): Tensor {
    const y = this.empty(indices.length, x.columns);
    this.kernels.gatherRows(y.rows, x.rows, x.columns, indices, x.data, y.data);
    return y;
  }

  addRows(target: Tensor, indices: Int32Array, rows: Tensor): Tensor {
    this.kernels.scatterAddRows(rows.rows, target.rows, target.columns, indices, target.data, rows.data);
    return target;
  }

  sliceColumns(x: Tensor, first: number, count: number, scale: number): Tensor {
    const y = this.empty(x.rows, count);
    this.kernels.combine(x.rows, count, ...columnsOf(x, first, scale), ...columnsOf(y, 0, 0));
    return y;
  }

  addColumns(target: Tensor, first: number, part: Tensor, scale: number): Tensor {
    this.kernels.combine(target.rows, part.columns, ...columnsOf(part, 0, scale), ...columnsOf(target, first));
    return target;
  }

  linear(
    x: Tensor,
    weight: Parameter,
    { bias, residual }: { bias?: Parameter; residual?: Tensor } = {},
    y = this.empty(x.rows, weight.rows),
  ): Tensor {
    weight.packing.linear(x.rows, weight.columns, weight.rows, x.data, weight.packed!, residual?.data, y.data);
    return bias ? this.addBias(y, bias) : y;
  }

  linearBackward(
    x: Tensor,
    { rows, columns, slots, packed, packing }: Parameter,
    dy: Tensor,
    dx = this.empty(x.rows, x.columns),
  ): Tensor {
    const shape = [x.rows, columns, rows] as const;
    if (slots.gradient) this.kernels.linearBackward(...shape, x.data, slots.value!, dy.data, dx.data, slots.gradient);
    else packing.frozenBackward(...shape, packed!, dy.data, dx.data);
    return dx;
  }

  addBias(x: Tensor, bias: Parameter): Tensor {
    return this.addColumns(x, 0, this.view(bias, 'value'), 1);
  }

  biasBackward({ slots }: Parameter, dy: Tensor): void {
    if (slots.gradient) this.kernels.sumRows(dy.rows, dy.columns, dy.data, slots.gradient);
  }

  norm(x: Tensor, gain: Parameter, { epsilon, offset = 0, centred }: Types.Norm): Tensor {
    const y = this.empty(x.rows, x.columns);
    this.kernels.norm(x.rows, x.columns, epsilon, offset, Number(centred), x.data, gain.slots.value!, y.data);
    return y;
  }

  normBackward(x: Tensor, { slots }: Parameter, norm: Types.Norm, dy: Tensor, carried?: Tensor): Tensor {
    const dx = this.empty(x.rows, x.columns);
    const shape = [x.rows, x.columns, norm.epsilon, norm.offset ?? 0, Number(norm.centred)] as const;
    this.kernels.normBackward(...shape, x.data, slots.value!, dy.data, carried?.data, dx.data, slots.gradient);
    return dx;
  }

  normHeads(qkv: Tensor, gain: Parameter, norm: Types.HeadNorm): Tensor {
    const y = this.empty(qkv.rows, qkv.columns);
    this.kernels.normHeads(...headNormShape(qkv, norm), qkv.data, gain.slots.value!, y.data);
    return y;
  }

  normHeadsBackward(qkv: Tensor, { slots }: Parameter, norm: Types.HeadNorm, dy: Tensor): Tensor {
    const dx = this.empty(qkv.rows, qkv.columns);
    this.kernels.normHeadsBackward(
      ...headNormShape(qkv, norm),
      qkv.data,
      slots.value!,
      dy.data,
      dx.data,
      slots.gradient,
    );
    return dx;
  }

  gelu(x: Tensor): Tensor {
    const y = this.empty(x.rows, x.columns);
    this.kernels.gelu(x.rows, x.columns, x.data, y.data);
    return y;
  }

  geluBackward(x: Tensor, dy: Tensor): Tensor {
    const dx = this.empty(x.rows, x.columns);
    this.kernels.geluBackward(x.rows, x.columns, x.data, dy.data, dx.data);
    return dx;
  }

  gate(x: Tensor, activation?: Types.GateActivation): Tensor {
    const y = this.empty(x.rows, x.columns / 2);
    this.kernels.gate(y.rows, y.columns, Number(activation === 'gelu'), x.data, y.data);
    return y;
  }

  gateBackward(x: Tensor, dy: Tensor, activation?: Types.GateActivation): Tensor {
    const dx = this.empty(x.rows, x.columns);
    this.kernels.gateBackward(dy.rows, dy.columns, Number(activation === 'gelu'), x.data, dy.data, dx.data);
    return dx;
  }

  attention(qkv: Tensor, shape: AttentionShape, layout: ForestLayout, cache?: Cache): Attended {
    const output = this.empty(qkv.rows, shape.heads * shape.headSize);
    const pages = cache ?? this.createCache(shape, layout.pageCount);
    this.kernels.attention(...attentionPlan(shape, layout, pages.pageCount), qkv.data, pages.data, output.data);
    this.release(cache ? qkv : pages);
    return cache ? { output } : { output, saved: { qkv, shape, layout } };
  }

  attentionBackward({ saved }: Attended, dy: Tensor): Tensor {
    const { qkv, shape, layout } = saved!;
    const dQkv = this.empty(qkv.rows, qkv.columns);
    this.kernels.attentionBackward(...attentionPlan(shape, layout, layout.pageCount), qkv.data, dy.data, dQkv.data);
    return dQkv;
  }

  head(x: Tensor, weight: Parameter, softmax: Softmax, adapter?: Types.HeadAdapter): Head {
    const { kernels } = this;
    const logits = this.linear(x, weight);
    if (adapter) {
      const [narrow, { packed }] = [adapter.narrow(x) as Tensor, adapter.weight as Parameter];
      kernels.linear(x.rows, narrow.columns, weight.rows, narrow.data, packed!, logits.data, logits.data);
      this.release(narrow);
    }
    const plan = softmaxPlan(logits, softmax);
    const statistics = new Float32Array(logits.rows * STATISTICS_PER_ROW);
    let asked: [offsets: Int32Array, ids: Int32Array];
    return {
      logits,
      logProbs({ offsets, ids }) {
        const logProbs = new Float32Array(ids.length);
        asked = [offsets, ids];
        kernels.logProbs(...plan, logits.data, ...asked, logProbs, statistics);
        return Promise.resolve({ logProbs, entropies: entropiesIn(statistics) });
      },
      backward: ({ logProbs, entropies }) => {
        // The logits' gradient takes their place.
        kernels.logProbsBackward(...plan, logits.data, ...asked, statistics, logProbs, entropies);
        const dx = this.linearBackward(x, weight, logits);
        return adapter?.backward(x, logits, dx) ?? dx;
      },
      topIds(count) {
        const ids = new Int32Array(logits.rows * count);
        kernels.topIds(...plan, count, logits.data, ids);
        return Promise.resolve(ids);
      },
      sample({ topK, topP, minP = 0, uniforms }) {
        const [ids, logProbs] = [new Int32Array(logits.rows), new Float32Array(logits.rows)];
        kernels.sample(...plan, topK, topP, logits.data, uniforms, ids, logProbs, statistics, minP);
        return Promise.resolve({ ids, logProbs, entropies: entropiesIn(statistics) });
      },
    };
  }

  zeroGradients(parameters: readonly Parameter[]): void {
    for (const parameter of parameters) this.view(parameter, 'gradient').data.fill(0);
  }

  gradientNorm(parameters: readonly Parameter[]): Promise<number> {
    return Promise.resolve(this.optimizer.gradientNorm(parameters));
  }

  adamw(parameters: readonly Parameter[], step: Types.AdamStep): void {
    this.optimizer.adamw(parameters, step);
  }
}
