// Deals problems without replacement, reshuffling when they run out. Each part of a mix is dealt on its own.
import type { ProblemList } from '../../../data/types.js';
import { sum } from '../../../util/numbers.js';
import { Random } from '../../../util/random.js';

export interface DeckState {
  drawn: number;
  /** For each part of a mix: the problems that it gave, and those that it went through, refused ones too. */
  parts?: { given: number; drawn: number }[];
}

type Accepts = (index: number, epoch: number) => boolean;

export class Deck {
  private readonly orders = new Map<string | undefined, { epoch: number; order: Uint32Array }>();

  constructor(private readonly seed: number) {}

  /** Passes over the problems that `wanted` refuses. Where it refuses a whole part, `allowed` decides instead. */
  deal(state: DeckState, problems: ProblemList, wanted?: Accepts, allowed?: Accepts): number {
    const { cursor, name, start, length } = this.nextPart(state, problems);
    for (let tries = 0; ; tries++) {
      const drawn = cursor.drawn++;
      const epoch = Math.floor(drawn / length);
      const index = start + this.orderOf(name, epoch, length)[drawn % length]!;
      // Twice its length always spans a whole epoch.
      const accepts = [wanted, allowed][Math.floor(tries / (2 * length))];
      if (accepts?.(index, epoch) ?? true) return index;
    }
  }

  /** The part that is furthest behind its share, so that every step is close to the weights. */
  private nextPart(state: DeckState, { parts, length }: ProblemList) {
    if (!parts) return { cursor: state, name: undefined, start: 0, length };
    const cursors = (state.parts ??= parts.map(() => ({ given: 0, drawn: 0 })));
    const dealt = ++state.drawn;
    const total = sum(parts.map(({ weight }) => weight));
    const owed = parts.map(({ weight }, at) => (dealt * weight) / total - cursors[at]!.given);
    const at = owed.indexOf(Math.max(...owed));
    cursors[at]!.given++;
    return { cursor: cursors[at]!, ...parts[at]! };
  }

  private orderOf(part: string | undefined, epoch: number, length: number): Uint32Array {
    if (this.orders.get(part)?.epoch !== epoch) {
      const random = new Random(this.seed, 'shuffle', epoch, ...(part === undefined ? [] : [part]));
      this.orders.set(part, { epoch, order: random.permutation(length) });
    }
    return this.orders.get(part)!.order;
  }
}
