import { isRecord } from '../util/collections.js';
import { canonicalJson } from '../util/hash.js';
import { decisiveChanges } from './changes.js';
import { hasDefaultName } from './function-names.js';
import type { Tree } from './origins.js';
import { STAGE_SCHEMAS } from './schema.js';
import type { Recipe, Stage } from './schema.js';
import { withoutSecretSource } from './secrets.js';

export interface RecipeDifference {
  /** As `--set` takes it, with parts and stages by name. */
  path: string;
  /** One for each recipe; null where it has no such key. */
  values: unknown[];
}

type Named = Tree & { name: string };

const isNamedList = (value: unknown): value is Named[] =>
  Array.isArray(value) && value.every((entry) => isRecord(entry) && typeof entry.name === 'string');

/** A function that was given no name takes the one that it has in the first list, since releases name it differently. */
function namedAlike(lists: Named[][]): Named[][] {
  const functions = lists.flat().filter(hasDefaultName);
  return lists.map((list) =>
    list.map((entry) => {
      const first = functions.includes(entry) && functions.find(({ source }) => source === entry.source);
      return first && !list.some(({ name }) => name === first.name) ? { ...entry, name: first.name } : entry;
    }),
  );
}

function withDefaults(schema: object, value: unknown): unknown {
  const { properties = {}, default: fallback } = schema as { properties?: Record<string, object>; default?: unknown };
  const given = value ?? fallback;
  if (!isRecord(given)) return given;
  const inner = Object.entries(properties).map(([key, one]) => [key, withDefaults(one, given[key])] as const);
  return { ...given, ...Object.fromEntries(inner.filter(([, one]) => one !== undefined)) };
}

/** As it trains today: a key that is newer than it has its default, as in a resume. `needs` and `track` change nothing. */
const asTrained = (stage: Stage): Tree => ({
  ...(withDefaults(STAGE_SCHEMAS[stage.type], stage) as Tree),
  needs: null,
  changes: decisiveChanges(stage),
  track: null,
});

function differencesAt(path: readonly string[], values: unknown[]): RecipeDifference[] {
  if (values.every((value) => typeof value === 'string')) values = values.map(withoutSecretSource);
  if (new Set(values.map((value) => canonicalJson(value ?? null))).size < 2) return [];
  if (values.every(isNamedList)) {
    const lists = namedAlike(values);
    const byName = lists.map((list) => Object.fromEntries(list.map((entry) => [entry.name, entry])));
    const inEntries = differencesAt(path, byName);
    // With equal entries, what differs is their order.
    const orders = lists.map((list) => list.map(({ name }) => name));
    const isReordered = inEntries.length === 0 && new Set(orders.map(String)).size > 1;
    return isReordered ? [{ path: path.join('.'), values: orders }] : inEntries;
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
  return differencesAt(
    [],
    recipes.map((recipe) => ({ ...asTrained(recipe), stages: recipe.stages.map(asTrained) })),
  );
}

export const isSameStage = (a: Stage, b: Stage): boolean => differencesAt([], [a, b].map(asTrained)).length === 0;

/** What keeps recipes from being repeats of one experiment. */
export function differencesBesidesSeed(recipes: readonly Recipe[]): RecipeDifference[] {
  return recipeDifferences(recipes).filter(({ path }) => !/(^|\.)seed$/.test(path));
}
