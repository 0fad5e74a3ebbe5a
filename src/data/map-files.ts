// The code behind a dataset's `map`, as one of a run's inputs.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { NamedFiles } from '../inputs/named.js';
import { namesPythonModule, splitExport } from '../util/user-module.js';
import type { DatasetSpec } from './spec.js';

export const isScript = (map: string): boolean => /\.[cm]?[jt]s$/.test(splitExport(map).file);

/** A Python module is looked for by its interpreter alone. */
export const isGone = (map: string): boolean =>
  (isScript(map) || !namesPythonModule(map)) && !existsSync(splitExport(map).file);

/** Each function, with its key in the recipe. */
export function mapsOf(dataset: DatasetSpec): [key: string, map: string][] {
  const parts = Object.entries(dataset.mix ?? {}).map(([name, { map }]) => [`dataset.mix.${name}.map`, map]);
  return [['dataset.map', dataset.map], ...parts].filter((entry): entry is [string, string] => entry[1] !== undefined);
}

/** The files that are still there and their imports, as `named` has them on record. An import from outside a file's folder may be misplaced. */
export const mapFilesOf = (dataset: DatasetSpec, named: NamedFiles = {}): string[] =>
  mapsOf(dataset)
    .filter(([, map]) => !isGone(map))
    .flatMap(([key, map]) => Object.keys(named[key] ?? {}).map((name) => join(dirname(map), name)));
