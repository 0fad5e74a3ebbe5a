// Runs the model for the completions that are under way: one step, or a burst of them on the device's decoder.
import { inPass } from '../device/pass.js';
import type { Decoder, Head, Sampled, Softmax, Tensor, Truncation } from '../device/types.js';
import type { Sampling } from '../model/types.js';
import type { Transformer } from '../nn/transformer.js';
import { uniformAt } from '../util/random.js';
import type { Branch } from './forest.js';
import type { PrefixCache } from './prefix-cache.js';

export interface Row {
  readonly seed: number;
  readonly branch: Branch;
  /** How many tokens its completion has. */
  readonly drawn: number;
  /** The most that it may add. */
  readonly room: number;
}

/** Row r has `counts[r]` results, the first at `firsts[r]`, and each as far from the next as there are rows. */
export interface Steps extends Sampled {
  firsts: Int32Array;
  counts: Int32Array;
}

/** A completion's uniforms from its token `from` on. */
interface Ahead {
  from: number;
  uniforms: Float64Array;
}

/** Serves one call, for as long as its caches stay the same. */
export class Stepper {
  private readonly transformer: Transformer;
  private readonly softmax: Softmax;
  private readonly truncation: Truncation;
  private decoder?: Decoder;
  private readonly ahead = new WeakMap<Branch, Ahead>();

  /** No burst has more rows than `bounds.replies`, or reaches `bounds.positions`. */
  constructor(
    private readonly cache: PrefixCache,
    { temperature, topK, topP, minP }: Sampling,
    vocabulary: number,
    private readonly bounds: { replies: number; positions: number },
  ) {
    this.transformer = cache.transformer;
    const greedy = temperature === 0;
    this.softmax = { temperature: greedy ? 1 : temperature, vocabulary };
    this.truncation = { topK: greedy ? 1 : topK, topP, minP };
  }

  /** `prefill` says whether anything is pending besides one token for each row. */
  run(rows: readonly Row[], prefill: boolean): Promise<Steps> {
    const { device } = this.transformer;
    // A branch can fall back only on a state of its own.
    const mustStep = (row: Row): boolean =>
      this.positionsLeft(row) < 1 || (row.branch.fallback !== undefined && row.branch.computed === 0);
    if (prefill || !device.createDecoder || rows.some(mustStep)) return inPass(device, () => this.step(rows));
    const decoder = (this.decoder ??= device.createDecoder({
      ...this.bounds,
      ...this.truncation,
      step: (batch) => this.headOn(this.transformer.inferNow(batch, this.cache.caches)),
    }));
    return inPass(device, () => this.burst(rows, decoder));
  }

  release(): void {
    this.decoder?.release();
  }

  private positionsLeft({ branch }: Row): number {
    return this.bounds.positions - (branch.position + branch.computed);
  }

  /** Consumes `hidden`. */
  private headOn(hidden: Tensor): Head {
    const { device, head: weight, headAdapter } = this.transformer;
    const head = device.head(hidden, weight, this.softmax, headAdapter);
    device.release(hidden);
    return head;
  }

  private async step(rows: readonly Row[]): Promise<Steps> {
    const { transformer, cache } = this;
    const { device } = transformer;
    const pending = new Int32Array(rows.map(({ branch }) => branch.pending));
    const hidden = await transformer.infer(cache.forest.takeBatch(), cache.caches);
    const last = device.gatherRows(
      hidden,
      pending.map((count, at) => rows[at]!.branch.firstRow + count - 1),
    );
    device.release(hidden);
    const head = this.headOn(last);
    const uniforms = new Float64Array(rows.map(({ seed, drawn }) => uniformAt(seed, drawn)));
    const sampled = await head.sample({ ...this.truncation, uniforms });
    device.release(head);
    return { ...sampled, firsts: pending.map((_, at) => at), counts: pending.fill(1) };
  }

  private async burst(rows: readonly Row[], decoder: Decoder): Promise<Steps> {
    const { forest } = this.cache;
    const counts = new Int32Array(rows.map((row) => Math.min(decoder.steps, row.room, this.positionsLeft(row))));
    rows.forEach(({ branch }, at) => forest.reserve(branch, counts[at]! - 1));
    for (const { branch } of rows) {
      const { state, computed, fallback } = branch;
      if (fallback) [branch.state, branch.fallback] = [fallback.state, { state, computed }];
    }
    const batch = forest.takeBatch();
    const firsts = new Int32Array(rows.map(({ branch }) => branch.firstRow));

    const countsByRow = new Int32Array(rows.length);
    const uniforms = new Float64Array(counts.reduce((a, b) => Math.max(a, b)) * rows.length);
    rows.forEach((row, at) => {
      const [first, count] = [firsts[at]!, counts[at]!];
      const own = this.uniformsFrom(row, row.drawn, decoder.steps);
      countsByRow[first] = count;
      for (let step = 0; step < count; step++) uniforms[step * rows.length + first] = own[step]!;
    });
    const running = decoder.run(batch, countsByRow, uniforms);
    // The device is busy now, and would idle if these waited for the next burst.
    rows.forEach((row, at) => row.room > counts[at]! && this.uniformsFrom(row, row.drawn + counts[at]!, decoder.steps));
    return { ...(await running), firsts, counts };
  }

  private uniformsFrom({ branch, seed }: Row, from: number, count: number): Float64Array {
    let ahead = this.ahead.get(branch);
    if (!ahead) this.ahead.set(branch, (ahead = { from: -1, uniforms: new Float64Array(count) }));
    if (ahead.from !== from) for (let at = 0; at < count; at++) ahead.uniforms[at] = uniformAt(seed, from + at);
    ahead.from = from;
    return ahead.uniforms;
  }
}
