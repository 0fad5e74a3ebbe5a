// Makes the paths in a checked recipe absolute, each relative to the file that names it, and checks that they exist.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { PATH_KEYWORD } from '../util/schema.js';
import type { PathKind } from '../util/schema.js';
import { nearest, suggest, suggestPath } from '../util/suggest.js';
import { namesPythonModule, splitExport } from '../util/user-module.js';
import { originOf } from './origins.js';
import type { Origin, Tree } from './origins.js';

export const absolute = (path: string, origin: Origin | undefined): string =>
  path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(origin?.folder ?? '', path);

export function existingPath(written: string, origin: Origin | undefined, names: readonly string[] = []): string {
  const path = absolute(written, origin);
  if (existsSync(path)) return path;
  if (names.length > 0 && !/[./\\]/.test(written)) {
    throw new UserError(
      `"${written}" is neither a built-in name nor a file.${suggestPath(path) || suggest(written, names)}`,
      origin,
    );
  }
  const isHubName = names.includes('gsm8k') && /^\w[\w-]*\/[\w-]+$/.test(written);
  const hint = suggestPath(path) || (isHubName ? ` For the hub's dataset, write hf://datasets/${written}.` : '');
  throw new UserError(`${path} does not exist.${hint}`, origin);
}

function resolveModel(written: string, origin: Origin | undefined, stages: readonly string[]): string {
  if (stages.includes(written)) return written;
  if (/^[./~]/.test(written) || existsSync(absolute(written, origin))) return existingPath(written, origin);
  const stage = /[/@]/.test(written) ? undefined : nearest(written, stages);
  if (stage) throw new UserError(`no earlier stage is named "${written}". Did you mean "${stage}"?`, origin);
  return written;
}

/** Undefined too where the schema offers this `value` as a name, beside a path. */
function pathKindOf(schema: Tree, value: unknown): PathKind | undefined {
  const options = [schema, ...(Array.isArray(schema.anyOf) ? schema.anyOf.filter(isRecord) : [])];
  if (options.some((option) => Array.isArray(option.enum) && option.enum.includes(value))) return undefined;
  return options.map((option) => option[PATH_KEYWORD] as PathKind | undefined).find(Boolean);
}

/** Changes `value`, and returns the files whose content is not a dataset's or a model's: the user's code and schemas. */
export function resolvePaths(schema: Tree, value: unknown, stages: readonly string[]): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) => {
    const inner = Array.isArray(value)
      ? schema.items
      : ((schema.properties as Tree | undefined)?.[key] ?? schema.additionalProperties);
    if (!isRecord(inner)) return [];
    const kind = pathKindOf(inner, item);
    if (typeof item !== 'string') return resolvePaths(inner, item, stages);
    if (!kind || /:\/\/|^reasoning-gym:/.test(item) || (typeof kind === 'object' && kind.includes(item))) return [];
    // A bench of one part of a mix, such as `quiz:test`.
    if (typeof kind === 'object' && kind.includes('test') && /^[\w-]+:(validation|test)$/.test(item)) return [];

    const origin = originOf(value, key);
    if (kind === 'model' || typeof kind === 'object') {
      (value as Tree)[key] = kind === 'model' ? resolveModel(item, origin, stages) : existingPath(item, origin, kind);
      return [];
    }
    const { file, name } = kind === 'file' ? { file: item, name: undefined } : splitExport(item);
    const path = kind === 'python' && namesPythonModule(item) ? absolute(file, origin) : existingPath(file, origin);
    (value as Tree)[key] = name ? `${path}:${name}` : path;
    return [path];
  });
}
