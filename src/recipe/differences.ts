import { isRecord } from '../util/collections.js';
import { canonicalJson } from '../util/hash.js';
import type { Recipe } from './schema.js';
import { withoutSecretSource } from './secrets.js';

export interface RecipeDifference {
  /** As `--set` takes it, with parts and stages by name. */
  path: string;
  /** One for each recipe; null where it has no such key. */
  values: unknown[];
}

type Named = { name: string };

const isNamedList = (value: unknown): value is Named[] =>
  Array.isArray(value) && value.every((entry) => isRecord(entry) && typeof entry.name === 'string');

function differencesAt(path: readonly string[], values: unknown[]): RecipeDifference[] {
  if (values.every((value) => typeof value === 'string')) values = values.map(withoutSecretSource);
  if (new Set(values.map((value) => canonicalJson(value ?? null))).size < 2) return [];
  if (values.every(isNamedList)) {
    const byName = values.map((list) => Object.fromEntries(list.map((entry) => [entry.name, entry])));
    const inEntries = differencesAt(path, byName);
    // With equal entries, what differs is their order.
    const orders = values.map((list) => list.map(({ name }) => name));
    return inEntries.length > 0 ? inEntries : [{ path: path.join('.'), values: orders }];
  }
  if (!values.every(isRecord)) return [{ path: path.join('.'), values: values.map((value) => value ?? null) }];
  return [...new Set(values.flatMap(Object.keys))].flatMap((key) =>
    differencesAt(
      [...path, key],
      values.map((value) => value[key]),
    ),
  );
}

/** Every key on which resolved recipes disagree. A part that some of them lack is one difference. */
export function recipeDifferences(recipes: readonly Recipe[]): RecipeDifference[] {
  return differencesAt([], [...recipes]);
}

/** What keeps recipes from being repeats of one experiment. */
export function differencesBesidesSeed(recipes: readonly Recipe[]): RecipeDifference[] {
  return recipeDifferences(recipes).filter(({ path }) => !/(^|\.)seed$/.test(path));
}
