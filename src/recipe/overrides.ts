// `--set key.path=value`. The value is YAML, and replaces what is there. A part in a list goes by name or by index.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import {
  dropOtherLength,
  dropOtherModel,
  dropOtherSource,
  expandTemplate,
  indexOfName,
  isDataset,
  mergesByName,
  nameOf,
  replacements,
  usedRemovals,
} from './merge.js';
import { assign, stamped } from './origins.js';
import type { Key, Origin, Tree } from './origins.js';
import { DEEPEST, parseYaml } from './parse.js';
import { expandShortForms } from './short-forms.js';

/** Text such as `{question} Think first.` is not YAML, and under these keys can only be meant as it stands. */
const TEXT_KEYS = ['template', 'system', 'pattern', 'when', 'formula'];

export const isOverride = (origin: Origin | undefined): boolean => origin?.file.startsWith('--set ') ?? false;

function parseValue(text: string, steps: readonly string[], origin: Origin): unknown {
  // An unset shell variable must not quietly bring back a default.
  if (text.trim() === '') throw new UserError('the value is empty. Write null to unset a key.', origin);
  // A stop string such as `Question:` or `###` is text too, unless it is one of a list.
  const isStop = /\b(rollout|eval)\.stop(\.\d+)?$/.test(steps.join('.')) && !/^\[(?!\/).*\]$/s.test(text);
  const isText = (TEXT_KEYS.includes(steps.at(-1)!) && steps.at(-2) !== 'fields') || steps.at(-2) === 'template';
  const literal = (isStop || isText) && !/^(".*"|'.*'|null)$/s.test(text);
  return literal ? text : parseYaml(text, origin, false);
}

function entryIndex(list: unknown[], listKey: string, step: string, origin: Origin): number {
  const index = /^\d+$/.test(step) ? Number(step) : indexOfName(list, listKey, step);
  if (index >= 0 && index < list.length) return index;
  // The algorithm's preset may yet supply a part of this name.
  if (index < 0 && ['losses', 'filters', 'shapers', 'modifiers'].includes(listKey)) {
    assign(list, list.length, stamped({ name: step }, origin), origin);
    return list.length - 1;
  }
  const names = list.map((entry, position) => String(isRecord(entry) ? nameOf(entry) : position));
  throw new UserError(`${listKey} has no entry "${step}".${suggest(step, names)}`, origin);
}

/** An entry that takes another's place keeps a name that was given to it, since other keys may use that name. */
function withNameOf(held: unknown, value: unknown, origin: Origin): unknown {
  if (!isRecord(held) || held.name === undefined) return value;
  const entry = typeof value === 'string' ? stamped({ type: value }, origin) : value;
  if (isRecord(entry) && !('name' in entry)) assign(entry, 'name', held.name, origin);
  return entry;
}

/** Changes `recipe`, and returns the path that was set, with list entries by name. */
export function applyOverride(recipe: Tree, override: string): string {
  const origin: Origin = { file: `--set ${override}`, folder: process.cwd() };
  const match = /^([\w-]+(?:\.[\w-]+|\[\d+\])*)=(.*)$/s.exec(override);
  if (!match) throw new UserError('write it as key.path=value, such as train.lr=1e-5.', origin);
  const steps = match[1]!.replace(/\[(\d+)\]/g, '.$1').split('.');
  if (steps.length > DEEPEST) throw new UserError(`a recipe may nest at most ${DEEPEST} deep.`, { file: '--set' });
  if (steps[0] === 'with' || steps[0] === 'extends')
    throw new UserError(`"${steps[0]}" cannot be set here. Add a method with --with.`, origin);
  if (steps.at(-1) === 'replace') throw new UserError('--set always replaces, so give it the new value.', origin);
  if (steps.some((step) => step in Object.prototype)) throw new UserError('that is not a recipe key.', origin);
  const value = parseValue(match[2]!, steps, origin);
  if (typeof value === 'object' && value !== null) replacements.add(value);

  const path: string[] = [];
  let container: object = recipe;
  for (const [depth, step] of steps.entries()) {
    const key: Key = Array.isArray(container) ? entryIndex(container, steps[depth - 1]!, step, origin) : step;
    if (isDataset(path.join('.'))) {
      if (step === 'template' && depth < steps.length - 1) expandTemplate(container as Tree);
      if (step === 'source' && value !== (container as Tree).source) dropOtherSource(container as Tree);
    }
    const held: unknown = (container as Tree)[key];
    path.push(Array.isArray(container) && isRecord(held) ? String(nameOf(held)) : step);
    if (steps[depth - 1] === 'model' && value !== null) dropOtherModel(container as Tree, step);
    if (steps[depth - 1] === 'train' && value !== null) dropOtherLength(container as Tree, step);
    if (depth === steps.length - 1) {
      if (step === 'remove' && 'type' in container) usedRemovals.add(container);
      assign(container, key, Array.isArray(container) ? withNameOf(held, value, origin) : value, origin);
    } else if (held === undefined || held === null) {
      assign(container, key, mergesByName(step) ? [] : {}, origin);
    } else if (typeof held !== 'object') {
      throw new UserError(`${steps.slice(0, depth + 1).join('.')} is a single value, with no keys of its own.`, origin);
    }
    container = (container as Tree)[key] as object;
  }
  expandShortForms(recipe);
  return path.join('.');
}
