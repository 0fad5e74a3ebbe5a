// Objectives count as they go, so each must see a token once, even when a batch has to be run again.
import { pickTokens } from '../model/token-outputs.js';
import type { Continuation, TokenOutputs, TokenSlice } from '../model/types.js';
import { scatterOutputs } from './head.js';
import type { AwaitedObjective } from './head.js';

type Columns = Record<string, Float32Array>;

/** Adds up an objective's loss, and answers for it with the gradients that it gave before. */
export class SeenTokens {
  loss = 0;
  private readonly given: [TokenSlice, gradients: TokenOutputs][] = [];
  /** By sequence, from the first `rewind` on. */
  private known?: { seen: Uint8Array[]; gradients: TokenOutputs[] };

  /** Without `mayRewind` it keeps nothing. */
  constructor(
    private readonly sequences: readonly Continuation[],
    private readonly objective: AwaitedObjective,
    private readonly mayRewind: boolean,
  ) {}

  /** Before the batch starts again, in slices that may be cut differently. */
  rewind(): void {
    const { sequences } = this;
    this.known ??= {
      seen: sequences.map(({ tokens }) => new Uint8Array(tokens.length)),
      gradients: sequences.map(() => ({}) as TokenOutputs),
    };
    const { seen, gradients } = this.known;
    for (const [slice, own] of this.given.splice(0)) {
      scatterOutputs(slice, own, gradients, sequences);
      slice.sequence.forEach((sequence, at) => (seen[sequence]![slice.token[at]!] = 1));
    }
  }

  async differentiate(slice: TokenSlice, outputs: TokenOutputs, gradients: TokenOutputs): Promise<void> {
    const { known } = this;
    if (!known) return this.ask(slice, outputs, gradients);
    const { sequence, token } = slice;
    const fresh = [...token.keys()].filter((at) => !known.seen[sequence[at]!]![token[at]!]);
    if (fresh.length > 0) {
      const only = <T extends object>(arrays: T): T => pickTokens(arrays, fresh, token.length);
      await this.ask(only(slice), only(outputs), only(gradients));
      this.rewind();
    }
    for (const [key, to] of Object.entries(gradients as object as Columns)) {
      const width = to.length / token.length;
      for (let at = 0; at < to.length; at++) {
        const own = Math.floor(at / width);
        to[at] = (known.gradients[sequence[own]!] as object as Columns)[key]![token[own]! * width + (at % width)]!;
      }
    }
  }

  private async ask(slice: TokenSlice, outputs: TokenOutputs, gradients: TokenOutputs): Promise<void> {
    const share = await this.objective(slice, outputs, gradients);
    this.loss += share;
    if (this.mayRewind) this.given.push([slice, gradients]);
  }
}
