// Lays one recipe over another. Maps merge; lists of parts merge by name; anything else replaces.
import { basename } from 'node:path';
import { isModulePath } from '../parts/registry.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { functionOf, isUnnamedFunction } from './function-names.js';
import { assign, originOf, stamped } from './origins.js';
import type { Origin, Tree } from './origins.js';
import { slotOf } from './schema.js';

/** Two methods gave one slot different values. */
export interface Conflict {
  path: string;
  earlier: Origin;
  later: Origin;
}

/** Values that take the place of what lies under them, although they are maps or lists of parts. */
export const replacements = new WeakSet<object>();
/** Entries with `remove: true` that found something to remove. They stay in their lists until the last merge. */
export const usedRemovals = new WeakSet<object>();

export const mergesByName = (key: string): boolean => key === 'stages' || slotOf(key)?.list === true;

export function nameOf({ name, type }: Tree): unknown {
  return name ?? (typeof type === 'string' && isModulePath(type) ? basename(type).replace(/\.\w+$/, '') : type);
}

/** `outcome` finds the main reward: the one so marked, or else the first. */
export function indexOfName(list: readonly unknown[], key: string, name: unknown): number {
  const find = (test: (entry: Tree) => boolean): number => list.findIndex((entry) => isRecord(entry) && test(entry));
  const named = find((entry) => !isUnnamedFunction(entry) && nameOf(entry) === name);
  if (named >= 0 || key !== 'rewards') return named;
  if (name !== 'outcome') {
    // Functions are named once all layers are merged. Until then one answers to its function or its type, if it alone does.
    const fitting = list.filter(
      (entry) => isUnnamedFunction(entry) && [functionOf(entry), entry.type].includes(name as string),
    );
    return fitting.length === 1 ? list.indexOf(fitting[0]) : -1;
  }
  const marked = find((entry) => entry.outcome === true);
  return marked >= 0 ? marked : find((entry) => entry.remove !== true);
}

/** The entry under it that an entry of `layer` changes, or -1 if it is a new one. */
function indexUnder(base: readonly unknown[], layer: readonly unknown[], key: string, entry: Tree): number {
  if (!isUnnamedFunction(entry)) {
    const index = indexOfName(base, key, nameOf(entry));
    const under = base[index];
    // A reward of another type does not take the place of a function that happens to share its name.
    return isUnnamedFunction(under) &&
      ![undefined, under.type].includes(entry.type as string) &&
      nameOf(entry) !== under.type
      ? -1
      : index;
  }
  const peersIn = (list: readonly unknown[]) =>
    list.filter(isUnnamedFunction).filter(({ type }) => type === entry.type);
  const [peers, own] = [peersIn(base).filter((peer) => !layer.includes(peer)), peersIn(layer)];
  const same = peers.find(({ source }) => source === entry.source);
  if (same) return base.indexOf(same);
  const unfinished = base.findIndex((one) => isRecord(one) && !isUnnamedFunction(one) && nameOf(one) === entry.type);
  if (peers.length !== 1 || own.length !== 1) return own.length === 1 ? unfinished : -1;
  throw new UserError(
    `this reward may be meant to replace "${peers[0]!.source}", or to join it. ` +
      `To replace it, add "name: ${functionOf(peers[0]!)}". To have both, give this one another name.`,
    originOf(entry, 'source'),
  );
}

/** A model is a source or a shape, so setting one of them drops what belonged to the other. */
export function dropOtherModel(model: Tree, key: string): void {
  if (key === 'source') delete model.shape;
  if (key === 'shape') delete model.source;
  if (key === 'source' || key === 'shape') delete model.revision;
}

/** A stage's length is in steps or in epochs, so setting one of them drops the other. */
export function dropOtherLength(train: Tree, key: string): void {
  if (key === 'steps') delete train.epochs;
  if (key === 'epochs') delete train.steps;
}

/** Whether the path is that of a dataset, or of a part of a mix. */
export const isDataset = (path: string): boolean => /(^|\.)dataset(\.mix\.[^.]+)?$/.test(path);

/** A commit belongs to one source. */
export const dropOtherSource = (dataset: Tree): void => void delete dataset.revision;

/** A dataset's plain template is the prompt's, so it stays beside another layer's for the answer. */
export function expandTemplate(dataset: Tree): void {
  const origin = originOf(dataset, 'template');
  if (typeof dataset.template === 'string')
    assign(dataset, 'template', stamped({ prompt: dataset.template }, origin), origin);
}

export function refuseRepeatedNames(list: readonly unknown[], key: string): void {
  const names = list.map((entry) =>
    isRecord(entry) && entry.remove !== true && !isUnnamedFunction(entry) ? nameOf(entry) : undefined,
  );
  const repeated = names.findIndex((name, index) => name !== undefined && names.indexOf(name) < index);
  if (repeated < 0) return;
  throw new UserError(
    `two ${key} are named ${JSON.stringify(names[repeated])}. Give one a name of its own.`,
    originOf(list, repeated),
  );
}

export class Merger {
  readonly conflicts: Conflict[] = [];

  /** Changes `base`. */
  merge(base: Tree, layer: Tree, path = ''): void {
    for (const key of Object.keys(layer)) {
      if (
        key === 'template' &&
        isDataset(path.slice(0, -1)) &&
        [base, layer].some(({ template }) => isRecord(template))
      )
        [base, layer].forEach(expandTemplate);
      const value = layer[key];
      const [under, origin, at] = [base[key], originOf(layer, key), path + key];
      const replaces = typeof value === 'object' && value !== null && replacements.has(value);
      if (!replaces && Array.isArray(under) && Array.isArray(value) && mergesByName(key) && value.length > 0) {
        this.mergeList(under, value, key, at);
      } else if (
        !replaces &&
        isRecord(under) &&
        isRecord(value) &&
        !(key === 'dataset' && changesKindOfData(under, value)) &&
        // Every kind of rollout takes the same settings, and a recipe's own outlive a method's choice of kind.
        (key === 'rollout' || !changesType(under, value, slotOf(key)?.defaultType))
      ) {
        if (key === 'model') for (const inner of Object.keys(value)) if (value[inner]) dropOtherModel(under, inner);
        if (key === 'train') this.settleLength(under, value, at);
        if (isDataset(at) && value.source && value.source !== under.source) dropOtherSource(under);
        this.merge(under, value, `${at}.`);
      } else {
        this.overwrite(base, key, value, origin, at);
      }
    }
  }

  private settleLength(under: Tree, train: Tree, path: string): void {
    const key = ['steps', 'epochs'].find((one) => train[one]);
    if (!key) return;
    const [other, later] = [key === 'steps' ? 'epochs' : 'steps', originOf(train, key)];
    const earlier = under[other] && later?.method ? otherMethodIn(under, other, later.method) : undefined;
    if (earlier) this.conflicts.push({ path: `${path}.${key}`, earlier, later: later! });
    dropOtherLength(under, key);
  }

  private mergeList(base: unknown[], layer: unknown[], key: string, path: string): void {
    refuseRepeatedNames(layer, key);
    layer.forEach((entry, position) => {
      const origin = originOf(layer, position);
      const index = isRecord(entry) ? indexUnder(base, layer, key, entry) : -1;
      if (index < 0 || !isRecord(entry)) return assign(base, base.length, entry, origin);
      const under = base[index] as Tree;
      const at = `${path}.${String(nameOf(under))}`;
      // An entry that was found as `outcome` keeps the name that the user gave it.
      if (entry.name === 'outcome' && under.name !== 'outcome') {
        delete entry.name;
        if (under.name !== undefined || entry.remove === true) entry.name = nameOf(under);
      }
      const replaces = replacements.has(entry) || changesType(under, entry);
      if (entry.remove !== true && under.remove !== true && !replaces) return this.merge(under, entry, `${at}.`);
      if (entry.remove === true) usedRemovals.add(entry);
      else if (under.outcome === true) entry.outcome ??= true;
      this.overwrite(base, index, entry, origin, at);
    });
  }

  private overwrite(
    container: object,
    key: string | number,
    value: unknown,
    later: Origin | undefined,
    path: string,
  ): void {
    const under = (container as Tree)[key];
    const earlier = later?.method ? otherMethodIn(container, key, later.method) : undefined;
    if (earlier && canonicalJson(under) !== canonicalJson(value)) this.conflicts.push({ path, earlier, later: later! });
    assign(container, key, value, later);
  }
}

/** A part of another type takes other options, so it replaces the old one whole. A schedule need not name its type. */
function changesType(under: Tree, layer: Tree, defaultType?: string): boolean {
  const typeOf = (map: Tree): unknown => map.type ?? ('from' in map && 'to' in map ? 'schedule' : undefined);
  const [current, next] = [typeOf(under) ?? defaultType, typeOf(layer)];
  return next !== undefined && current !== undefined && next !== current;
}

/** A mix and a single source share no keys, so one replaces the other whole. */
function changesKindOfData(under: Tree, layer: Tree): boolean {
  return Boolean(under.mix ? layer.source : layer.mix);
}

function otherMethodIn(container: object, key: string | number, method: string): Origin | undefined {
  const [value, origin] = [(container as Tree)[key], originOf(container, key)];
  if (origin?.method !== undefined && origin.method !== method) return origin;
  if (typeof value !== 'object' || value === null) return undefined;
  return Object.keys(value)
    .map((inner) => otherMethodIn(value, inner, method))
    .find(Boolean);
}
