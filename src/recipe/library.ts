// The recipes and methods that ship with rlr, and finding one by name or path.
// A file of recipes/demos/ is a recipe with `options`. Each option is a recipe too, under its own name, and extends the
// file's unless it has `extends`. Its path is `<file>/<name>`.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { packagePath } from '../util/paths.js';
import { readText } from '../util/read-text.js';
import { suggest, suggestPath } from '../util/suggest.js';
import { assign, originOf } from './origins.js';
import type { Origin, Tree } from './origins.js';
import { LONGEST_TEXT, parseYaml } from './parse.js';
import { aboutSchema } from './schema.js';
import type { About } from './schema.js';
import { expandShortForms } from './short-forms.js';
import { validate } from './validate.js';

export type Kind = 'recipe' | 'method';

const FOLDERS = { recipe: packagePath('recipes'), method: packagePath('recipes', 'methods') };
const DEMOS = packagePath('recipes', 'demos');

/** Stands in a file's place. */
export const RECIPE_OBJECT = 'recipe object';

export const stemOf = (path: string): string => basename(path).replace(/\.(ya?ml|json)$/i, '');

const parseFile = (source: Origin): unknown => parseYaml(readText(source.file, 4 * LONGEST_TEXT), source);
const filesIn = (folder: string): string[] =>
  readdirSync(folder).flatMap((file) => (file.endsWith('.yaml') ? join(folder, file) : []));

const optionsIn = (file: string): object => (parseFile({ file, folder: DEMOS }) as Tree).options ?? {};
const isOption = (path: string): boolean => dirname(dirname(path)) === DEMOS;

let demos: string[] | undefined;
const demoPaths = (): string[] =>
  (demos ??= filesIn(DEMOS).flatMap((file) => [file, ...Object.keys(optionsIn(file)).map((name) => join(file, name))]));

const builtInPaths = (kind: Kind): string[] => [...filesIn(FOLDERS[kind]), ...(kind === 'recipe' ? demoPaths() : [])];

export const builtInNames = (kind: Kind): string[] => builtInPaths(kind).map(stemOf).sort();
export const isDemo = (name: string): boolean => demoPaths().map(stemOf).includes(name);

/** A built-in name wins; write `./lab` for a file of that name. */
export function locate(kind: Kind, reference: string, folder: string, namedAt?: Place): string {
  const isName = stemOf(reference) === reference;
  const builtIn = isName && builtInPaths(kind).find((path) => stemOf(path) === reference);
  if (builtIn) return builtIn;
  const path = resolve(folder, reference);
  if (existsSync(path) && !statSync(path).isDirectory()) return path;
  if (/[./\\]/.test(reference))
    throw new UserError(`the ${kind} file ${reference} does not exist.${suggestPath(path)}`, namedAt);
  const hint = existsSync(`${path}.yaml`)
    ? ` Did you mean "${reference}.yaml"?`
    : suggest(reference, builtInNames(kind));
  throw new UserError(`no ${kind} is named "${reference}".${hint}`, namedAt);
}

/** Where a recipe or a method begins. */
export const placeOf = (path: string): Place =>
  isOption(path) ? originOf(optionsIn(dirname(path)), basename(path))! : { file: path, line: 1 };

/** One file or option as it was written, with its short forms spelt out and its `about` block set apart. */
export function readLayer(kind: Kind, path: string, named = path): { layer: Tree; about?: About } {
  const [file, option] = isOption(path) ? [dirname(path), basename(path)] : [path];
  // What a method extends belongs to the one that the user named.
  const source = { file, option, folder: dirname(file), method: kind === 'method' ? stemOf(named) : undefined };
  const whole = parseFile(source);
  if (!isRecord(whole))
    throw new UserError(`a ${kind} is a map of keys, such as "model:" and "dataset:".`, placeOf(path));
  const options = whole.options as Record<string, Tree>;
  if (source.folder === DEMOS) delete whole.options;
  const layer = option ? options[option]! : whole;
  if (option && !layer.extends) assign(layer, 'extends', stemOf(file), originOf(options, option));
  return spellOut(layer);
}

/** A recipe that a program gives. Its paths are relative to the current folder. */
export function layerFrom(recipe: object): Tree {
  const source = { file: RECIPE_OBJECT, folder: process.cwd() };
  const text = JSON.stringify(recipe, (key, value: unknown) => {
    const isMap = isRecord(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null);
    const isScalar = ['string', 'boolean', 'undefined'].includes(typeof value) || value === null;
    if (isMap || isScalar || Array.isArray(value) || Number.isFinite(value)) return value;
    const hint =
      typeof value === 'function'
        ? ' Name a function by its file, as in {type: module, source: "./rewards.ts:mine"}.'
        : '';
    const what = /^\d+$/.test(key) ? `entry ${key} of a list` : `"${key}"`;
    throw new UserError(`${what} is not plain data, which a run could store.${hint}`, source);
  });
  const layer = parseYaml(text, source, false);
  if (!isRecord(layer)) throw new UserError('a recipe is a name, a path or a map of keys.', source);
  return spellOut(layer).layer;
}

function spellOut(layer: Tree): { layer: Tree; about?: About } {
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
