import { StopStrings } from '../model/stop-strings.js';
import type { GenerateOptions, Generation, GenerationRequest, Tokenizer } from '../model/types.js';
import { RunError } from '../util/errors.js';
import type { Branch, TokenForest } from './forest.js';
import type { Claim } from './prefix-cache.js';
import type { Path } from './prefix-tree.js';
import type { Steps } from './steps.js';

/** What ends a turn before its limit. */
export interface Endings {
  ids: readonly number[];
  strings?: StopStrings;
  /** The dialogue's. */
  turns?: StopStrings;
}

export function endingsOf(tokenizer: Tokenizer, { ignoreStop, stops, dialogue }: GenerateOptions): Endings {
  const watch = (texts?: readonly string[]) => (texts?.length ? new StopStrings(tokenizer, texts) : undefined);
  return {
    ...(ignoreStop ? { ids: [] } : { ids: tokenizer.stopIds, strings: watch(stops) }),
    turns: watch(dialogue?.stops),
  };
}

/** One request's completion as it grows, and where it and its turns end. */
export class Reply implements Claim {
  readonly generation: Generation = { tokens: [], logProbs: [], entropies: [], finish: 'length' };
  readonly prefix: Path;
  readonly maxTokens: number;
  readonly seed: number;
  /** Absent while it is not in the cache. */
  branch: Branch | undefined = undefined;
  /** Where its latest turn begins among its tokens. */
  turnStart = 0;
  private readonly lastOfContext: number;
  /** The ids of its first turn that came with its context. */
  private readonly begun: Path;

  constructor(
    readonly index: number,
    { context, maxTokens, seed, begun = 0 }: GenerationRequest,
    private readonly endings: Endings,
    private readonly options: GenerateOptions,
  ) {
    this.prefix = context.slice(0, -1);
    this.lastOfContext = context.at(-1)!;
    this.begun = context.slice(context.length - begun);
    this.maxTokens = maxTokens;
    this.seed = seed;
  }

  get drawn(): number {
    return this.generation.tokens.length;
  }

  /** The most tokens that its turn may still take. */
  get room(): number {
    const end = Math.min(this.maxTokens, this.turnStart + (this.options.dialogue?.turnTokens ?? Infinity));
    return Math.max(1, Math.ceil(end - this.drawn));
  }

  /** What follows its prefix. */
  ownTokens(): Path {
    return [this.lastOfContext].concat(this.generation.tokens);
  }

  /**
   * Takes its row's results, as far as the token that ends its turn, and feeds the newest back in unless it is that one.
   * Returns how many it took if the turn ended, and else 0.
   */
  accept({ ids, logProbs, entropies, firsts, counts }: Steps, row: number, forest: TokenForest): number {
    const { generation, room } = this;
    for (let taken = 1, at = firsts[row]!; ; taken++, at += firsts.length) {
      const token = ids[at]!;
      if (!Number.isFinite(logProbs[at]))
        throw new RunError("The model's output is not finite: its weights are damaged, or train.lr is far too high.");
      generation.tokens.push(token);
      generation.logProbs.push(logProbs[at]!);
      generation.entropies.push(entropies[at]!);
      if (this.endsWith(token)) {
        generation.finish = 'stop';
        return taken;
      }
      if (taken === room) return taken;
      if (taken === counts[row]) {
        forest.append(this.branch!, token);
        return 0;
      }
      forest.appendComputed(this.branch!, token);
    }
  }

  /** Begins its next turn, after these ids. */
  give(given: Path, forest: TokenForest): void {
    const { generation, branch } = this;
    if (branch) for (const token of [generation.tokens.at(-1)!].concat(given)) forest.append(branch, token);
    for (const token of given) {
      generation.tokens.push(token);
      generation.logProbs.push(0);
      generation.entropies.push(0);
    }
    generation.given = (generation.given ?? 0) + given.length;
    generation.finish = 'length';
    delete generation.surplus;
    this.turnStart = generation.tokens.length;
  }

  private endsWith(token: number): boolean {
    const { ids, strings, turns } = this.endings;
    if (ids.includes(token)) return true;
    const surplus = this.surplusBy(strings, token);
    if (surplus !== undefined) this.generation.surplus = surplus;
    return (surplus ?? this.surplusBy(turns, token)) !== undefined;
  }

  private surplusBy(stops: StopStrings | undefined, token: number): number | undefined {
    if (!stops?.mayComplete(token)) return undefined;
    const { reach } = stops;
    const own = this.generation.tokens.slice(Math.max(this.turnStart, this.drawn - reach));
    return stops.surplus(this.turnStart > 0 ? own : [...this.begun.slice(-reach), ...own].slice(-reach));
  }
}
