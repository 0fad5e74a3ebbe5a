// The recipes and methods that ship with rlr, and finding one by name or path.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { packagePath } from '../util/paths.js';
import { readText } from '../util/read-text.js';
import { suggest, suggestPath } from '../util/suggest.js';
import { originOf } from './origins.js';
import type { Tree } from './origins.js';
import { LONGEST_TEXT, parseYaml } from './parse.js';
import { aboutSchema } from './schema.js';
import type { About } from './schema.js';
import { expandShortForms } from './short-forms.js';
import { validate } from './validate.js';

export type Kind = 'recipe' | 'method';

const FOLDERS = { recipe: packagePath('recipes'), method: packagePath('recipes', 'methods') };

export const stemOf = (path: string): string => basename(path).replace(/\.(ya?ml|json)$/i, '');

export function builtInNames(kind: Kind): string[] {
  const files = existsSync(FOLDERS[kind]) ? readdirSync(FOLDERS[kind]) : [];
  return files
    .filter((file) => file.endsWith('.yaml'))
    .map(stemOf)
    .sort();
}

/** A built-in name wins; write `./lab` for a file of that name. */
export function locate(kind: Kind, reference: string, folder: string, namedAt?: Place): string {
  const names = builtInNames(kind);
  if (names.includes(reference)) return resolve(FOLDERS[kind], `${reference}.yaml`);
  const path = resolve(folder, reference);
  if (existsSync(path) && !statSync(path).isDirectory()) return path;
  if (/[./\\]/.test(reference))
    throw new UserError(`the ${kind} file ${reference} does not exist.${suggestPath(path)}`, namedAt);
  const hint = existsSync(`${path}.yaml`) ? ` Did you mean "${reference}.yaml"?` : suggest(reference, names);
  throw new UserError(`no ${kind} is named "${reference}".${hint}`, namedAt);
}

/** One file as it was written, with its short forms spelt out and its `about` block set apart. */
export function readLayer(kind: Kind, path: string, named = path): { layer: Tree; about?: About } {
  // What a method extends belongs to the one that the user named.
  const source = { file: path, folder: dirname(path), method: kind === 'method' ? stemOf(named) : undefined };
  const layer = parseYaml(readText(path, 4 * LONGEST_TEXT), source);
  if (!isRecord(layer))
    throw new UserError(`a ${kind} is a map of keys, such as "model:" and "dataset:".`, { file: path, line: 1 });
  const { about } = layer;
  if (about !== undefined) validate(aboutSchema, about, 'about', originOf(layer, 'about'));
  delete layer.about;
  delete layer.$schema;
  expandShortForms(layer);
  return { layer, about: about as About | undefined };
}

export function describeBuiltIns(kind: Kind): (About & { name: string })[] {
  return builtInNames(kind).map((name) => ({ name, title: name, ...readLayer(kind, locate(kind, name, '')).about }));
}
