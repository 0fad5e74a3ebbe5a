// Remembers where each value of a recipe was written, through every merge, so that an error can name file and line.
import { isRecord } from '../util/collections.js';
import type { Place } from '../util/errors.js';

export type Tree = Record<string, unknown>;
export type Key = string | number;

export interface Origin extends Place {
  /** What its relative paths are relative to. */
  folder: string;
  /** The method that it belongs to, if any. */
  method?: string;
  /** The option of a demo's file that it belongs to, if any. */
  option?: string;
  /** It comes from the recipe of a run that is being resumed. */
  stored?: boolean;
}

const origins = new WeakMap<object, Map<string, Origin>>();

export function originOf(container: object, key: Key): Origin | undefined {
  return origins.get(container)?.get(String(key));
}

export function assign(container: object, key: Key, value: unknown, origin: Origin | undefined): void {
  (container as Tree)[key] = value;
  if (!origin) return;
  if (!origins.has(container)) origins.set(container, new Map());
  origins.get(container)!.set(String(key), origin);
}

function copyWith<T>(value: T, originAt: typeof originOf): T {
  if (!isRecord(value) && !Array.isArray(value)) return value;
  const copy = Array.isArray(value) ? [] : {};
  for (const [key, item] of Object.entries(value)) assign(copy, key, copyWith(item, originAt), originAt(value, key));
  return copy as T;
}

/** A copy of plain data, all of which is said to come from one place. */
export const stamped = <T>(value: T, origin: Origin | undefined): T => copyWith(value, () => origin);

/** A copy of plain data, each value of which keeps its own origin. */
export const copyOf = <T>(value: T): T => copyWith(value, originOf);

/** Where the value at a path was written; failing that, the nearest value that holds it. */
export function placeAt(root: object, path: readonly Key[]): Origin | undefined {
  let found: Origin | undefined;
  let container: unknown = root;
  for (const key of path) {
    if (typeof container !== 'object' || container === null) break;
    found = originOf(container, key) ?? found;
    container = (container as Tree)[key];
  }
  return found;
}
