// Schedules and other controllers are written in a number's place. A resolved recipe holds plain numbers, and lists the
// controllers apart, each with the paths that it sets.
import { builtInTypes } from '../parts/catalog.js';
import { createPart, findPart, isModulePath } from '../parts/registry.js';
import type { PartSpec } from '../parts/registry.js';
import { isRecord } from '../util/collections.js';
import { atPlace, UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { indexOfName, nameOf } from './merge.js';
import { assign, originOf, stamped } from './origins.js';
import type { Origin, Tree } from './origins.js';
import { isOverride } from './overrides.js';
import { partSchema, resolvePart } from './resolve-part.js';
import { slotOf } from './schema.js';
import type { ControllerSpec } from './schema.js';
import { validate } from './validate.js';

const PLAIN_MAPS = ['updates', 'train'];
/** The others are read once, before the first step. */
export const STEERABLE_TRAIN_KEYS = ['lr', 'batch'];
/** Memory and the context are planned for these, so the recipe holds their largest value rather than their first. */
const PLANNED = /^(rollout\.|updates\.|train\.batch$)/;
const UNSTEERABLE = /^(rollout\.max_prompt_tokens$|optimizer\.bits$|controllers\.)/;
/** Maps that hold the user's own keys. */
const FREE_MAPS = ['schema', 'headers'];

type Visit = (container: Tree, key: string, path: string, isBuiltIn: boolean) => void;

/** Visits every key inside the stage's parts, `updates` and `train`, outermost first. */
export function forEachOption(stage: Tree, visit: Visit): void {
  const walk = (map: Tree, path: string, isBuiltIn: boolean): void => {
    for (const key of Object.keys(map).filter((own) => !FREE_MAPS.includes(own))) {
      visit(map, key, `${path}.${key}`, isBuiltIn);
      if (isRecord(map[key])) walk(map[key], `${path}.${key}`, isBuiltIn);
    }
  };
  for (const [key, value] of Object.entries(stage)) {
    if (key === 'controllers' || !(slotOf(key) ?? PLAIN_MAPS.includes(key))) continue;
    for (const entry of [value].flat().filter(isRecord)) {
      if (entry.remove === true) continue;
      const path = Array.isArray(value) ? `${key}.${String(nameOf(entry))}` : key;
      walk(entry, path, !isModulePath(String(entry.type)));
    }
  }
}

/** A user's own part may take any map, so there only a controller that is written in full counts. */
function isController(value: unknown, key: string, isBuiltIn: boolean): value is Tree {
  if (!isRecord(value) || key === 'constants') return false;
  if (isBuiltIn) return ['type', 'from', 'to'].some((own) => own in value);
  const isSchedule = value.type === undefined && typeof value.from === 'number' && typeof value.to === 'number';
  return isSchedule || (typeof value.type === 'string' && builtInTypes('controller').includes(value.type));
}

/** The map that holds the number at a path, made if need be, and the part that it belongs to. */
export function locateNumber(stage: object, path: string): { part: Tree; container: Tree; keys: string[] } {
  const [slot, ...keys] = path.split('.') as [string, ...string[]];
  const fits =
    slot === 'train' ? STEERABLE_TRAIN_KEYS.includes(keys.join('.')) : (slotOf(slot) ?? PLAIN_MAPS.includes(slot));
  if (!fits || UNSTEERABLE.test(path) || keys.some((key) => key in Object.prototype))
    throw new UserError(`${path} cannot change during a run.`);
  let part: unknown = ((stage as Tree)[slot] ??= slotOf(slot)?.list ? [] : {});
  if (Array.isArray(part)) {
    const [entries, name] = [part.filter(isRecord), keys.shift() ?? ''];
    part = entries[indexOfName(entries, slot, name)];
    if (!part) throw new UserError(`${slot} has no entry "${name}".${suggest(name, entries.map(nameOf).map(String))}`);
  }
  const container = keys
    .slice(0, -1)
    .reduce<unknown>((map, key) => (isRecord(map) ? (map[key] ??= {}) : undefined), part);
  if (keys.length === 0 || !isRecord(container)) throw new UserError(`${path} is not a number.`);
  return { part: part as Tree, container, keys };
}

/** Undefined where the stage has nothing at that path. */
export function writtenAt(stage: Tree, path: string): { origin?: Origin } | undefined {
  const [slot, ...keys] = path.split('.') as [string, ...string[]];
  const part = stage[slot];
  const top: unknown = Array.isArray(part) ? part[indexOfName(part, slot, keys.shift())] : part;
  const key = keys.pop() ?? '';
  const container = keys.reduce((map, inner) => (isRecord(map) ? map[inner] : undefined), top);
  return isRecord(container) && Object.hasOwn(container, key) ? { origin: originOf(container, key) } : undefined;
}

/** Points a controller at other paths in place of one. It goes if that leaves it nothing to set. */
export function redirect(stage: Tree, spec: ControllerSpec, path: string, others: readonly string[]): void {
  spec.sets = spec.sets.flatMap((own) => (own === path ? others : own));
  if (spec.sets.length === 0) stage.controllers = (stage.controllers as unknown[]).filter((one) => one !== spec);
}

/** `--set` is the last layer, so a number that it gives is taken from a controller that a file lists. */
function yieldToOverrides(written: Tree): void {
  for (const spec of controllersIn(written)) {
    if (!Array.isArray(spec.sets) || isOverride(originOf(spec, 'sets'))) continue;
    for (const path of spec.sets)
      if (isOverride(writtenAt(written, String(path))?.origin)) redirect(written, spec, path, []);
  }
}

async function describe(spec: Tree, label: string): Promise<{ first: number; range: readonly [number, number] }> {
  const place = originOf(spec, Object.keys(spec)[0]!);
  spec.type ??= 'schedule';
  await resolvePart('controller', spec, label, place);
  const controller = await atPlace(place, () => createPart('controller', spec as PartSpec, { seed: 0, warn() {} }));
  const first = controller.value(1, 2);
  await controller.close?.();
  return { first, range: controller.range };
}

/** Takes the controllers out of their numbers' places, and leaves their first values there. */
export async function liftControllers(written: Tree): Promise<void> {
  yieldToOverrides(written);
  const found: { container: Tree; key: string; path: string; spec: Tree }[] = [];
  forEachOption(written, (container, key, path, isBuiltIn) => {
    const spec = container[key];
    if (!isController(spec, key, isBuiltIn)) return;
    found.push({ container, key, path, spec });
    container[key] = 0;
  });
  for (const { container, key, path, spec } of found) {
    const origin = originOf(container, key);
    assign(spec, 'sets', stamped([path], origin), origin);
    spec.name ??= path.replace(/[^\w-]/g, '-');
    const { first } = await describe(spec, path);
    container[key] = first;
    const list = (written.controllers ??= []);
    if (Array.isArray(list)) assign(list, list.length, spec, origin);
  }
}

export const controllersIn = ({ controllers }: Tree): (Tree & ControllerSpec)[] =>
  (Array.isArray(controllers) ? controllers : []).filter((spec) => isRecord(spec) && spec.remove !== true) as [];

/** The schema of the number at a path; undefined in a part of the user's that declares none. */
async function schemaAt(stage: Tree, stageSchema: Tree, path: string): Promise<Tree | undefined> {
  const { part, keys } = locateNumber(stage, path);
  const [name] = path.split('.') as [string];
  const slot = slotOf(name);
  const type = part.type ?? slot?.defaultType;
  if (slot && (typeof type !== 'string' || isModulePath(type))) return undefined;
  const top = slot
    ? partSchema(await findPart(slot.seam, type as string), slot.list)
    : (stageSchema.properties as Tree)[name];
  const inner = (schema: unknown, key: string): unknown => {
    const { properties = {}, patternProperties = {} } = (schema ?? {}) as Record<string, Tree | undefined>;
    return properties[key] ?? Object.values(patternProperties)[0];
  };
  return keys.reduce(inner, top) as Tree | undefined;
}

/** Checks that each controller keeps its numbers within their limits, and fills those numbers in. */
export async function placeControllers(stage: Tree, stageSchema: Tree): Promise<void> {
  const taken = new Set<string>();
  for (const spec of controllersIn(stage)) {
    const name = nameOf(spec);
    const { first, range } = await describe(spec, `controllers.${typeof name === 'string' ? name : 'schedule'}`);
    const origin = originOf(spec, 'sets');
    for (const path of spec.sets) {
      await atPlace(origin, async () => {
        if (taken.has(path)) throw new UserError(`two controllers set ${path}.`);
        taken.add(path);
        const schema = (await schemaAt(stage, stageSchema, path)) ?? {};
        if (schema.type === 'integer') spec.whole = true;
        const round = spec.whole ? Math.round : Number;
        const ceiling = PLANNED.test(path) || (schema.maximum ?? schema.exclusiveMaximum) !== undefined;
        if (ceiling && range[1] === Infinity)
          throw new UserError(`${path} has a limit, so its controller needs a "max".`);
        for (const bound of range.filter(Number.isFinite))
          validate({ ...schema, default: undefined }, round(bound), path, origin);
        const { container, keys } = locateNumber(stage, path);
        assign(container, keys.at(-1)!, round(PLANNED.test(path) ? range[1] : first), origin);
      });
    }
  }
}
