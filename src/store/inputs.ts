import { basename } from 'node:path';
import { sourcesOf } from '../data/spec.js';
import type { Limits } from '../inference/limits.js';
import { changedFiles } from '../inputs/named.js';
import type { NamedFiles } from '../inputs/named.js';
import type { Stage } from '../recipe/schema.js';

/** What all of a stage's prompts have in common. */
export interface Framing {
  system?: string;
  /** For the chat template, such as the rows' `tools`. */
  variables?: Record<string, unknown>;
  /** Its rows' tools were written out in the system message, for the checker `calls`. */
  writesCalls?: true;
  /** The recipe's tools, as the chat template was given them. */
  tools?: object[];
  /** Where they are called between tags: the text after each prompt that says how. */
  guide?: string;
  /** What ends a turn of an episode. */
  turnStops?: string[];
}

/** What a stage was given, besides its recipe. A resume checks the hashes and reuses the limits. */
export interface StageInputs {
  data: string;
  model: string;
  /** The models that parts name by something other than a path in the recipe, such as a run, by that name. */
  code: Record<string, string>;
  /** The files and the folders of weights that parts name. Version 0.2.0 kept them in `code`, by path, without imports. */
  files?: NamedFiles;
  /** A hash of the problems of each of its benches. */
  benches?: string[];
  /** Of the files that those came from. While it holds, they need not be read again. */
  stamp?: string;
  /** Where it asks a server that has no `revision`: a random word, which keeps its results from other runs. */
  unshared?: string;
  framing?: Framing;
  /** Of a model with LongRoPE: the context that it was trained with, which decides its factors. */
  context?: number;
  device: string;
  limits: Limits;
  /** By model: the limits that were lowered when the GPU ran out of memory. */
  shrunk?: Record<string, Partial<Limits>>;
  /** A hash of each validation bench with its settings. The best checkpoint is chosen on these. */
  validation?: string[];
  /** Of an earlier stage that has finished: its folder in the cache's `stages`. */
  cached?: string;
  /** The lengths that the stage had before, if it was extended. */
  extendedFrom?: number[];
}

export type RunInputs = Record<string, StageInputs>;

/** Between two records of one recipe: the user's code, schemas and corpora, and the models that parts name. */
export function changedCode(before: Pick<StageInputs, 'code' | 'files'>, now: typeof before): string[] {
  if (before.files && now.files) {
    const models = Object.keys(now.code).filter((name) => now.code[name] !== before.code[name]);
    return [...changedFiles(before.files, now.files), ...models];
  }
  if (before.files) return changedCode(now, before);
  const label = ([name, hash]: [string, string]): string => `${basename(name)} ${hash}`;
  const known = new Set([now.code, ...Object.values(now.files ?? {})].flatMap(Object.entries<string>).map(label));
  return Object.entries(before.code).flatMap((entry) => (known.has(label(entry)) ? [] : entry[0]));
}

/** What differs, in words, of all that decides a stage's weights besides its recipe, its seed and the stages before it. */
export function changedTraining({ name, dataset, model }: Stage, before: RunInputs, now: RunInputs): string[] {
  const [was, is] = [before[name]!, now[name]!];
  const sources = sourcesOf(dataset).map(({ source }) => source);
  const isGiven = model.source !== undefined && (model.source === name || !Object.hasOwn(now, model.source));
  return [
    ...(is.data === was.data ? [] : [`the data in ${sources.join(' or ')}`]),
    ...(isGiven && is.model !== was.model ? [`the starting model of the stage ${name}`] : []),
    ...changedCode(was, is),
  ];
}

/** Likewise for all the stages of a recipe, and for the benches of the last. */
export function changedInputs(stages: readonly Stage[], before: RunInputs, now: RunInputs): string[] {
  const changes = new Set(stages.flatMap((stage) => changedTraining(stage, before, now)));
  const last = stages.at(-1)!;
  const [was, is] = [before[last.name]!.benches, now[last.name]!.benches];
  if (was && is && was.join() !== is.join())
    changes.add(`the problems of ${last.eval.bench.join(' or ') || 'its held-out data'}`);
  return [...changes];
}
