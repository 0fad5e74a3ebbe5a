// Where a model's files are, on the hub or in a folder, and reading them from there.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { isRecord } from '../util/collections.js';
import { messageOf, UserError } from '../util/errors.js';
import { cachePath } from '../util/paths.js';
import { readText } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { suggestPath } from '../util/suggest.js';
import { namedFolder } from './base-folders.js';
import { MODEL_WEIGHTS, OWN_BASE, stageAdvice } from './files.js';
import { isHubId, openSnapshot } from './hub.js';
import type { BaseName } from './peft.js';

/** A hub id with the commit that a run pins, or an absolute folder. */
export interface Origin extends BaseName {
  /** A folder that rlr may delete, or that the user may as a cache. */
  temporary?: boolean;
}

export type Locate = (name: string, onlyAsk?: boolean) => Promise<string | undefined>;

export interface Place {
  label: string;
  locate: Locate;
  origin: Origin;
  whyOffline?: () => string | undefined;
  near?: string;
}

export const INDEX = 'model.safetensors.index.json';
export const REQUIRED_FILES = ['config.json', 'tokenizer.json'];
export const OPTIONAL_FILES = ['tokenizer_config.json', 'generation_config.json', 'chat_template.jinja'];

export function parseJson(text: string, file: string): Record<string, unknown> {
  try {
    const json: unknown = JSON.parse(text);
    if (!isRecord(json)) throw new Error('it is not an object');
    return json;
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
    throw new UserError(`not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}`, { file, line });
  }
}

export const lacking = ({ label, whyOffline }: Place, name: string, advice = ''): UserError =>
  new UserError(
    whyOffline?.()
      ? `${name} of "${label}" is not in the cache, and ${whyOffline()}.`
      : `the model "${label}" has no ${name}.${advice}`,
  );

export async function weightFiles(place: Place, onlyAsk = false): Promise<string[]> {
  const { locate } = place;
  const single = await locate(MODEL_WEIGHTS, onlyAsk);
  if (single) return [single];
  const index = await locate(INDEX);
  if (!index) throw lacking(place, MODEL_WEIGHTS, ' rlr reads only safetensors weights.');
  const { weight_map: map } = parseJson(readText(index), index);
  const paths: string[] = [];
  for (const shard of new Set(isRecord(map) ? Object.values(map) : [])) {
    const path = typeof shard === 'string' && /^\w[\w.-]*$/.test(shard) ? await locate(shard, onlyAsk) : undefined;
    if (!path && place.whyOffline?.()) throw lacking(place, String(shard));
    if (!path) throw new UserError(`names the shard ${JSON.stringify(shard)}, which the model lacks.`, { file: index });
    paths.push(path);
  }
  return paths;
}

/** Of `names`, those that the model has. */
export async function readFiles(place: Place, names: readonly string[]) {
  const files: Record<string, string> = {};
  const json: Record<string, Record<string, unknown>> = {};
  for (const name of names) {
    const path = await place.locate(name);
    if (!path && REQUIRED_FILES.includes(name)) throw lacking(place, name);
    if (!path) continue;
    files[name] = readText(path);
    if (name.endsWith('.json')) json[name] = parseJson(files[name], path);
  }
  return { files, json };
}

export function folderPlace(folder: string, temporary = folder.startsWith(cachePath('stages') + sep)): Place {
  if (!existsSync(folder)) throw new UserError(`the model folder ${folder} does not exist.${suggestPath(folder)}`);
  if (!statSync(folder).isDirectory()) throw new UserError(`a model is a folder, but ${basename(folder)} is a file.`);
  const locate: Locate = (name) => Promise.resolve(existsSync(join(folder, name)) ? join(folder, name) : undefined);
  return { label: folder, locate, origin: { name: resolve(folder), temporary } };
}

/** A name that is an absolute path is a folder. */
export async function findPlace({ name, revision = 'main' }: BaseName, supervision: Supervision): Promise<Place> {
  if (isAbsolute(name) || !isHubId(name)) return folderPlace(name);
  const snapshot = await openSnapshot(name, revision, supervision);
  const { commit, whyOffline } = snapshot;
  return {
    label: name,
    locate: (file, onlyAsk) => snapshot.fetch(file, onlyAsk),
    origin: { name, revision: commit },
    whyOffline,
  };
}

export async function findBase(adapter: Place, named: BaseName, supervision: Supervision): Promise<Place> {
  const { name, revision } = adapter.origin;
  if (revision === undefined) {
    const folder = namedFolder(name, named);
    if (folder === undefined && named.name === OWN_BASE)
      throw new UserError(`this adapter's base, ${join(name, OWN_BASE)}, is gone. Put it back. ${stageAdvice()}`);
    if (folder === undefined) return findPlace(named, supervision);
    return named.name === OWN_BASE ? folderPlace(folder, true) : folderPlace(folder);
  }
  if (named.name !== OWN_BASE) return findPlace(named, supervision);
  // Once fetched, the base of an adapter on the hub is a folder of the cache.
  const within = { ...adapter, locate: (file: string) => adapter.locate(`${OWN_BASE}/${file}`) };
  for (const file of [...REQUIRED_FILES, ...OPTIONAL_FILES]) await within.locate(file);
  return folderPlace(dirname((await weightFiles(within))[0]!), true);
}
