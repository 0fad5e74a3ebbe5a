import { benchFromTask, loadBench } from '../data/bench.js';
import { asksNatively, withNativePrompts } from '../data/calls.js';
import type { Dialect } from '../data/read/dialect.js';
import { describeRejection } from '../data/rejection.js';
import { BENCH_NAMES, DATASET_NAMES, holdsOut, soleSource, sourcesOf } from '../data/spec.js';
import type { DatasetSpec } from '../data/spec.js';
import { loadSource } from '../data/task.js';
import type { Bench, Task } from '../data/types.js';
import type { Demand } from '../policy/memory.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { Stage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';
import { mean } from '../util/numbers.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { drawn, inBenchOrder, sampleOf } from './sample.js';
import { ownStopsOf, stopsOf } from './stops.js';

/** Each replaces a bench's own setting. */
export interface BenchOverrides extends Dialect {
  samples?: number;
  limit?: number;
  maxTokens?: number;
  temperature?: number;
  /** These are added to the bench's own stop strings. An empty list turns those off. */
  stop?: readonly string[];
}

/** With `first`, a limit takes the first problems, as it did in version 0.2.0. */
export type Asking = BenchOverrides & { first?: boolean };

const MEASURED_PROMPTS = 100;
const SPLITS = ['validation', 'test'] as const;
type Split = (typeof SPLITS)[number];
// Repeated greedy samples are all the same, so asking for several implies sampling.
const TEMPERATURE_FOR_SEVERAL_SAMPLES = 0.7;

export function overridesOf(stage: Stage): BenchOverrides {
  const { samples, limit, max_tokens: maxTokens, temperature } = stage.eval;
  return { samples, limit, maxTokens, temperature, stop: stopsOf(stage) };
}

/** The benches that a stage evaluates on as it trains. */
export function benchNamesOf({ eval: { bench }, dataset }: Stage): string[] {
  if (bench.length > 0) return forEachPart(bench, dataset);
  if (!dataset.mix) return SPLITS.filter((split) => dataset[split]);
  return Object.entries(dataset.mix).flatMap(([name, spec]) =>
    SPLITS.filter((split) => spec[split]).map((split) => `${name}:${split}`),
  );
}

/** Those of `validation` and `test` that it has, a built-in dataset's included. */
export const heldOutSplits = (dataset: DatasetSpec): Split[] =>
  SPLITS.filter((split) => sourcesOf(dataset).some((spec) => holdsOut(spec, split)));

/** What `rlr eval` and `rlr compare` take where no bench is named. */
export function benchesByDefault(stage: Stage): string[] {
  const own = benchNamesOf(stage);
  return own.length > 0 ? own : ['test'];
}

/** In a mix, `validation` and `test` stand for a bench of each part that holds such problems out. */
export function forEachPart(names: readonly string[], dataset: DatasetSpec | undefined): string[] {
  const expanded = names.flatMap((name) => {
    const split = SPLITS.find((candidate) => candidate === name);
    const parts = Object.entries(dataset?.mix ?? {}).filter(([, spec]) => split && holdsOut(spec, split));
    return parts.length > 0 ? parts.map(([part]) => `${part}:${split}`) : name;
  });
  return [...new Set(expanded)];
}

/** A dataset's own split is stored as `<dataset>:<split>`, and opened by the split alone. A part's keeps its name. */
export function nameToOpen(stored: string, dataset: DatasetSpec): string {
  const isAnother = /^(hf:\/\/|reasoning-gym:)/.test(stored) && stored.replace(/:\w+$/, '') !== dataset.source;
  if (dataset.mix || isAnother || BENCH_NAMES.includes(stored)) return stored;
  return /:(validation|test)$/.exec(stored)?.[1] ?? stored;
}

interface OwnData {
  dataset: DatasetSpec;
  task?: Task;
}

/** Undefined for a name that is not of the run's own held-out problems. */
async function ownBench(
  name: string,
  { dataset, task }: OwnData,
  supervision: Supervision,
): Promise<Bench | undefined> {
  const [, part, split] = (/^(?:([\w-]+):)?(validation|test)$/.exec(name) ?? []) as [string?, string?, Split?];
  const [sole, mix = {}] = [soleSource(dataset), dataset.mix];
  if (!split) return undefined;
  if (sole) return part ? undefined : benchFromTask(task ?? (await loadSource(sole, supervision)), split, sole);
  if (!part)
    throw new UserError(`no part of the mix has ${split} problems. Set dataset.mix.<name>.${split} for one of them.`);
  if (!Object.hasOwn(mix, part)) {
    if (DATASET_NAMES.includes(part)) return undefined;
    throw new UserError(`the bench "${name}" names no part of dataset.mix.${suggest(part, Object.keys(mix))}`);
  }
  const own = task?.parts?.find((one) => one.name === part)?.task ?? (await loadSource(mix[part]!, supervision));
  return { ...benchFromTask(own, split, mix[part]!), name, ownStops: ownStopsOf(mix[part]!.source) };
}

export function withOverrides(
  bench: Bench,
  { limit, samples = bench.samples, maxTokens = bench.maxTokens, temperature, stop, first }: Asking,
): Bench {
  temperature ??= bench.temperature === 0 && samples > 1 ? TEMPERATURE_FOR_SEVERAL_SAMPLES : bench.temperature;
  const whole = limit === undefined || limit > bench.problems.length;
  const problems = first ? bench.problems.slice(0, limit) : sampleOf(bench, limit);
  const asked = { ...bench, problems, ...(first && !whole && { first }), whole, samples, maxTokens, temperature };
  if (stop?.length) return { ...asked, stop: [...new Set(stop)].sort() };
  return stop && bench.ownStops ? { ...asked, stop: [], ownStops: undefined } : asked;
}

/** `own` is the run's dataset, if there is a run: `validation` and `test` name its held-out problems. */
export async function openBench(
  name: string,
  overrides: Asking,
  supervision: Supervision,
  own?: OwnData,
): Promise<Bench> {
  const split = SPLITS.find((candidate) => candidate === name);
  if (split && !own)
    throw new UserError(`the bench "${name}" is a run's own held-out data, so it needs a run, not a model.`);
  let bench =
    (own && (await ownBench(name, own, supervision))) ??
    (await loadBench(name, supervision, own && soleSource(own.dataset), overrides));
  if (own && asksNatively(own.dataset)) bench = withNativePrompts(bench);
  if (bench.checker === 'tests') {
    // Only as many are tried as the limit needs, in the order that it takes them.
    const { withoutUngradable } = await import('../data/tests.js');
    const queue = { ...bench, problems: overrides.first ? bench.problems : drawn(bench).flat() };
    const { problems, rejected } = await withoutUngradable(queue, overrides.limit, supervision.signal);
    const places = new Map(bench.problems.map(({ id }, at) => [id, at]));
    rejected.sort((a, b) => (places.get(a.id) ?? -1) - (places.get(b.id) ?? -1));
    bench = { ...bench, problems: inBenchOrder(bench, problems), rejected };
  }
  const [first] = bench.rejected;
  if (first) {
    const example = describeRejection(first);
    supervision.reporter.warn(
      `${bench.rejected.length} rows of ${bench.name} cannot be graded and are left out (${example}).`,
    );
  }
  return withOverrides({ ownStops: ownStopsOf(bench.name), ...bench }, overrides);
}

/** What a bench asks of memory. Its prompts come and go, so their typical length is what counts. */
export function demandOf({ problems, samples, maxTokens }: Bench, { tokenizer, config }: ModelSource): Demand {
  const lengths = problems.slice(0, MEASURED_PROMPTS).map(({ prompt }) => tokenizer.encodePrompt(prompt).length);
  const promptTokens = Math.min(config.contextLength - 1, Math.ceil(mean(lengths)));
  const completionTokens = Math.min(maxTokens, config.contextLength - promptTokens);
  return { prompts: problems.length, completionsPerPrompt: samples, promptTokens, completionTokens };
}
