// Whether a stored evaluation still speaks for the files that it was made from.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { DatasetSpec } from '../data/spec.js';
import { mapFilesOf } from '../data/map-files.js';
import type { Bench } from '../data/types.js';
import { stampOf } from '../inputs/content.js';
import { stringsOf } from '../inputs/named.js';
import type { Stage } from '../recipe/schema.js';
import type { EvalSummary, Evaluation } from '../store/evaluations.js';
import type { Run } from '../store/runs.js';
import { unlessFailed, unlessRefused } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { supervise } from '../util/reporter.js';
import { nameToOpen, openBench } from './benches.js';
import { agentFilesOf, agentSpecOf } from './episodes.js';
import { settingsOf } from './run-bench.js';

type Result = Pick<Evaluation, 'settings' | 'summary'> & { dataset?: DatasetSpec };

const datasetFilesOf = ({ dataset }: Stage): string[] =>
  [...stringsOf(dataset)].flatMap(([key, text]) =>
    /\b(source|validation|test)$/.test(key) && isAbsolute(text) ? text : [],
  );

/** The user's files that a stage's benches are read from. */
export const problemFilesOf = (stage: Stage): string[] => [
  ...datasetFilesOf(stage),
  ...stage.eval.bench.filter(isAbsolute),
];

/** Undefined where the whole bench was asked, so that rows which were added to it count. */
export function limitOf(run: Run | undefined, { settings, summary }: Result): number | undefined {
  const isOfTraining = run?.inputs[run.recipe.name]!.benches?.includes(settings.problems_sha256);
  const isWhole = summary.whole_bench ?? (isOfTraining && run!.recipe.eval.limit !== settings.problems);
  return isWhole ? undefined : settings.problems;
}

/** Version 0.2.0 took a limit's first problems, and wrote no version. */
export const tookFirst = ({ summary }: Result): boolean => summary.first_rows ?? summary.rlr === undefined;

/** The bench of a run's or a model's evaluation, as it is now. Undefined if it cannot be read. */
export async function reopenBench(run: Run | undefined, result: Result): Promise<Bench | undefined> {
  const dataset = result.dataset ?? run?.recipe.dataset;
  const name = dataset ? nameToOpen(result.summary.bench, dataset) : result.summary.bench;
  const asking = { limit: limitOf(run, result), first: tookFirst(result) };
  return openBench(name, asking, supervise({}), dataset && { dataset }).catch(unlessFailed);
}

/** Undefined if it no longer has the problems that the result is of. */
export async function benchAsItWas(run: Run | undefined, result: Result): Promise<Bench | undefined> {
  const bench = await reopenBench(run, result);
  return bench && settingsOf(bench).problems_sha256 === result.settings.problems_sha256 ? bench : undefined;
}

/** A built-in bench never changes, and a file that is gone has no other content to speak for. */
function mayHaveChanged({ recipe, inputs }: Run, { settings, summary: { bench } }: Result, online: boolean): boolean {
  const owner = /^(.+?)(?:\+map)?:(?:validation|test)$/.exec(bench)?.[1];
  const isOwn = [recipe.dataset.source, ...Object.keys(recipe.dataset.mix ?? {})].some(
    (name) => name && name === owner,
  );
  const sources = isOwn ? [...stringsOf(recipe.dataset).values()] : [bench];
  if (online && sources.some((source) => source.startsWith('hf://'))) return true;
  const files = isOwn ? datasetFilesOf(recipe) : [bench].filter(isAbsolute);
  const { benches, stamp, files: named } = inputs[recipe.name]!;
  const maps = isOwn || files.length > 0 ? mapFilesOf(recipe.dataset, named) : [];
  if (files.length + maps.length === 0 || !files.every((file) => existsSync(file))) return false;
  // Only loading the function shows where such an import lies.
  if (!maps.every((file) => existsSync(file))) return true;
  const isStamped = benches?.includes(settings.problems_sha256) && (isOwn || recipe.eval.bench.includes(bench));
  return !isStamped || stamp !== stampOf([...problemFilesOf(recipe), ...maps]);
}

/** Those of a run's `results` whose bench has other problems or answers now. Only `online` is the hub asked. */
export async function outdatedAmong<T extends Result>(run: Run, results: readonly T[], online = false): Promise<T[]> {
  const today = new Map<string, string | undefined>();
  const outdated: T[] = [];
  for (const result of results.filter((one) => mayHaveChanged(run, one, online))) {
    const key = `${result.summary.bench} ${limitOf(run, result)} ${tookFirst(result)}`;
    if (!today.has(key)) {
      const bench = await reopenBench(run, result);
      today.set(key, bench && settingsOf(bench).problems_sha256);
    }
    if (today.get(key) !== result.settings.problems_sha256) outdated.push(result);
  }
  return outdated;
}

/** Tells the results that a run's environment and tools would still give. It loads the user's own parts. */
export async function playedAsNow({ recipe, inputs }: Run): Promise<(summary: EvalSummary) => boolean> {
  if (!agentSpecOf(recipe)) return () => true;
  const files = await agentFilesOf(recipe).catch(unlessRefused);
  if (!files) return () => true;
  // An evaluation of version 0.2.0 names no files, but its run has the hash of each that the recipe names.
  const record = JSON.stringify(inputs[recipe.name]);
  const areAsRecorded = Object.values(files).every((hashes) => record.includes(Object.values(hashes)[0]!));
  return ({ files_sha256: played }) => (played === undefined ? areAsRecorded : played === hashValue(files));
}
