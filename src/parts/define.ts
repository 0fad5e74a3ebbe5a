import type { Static, TObject } from '@sinclair/typebox';
import type { Seam, Seams } from './seams.js';

export * from './options.js';

export interface PartContext {
  /** The part's name in the recipe: its type, unless it was given another. */
  name: string;
  seed: number;
  warn(message: string): void;
}

/** As a method, so that a definition with its own options still fits `PartDefinition`. */
type Changes<Options> = { changes(options: Options): Partial<Options> | undefined }['changes'];

/** Of a resolved stage, the keys that a part may be at odds with. */
export interface StageKeys {
  type: string;
  rollout?: { group: number };
  updates?: { round?: number };
  shapers?: readonly Record<string, unknown>[];
  losses: readonly Record<string, unknown>[];
}

/** One way to fill one seam. The recipe schema, its types and docs/parts.md all derive from these. */
export interface PartDefinition<S extends Seam = Seam, Schema extends TObject = TObject> {
  seam: S;
  type: string;
  /** One sentence for the parts reference. */
  summary: string;
  formula?: string;
  /** The paper or library that it follows. */
  source?: string;
  options: Schema;
  /**
   * A control run keeps only the parts that learn of a completion through its rewards alone: not from the checker, the
   * gold answer, a reference solution or a better model. True says that of this part. A function gives the options to
   * change so that it holds, or undefined where none would do.
   */
  blind?: true | Changes<Static<Schema>>;
  /**
   * Of a reward. Held-out data is scored in a way that means the same at every step. False says that it cannot do so,
   * since it reads the policy, ranks a group or keeps state. A function gives the options to change, or else undefined.
   */
  onHeldOut?: false | Changes<Static<Schema>>;
  /** Of a loss that teaches nothing by itself, so that a control run needs another beside it. */
  regulariser?: true;
  /** Refuses the recipe as it is loaded. `at` is the key at fault: one of the part's own, or a path in the stage. */
  conflict?(options: Static<Schema>, stage: StageKeys): { problem: string; at: string | string[] } | undefined;
  /** `options` has been checked against the schema, with defaults filled in and paths made absolute. */
  create(options: Static<Schema>, context: PartContext): Seams[S] | Promise<Seams[S]>;
}

export function definePart<S extends Seam, Schema extends TObject>(
  definition: PartDefinition<S, Schema>,
): PartDefinition<S, Schema> {
  return definition;
}
