// The output heads, a chunk of rows at a time: the tokens-by-vocabulary matrix is never held whole.
import type { Device, Head, HeadAdapter, Parameter, Tensor } from '../device/types.js';
import { breathe } from '../util/breathe.js';
import type { MicroBatch } from '../inference/micro-batches.js';
import type { Continuation, Objective, Readout, TokenOutputs, TokenSlice } from '../model/types.js';

export interface Heads {
  device: Device;
  chunkRows: number;
  language: Parameter;
  adapter?: HeadAdapter;
  /** Ids from here on are padding. */
  vocabulary: number;
  values?: { weight: Parameter; bias?: Parameter };
}

/** Some rows of a micro-batch, and the tokens that they predict. */
interface Chunk {
  rows: Int32Array;
  /** Row r predicts tokens offsets[r] to offsets[r + 1] - 1. */
  offsets: Int32Array;
  ids: Int32Array;
  slice: TokenSlice;
  /** For each token, its row within the chunk. */
  rowOf: Int32Array;
}

function* chunksOf({ rows, targets, owners }: MicroBatch, mostRows: number): Generator<Chunk> {
  const size = Math.ceil(rows.length / Math.ceil(rows.length / mostRows));
  for (let begin = 0; begin < rows.length; begin += size) {
    const end = Math.min(rows.length, begin + size);
    const [first, last] = [targets.offsets[begin]!, targets.offsets[end]!];
    const [offsets, rowOf] = [new Int32Array(end - begin + 1), new Int32Array(last - first)];
    for (let row = 0; row < end - begin; row++) {
      offsets[row + 1] = targets.offsets[begin + row + 1]! - first;
      for (let at = offsets[row]!; at < offsets[row + 1]!; at++) rowOf[at] = row;
    }
    const slice = { sequence: owners.sequence.subarray(first, last), token: owners.token.subarray(first, last) };
    yield { rows: rows.subarray(begin, end), offsets, ids: targets.ids.subarray(first, last), slice, rowOf };
  }
}

/** From [row][width] to [token][width]. */
function spread({ rowOf }: Chunk, byRow: Float32Array, width: number): Float32Array {
  const byToken = new Float32Array(rowOf.length * width);
  for (let token = 0, at = 0; token < rowOf.length; token++)
    for (let column = 0; column < width; column++) byToken[at++] = byRow[rowOf[token]! * width + column]!;
  return byToken;
}

/** The backward pass of `spread`. */
function collect({ rows, rowOf }: Chunk, byToken: Float32Array, width: number): Float32Array {
  const byRow = new Float32Array(rows.length * width);
  for (let token = 0, at = 0; token < rowOf.length; token++)
    for (let column = 0; column < width; column++) byRow[rowOf[token]! * width + column]! += byToken[at++]!;
  return byRow;
}

/** [token][1 + count]: each token's own value, then those of its alternatives. */
function interleave<T extends Int32Array | Float32Array>(into: T, own: T, others: T, count: number): T {
  own.forEach((value, token) => {
    into[token * (1 + count)] = value;
    into.set(others.subarray(token * count, (token + 1) * count), token * (1 + count) + 1);
  });
  return into;
}

/** One chunk's pass through the heads. It holds tensors until `release` or `backward`. */
class ChunkPass {
  readonly outputs: TokenOutputs = { logProbs: new Float32Array(), entropies: new Float32Array() };
  private readonly input: Tensor;
  private language?: Head;

  constructor(
    private readonly heads: Heads,
    hidden: Tensor,
    readonly chunk: Chunk,
    private readonly readout: Readout,
  ) {
    this.input = heads.device.gatherRows(hidden, chunk.rows);
  }

  /** Fills in `outputs`. */
  async read(sequences: readonly Continuation[]): Promise<void> {
    const { chunk, input, readout, outputs } = this;
    const { device, values } = this.heads;
    if (!readout.valuesOnly) await this.readLanguage(sequences);
    if (readout.hidden) outputs.hidden = spread(chunk, await device.download(input), input.columns);
    if (!values) return;
    const scalars = device.linear(input, values.weight, { bias: values.bias, format: 'float32' });
    outputs.values = spread(chunk, await device.download(scalars), scalars.columns);
    device.release(scalars);
  }

  private async readLanguage(sequences: readonly Continuation[]): Promise<void> {
    const { heads, chunk, outputs } = this;
    const { device } = heads;
    const { temperature, alternatives: count = 0 } = this.readout;
    const softmax = { temperature, vocabulary: heads.vocabulary };
    const head = (this.language = device.head(this.input, heads.language, softmax, heads.adapter));
    let targets = { offsets: chunk.offsets, ids: chunk.ids };
    if (count > 0) {
      let top: Int32Array | undefined;
      const others = (outputs.alternativeIds = new Int32Array(chunk.ids.length * count));
      for (const [at, sequence] of chunk.slice.sequence.entries()) {
        const given = sequences[sequence]!.alternatives;
        const first = (given ? chunk.slice.token[at]! : chunk.rowOf[at]!) * count;
        others.set((given ?? (top ??= await head.topIds(count))).subarray(first, first + count), at * count);
      }
      const ids = interleave<Int32Array>(new Int32Array(chunk.ids.length + others.length), chunk.ids, others, count);
      targets = { offsets: chunk.offsets.map((offset) => offset * (1 + count)), ids };
    }
    const result = await head.logProbs(targets);
    outputs.entropies = spread(chunk, result.entropies, 1);
    outputs.logProbs = count > 0 ? result.logProbs.filter((_, at) => at % (1 + count) === 0) : result.logProbs;
    if (count > 0) outputs.alternativeLogProbs = result.logProbs.filter((_, at) => at % (1 + count) > 0);
  }

  zeroGradients(): TokenOutputs {
    const gradients = {} as TokenOutputs;
    for (const key of ['logProbs', 'entropies', 'alternativeLogProbs', 'hidden', 'values'] as const)
      if (this.outputs[key]) gradients[key] = new Float32Array(this.outputs[key].length);
    return gradients;
  }

  release(): void {
    this.heads.device.release(this.input, ...(this.language ? [this.language] : []));
  }

  /** Each head's share of the gradient of the chunk's rows. */
  backward(gradients: TokenOutputs): Tensor[] {
    const { heads, chunk, input } = this;
    const { device, values } = heads;
    const uploaded = (byToken: Float32Array, width: number): Tensor =>
      device.upload(input.rows, width, collect(chunk, byToken, width));
    const shares: Tensor[] = [];
    if (this.language) {
      const { logProbs: own, alternativeLogProbs: others } = gradients;
      const logProbs = others
        ? interleave<Float32Array>(
            new Float32Array(own.length + others.length),
            own,
            others,
            this.readout.alternatives!,
          )
        : own;
      shares.push(this.language.backward({ logProbs, entropies: collect(chunk, gradients.entropies, 1) }));
    }
    if (gradients.hidden) shares.push(uploaded(gradients.hidden, input.columns));
    if (values) {
      const dScalars = uploaded(gradients.values!, values.weight.rows);
      if (values.bias) device.biasBackward(values.bias, dScalars);
      shares.push(device.linearBackward(input, values.weight, dScalars));
      device.release(dScalars);
    }
    this.release();
    return shares;
  }
}

/** What the heads are asked about one micro-batch. */
export interface HeadRequest {
  hidden: Tensor;
  batch: MicroBatch;
  sequences: readonly Continuation[];
  readout: Readout;
}

/** Hands `use` each chunk with its outputs. A GPU computes the next chunk meanwhile, and so holds the logits of two. */
async function eachChunk(
  heads: Heads,
  { hidden, batch, sequences, readout }: HeadRequest,
  use: (pass: ChunkPass) => Promise<void> | void,
): Promise<void> {
  const chunks = [...chunksOf(batch, heads.chunkRows)];
  const ahead = heads.device.memory.gpu ? 1 : 0;
  const started: Promise<ChunkPass>[] = [];
  const settled: Promise<unknown>[] = [];
  try {
    for (let at = 0; at < chunks.length; at++) {
      for (const chunk of chunks.slice(settled.length, at + 1 + ahead)) {
        const pass = new ChunkPass(heads, hidden, chunk, readout);
        const reading = pass.read(sequences).then(() => pass);
        started.push(reading);
        settled.push(reading.then(ignore, ignore));
      }
      await use(await started.shift()!);
      await breathe();
    }
  } finally {
    // A failed pass is cleared away once it ends, so nothing may still be running then.
    await Promise.all(settled);
  }
}

const ignore = (): void => {};

export function scoreHeads(
  heads: Heads,
  request: HeadRequest,
  receive: (slice: TokenSlice, outputs: TokenOutputs) => void,
): Promise<void> {
  return eachChunk(heads, request, (pass) => {
    pass.release();
    receive(pass.chunk.slice, pass.outputs);
  });
}

/** An objective that may be computed in another process. */
export type AwaitedObjective = (...slice: Parameters<Objective>) => number | Promise<number>;

/** Takes each chunk forward, through the objective and straight back, so that its logits are computed once. */
export async function differentiateHeads(
  heads: Heads,
  request: HeadRequest,
  differentiate: (...slice: Parameters<Objective>) => Promise<void>,
): Promise<Tensor> {
  const { device } = heads;
  let dHidden = device.zeros(request.hidden.rows, request.hidden.columns);
  await eachChunk(heads, request, async (pass) => {
    const gradients = pass.zeroGradients();
    await differentiate(pass.chunk.slice, pass.outputs, gradients);
    await breathe();
    for (const share of pass.backward(gradients)) {
      dHidden = device.addRows(dHidden, pass.chunk.rows, share);
      device.release(share);
    }
  });
  return dHidden;
}

/** Copies a slice's outputs to their places in each sequence's. */
export function scatterOutputs(
  { sequence, token }: TokenSlice,
  outputs: TokenOutputs,
  results: TokenOutputs[],
  sequences: readonly Continuation[],
): void {
  for (const [key, from] of Object.entries(outputs) as [keyof TokenOutputs, Float32Array][]) {
    const width = from.length / token.length;
    const Kind = from.constructor as Float32ArrayConstructor;
    for (let at = 0; at < token.length && width > 0;) {
      const owner = sequence[at]!;
      const result = results[owner] as Partial<Record<typeof key, Float32Array>>;
      if (!result[key]?.length) result[key] = new Kind(sequences[owner]!.tokens.length * width);
      const to = result[key];
      for (; sequence[at] === owner; at++)
        for (let column = 0; column < width; column++) to[token[at]! * width + column] = from[at * width + column]!;
    }
  }
}
