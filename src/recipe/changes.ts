// What `rlr resume` changed. A recipe holds the latest values, and `changes` what they were before, so that it still
// describes the whole run, and trains the same one again.
import { groupBy } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { FRESH_OPTIMIZER, HABIT_KEYS, RESUMABLE_KEYS } from './change-keys.js';
import type { Change } from './change-keys.js';
import { placeAt } from './origins.js';
import type { Tree } from './origins.js';
import { STAGE_SCHEMAS, warmupSteps } from './schema.js';
import type { Stage } from './schema.js';
import { validate } from './validate.js';

/** Null where it is unset. */
export const valueAt = (stage: object, key: string): unknown =>
  key.split('.').reduce<unknown>((map, name) => (map as Tree | undefined)?.[name], stage) ?? null;

export function withValue<One extends object>(tree: One, key: string, value: unknown): One {
  if (key === FRESH_OPTIMIZER) return tree;
  const [name, inner] = key.split('.') as [string, string?];
  const copy = { ...tree, [name]: inner ? withValue((tree as Tree)[name] as Tree, inner, value) : value } as Tree;
  if (copy[name] === null) delete copy[name];
  return copy as One;
}

const withRecord = <One extends Stage>(stage: One, changes: readonly Change[]): One =>
  withValue(stage, 'changes', changes.length > 0 ? changes : null);

/** Makes the changes, and puts them on record. Those on record after their step were lost with a checkpoint. */
export function withChanges<One extends Stage>(stage: One, changes: readonly Change[]): One {
  return changes.reduce((before, change) => {
    const earlier = (before.changes ?? []).map((one) => ({ ...one, step: Math.min(one.step, change.step) }));
    return withRecord(withValue(before, change.key, change.to), [...earlier, change]);
  }, stage);
}

/** As it was when it had only its first `count` changes. */
export function withoutChanges<One extends Stage>(stage: One, count = 0): One {
  const { changes = [] } = stage;
  const undone = changes.slice(count).reduceRight((later, { key, from }) => withValue(later, key, from), stage);
  return withRecord(undone, changes.slice(0, count));
}

/** With the values that hold for `step`. */
export function asOf<One extends Stage>(stage: One, step: number): One {
  const first = stage.changes?.findIndex((change) => change.step >= step) ?? -1;
  return first < 0 ? stage : withoutChanges(stage, first);
}

export const resetsOptimizer = ({ changes = [] }: Stage, step: number): boolean =>
  changes.some((change) => change.key === FRESH_OPTIMIZER && change.step === step);

/** Whether the steps so far would have gone the same way with the new value. */
function isNeutral(key: string, before: Stage, after: Stage): boolean {
  if (key === 'train.warmup') return warmupSteps(before.train) === warmupSteps(after.train);
  const ignoresLength = before.train.schedule === 'constant' && before.controllers.length === 0;
  return HABIT_KEYS.includes(key) || (['train.steps', 'train.epochs'].includes(key) && ignoresLength);
}

export function changesBetween(before: Stage, after: Stage, step: number): Change[] {
  return RESUMABLE_KEYS.flatMap((key) => {
    const [from, to] = [valueAt(before, key), valueAt(after, key)];
    if (canonicalJson(from) === canonicalJson(to)) return [];
    return { step, key, from, to, ...((step === 0 || isNeutral(key, before, after)) && { neutral: true }) };
  });
}

const shown = (value: unknown): string =>
  value === null ? 'unset' : typeof value === 'string' ? value : JSON.stringify(value);

export function describeChange({ step, key, from, to }: Change): string {
  if (key === FRESH_OPTIMIZER) return `a fresh optimizer after step ${step}`;
  return `${key} from ${shown(from)} to ${shown(to)} after step ${step}`;
}

/** By key: the earlier values that set a run apart from one that had its latest values all along. */
export function decisiveChanges({ changes = [] }: Stage): Record<string, string> {
  const decisive = changes.filter(({ neutral }) => !neutral);
  const history = (own: Change[]): string =>
    own.map(({ step, from }) => `${shown(from)} until step ${step}`).join(', ');
  return Object.fromEntries([...groupBy(decisive, ({ key }) => key)].map(([key, own]) => [key, history(own)]));
}

/** The earlier values are trained with, so they are held to their keys' own rules. */
export function checkChanges(stage: Stage): void {
  for (const [at, { step, key, from }] of (stage.changes ?? []).entries()) {
    const place = placeAt(stage, ['changes', at]);
    if (step < (stage.changes![at - 1]?.step ?? 0))
      throw new UserError('changes must be in the order of their steps.', place);
    if (!/^(train|eval)\./.test(key)) continue;
    const schema = valueAt(STAGE_SCHEMAS[stage.type].properties, key.replace('.', '.properties.')) as Tree | null;
    if (schema && (from !== null || 'default' in schema))
      validate({ ...schema, default: undefined }, from, `changes.${at}.from`, place);
  }
}
