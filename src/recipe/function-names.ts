// A reward that is a user's function, and has no name, is named after the function.
import { basename } from 'node:path';
import { FACTS } from '../parts/shared/mixture/formulas.js';
import { builtInTypes } from '../parts/catalog.js';
import { STEP_FACTS } from '../parts/shared/steps/spans.js';
import { TURN_FACT_NAMES } from '../parts/shared/steps/turn-facts.js';
import { isRecord } from '../util/collections.js';
import { splitExport } from '../util/user-module.js';
import { assign, originOf } from './origins.js';
import type { Tree } from './origins.js';

/** A reward of such a name would hide it from formulas. */
const FORMULA_WORDS = ['outcome', 'score', ...FACTS.keys(), ...STEP_FACTS.keys(), ...TURN_FACT_NAMES];

type Unnamed = Tree & { type: string; source: string };

export const isUnnamedFunction = (entry: unknown): entry is Unnamed =>
  isRecord(entry) &&
  (entry.name ?? null) === null &&
  entry.remove !== true &&
  (entry.type === 'python' || entry.type === 'module') &&
  typeof entry.source === 'string';

const asName = (text: string): string => text.replace(/\W/g, '_').replace(/^(?=\d)/, '_');

/** Its type, where `source` names only a file. */
export const functionOf = ({ type, source }: Unnamed): string => asName(splitExport(source).name ?? type);

function withFile({ source }: Unnamed): string {
  const { file, name } = splitExport(source);
  const stem = basename(file.replace(/(\/__init__)?\.(py|[cm]?[jt]s)$/, '')).replace(/^.*\./, '');
  return asName(name ? `${stem}_${name}` : stem);
}

/** Whether it is a function under a name that it may get with none written: its type, or one made from its `source`. */
export function hasDefaultName(entry: Tree): boolean {
  const [unnamed, name] = [{ ...entry, name: null }, entry.name as string];
  if (!isUnnamedFunction(unnamed) || FORMULA_WORDS.includes(name)) return false;
  return [unnamed.type, functionOf(unnamed), withFile(unnamed)].includes(name);
}

/** Changes the list. A name that means something else already, or that two would share, gets the file's in front. */
export function nameFunctions(rewards: unknown): void {
  if (!Array.isArray(rewards)) return;
  const unnamed = rewards.filter(isUnnamedFunction);
  if (unnamed.length === 0) return;
  const others = rewards.filter(isRecord).filter((entry) => !isUnnamedFunction(entry));
  const types = builtInTypes('reward').filter((type) => !unnamed.some((entry) => entry.type === type));
  const taken = new Set([...FORMULA_WORDS, ...types, ...others.map(({ name }) => name)]);
  const wanted = unnamed.map(functionOf);
  const free = wanted.map((name) => !taken.has(name) && wanted.indexOf(name) === wanted.lastIndexOf(name));
  for (const name of wanted.filter((_, at) => free[at])) taken.add(name);
  unnamed.forEach((entry, at) => {
    let name = free[at] ? wanted[at]! : withFile(entry);
    for (let count = 2; !free[at] && taken.has(name); count++) name = `${withFile(entry)}_${count}`;
    taken.add(name);
    assign(entry, 'name', name, originOf(entry, 'source'));
  });
}
