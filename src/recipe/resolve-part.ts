// Checks one part of a recipe against its own definition.
import { builtInTypes } from '../parts/catalog.js';
import { COMMON_KEYS } from '../parts/common.js';
import type { PartDefinition } from '../parts/define.js';
import { createPart, findPart, isModulePath } from '../parts/registry.js';
import type { PartSpec } from '../parts/registry.js';
import type { Seam } from '../parts/seams.js';
import { atPlace, UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { nearest, suggest } from '../util/suggest.js';
import { nameOf } from './merge.js';
import { originOf } from './origins.js';
import type { Tree } from './origins.js';
import { existingPath, resolvePaths } from './paths.js';
import { NAME_PATTERN, slotOf } from './schema.js';
import { expandDuration } from './short-forms.js';
import { validate } from './validate.js';

/** All that one part's entry in a recipe may hold. */
export function partSchema({ seam, options }: PartDefinition, named: boolean): Tree {
  const name = { type: 'string', pattern: NAME_PATTERN, examples: ['my-part'], description: 'By default, its type.' };
  // The settings of generation stand once, in `rollout`.
  const common = seam === 'rollout' && named ? {} : COMMON_KEYS[seam];
  return {
    ...options,
    properties: { type: { type: 'string' }, ...(named && { name }), ...common, ...options.properties },
  };
}

function refuseTypeless(seam: Seam, spec: Tree, label: string, place: Place | undefined): never {
  const keys = Object.keys(spec).filter((key) => spec[key] !== undefined);
  const types = builtInTypes(seam);
  if (keys.includes('type'))
    throw new UserError(`the type of ${label} must be text.${suggest('', types)}`, originOf(spec, 'type') ?? place);
  // Such as `{python: rewards.py}`.
  const asKey = keys.find((key) => types.includes(key));
  if (asKey) throw new UserError(`${label} needs a "type". Did you mean "type: ${asKey}"?`, place);
  const misspelt = keys.find((key) => key !== 'name' && nearest(key, ['type']));
  if (misspelt)
    throw new UserError(
      `unknown key "${misspelt}" in ${label}. Did you mean "type"?`,
      originOf(spec, misspelt) ?? place,
    );
  throw new UserError(`${label} needs a "type". Choose from: ${types.join(', ')}.`, place);
}

/** One method may set an option of a part that another has replaced. */
function refuseOtherMethodsKeys(spec: Tree, schema: Tree, label: string): void {
  const chooser = originOf(spec, 'type')?.method;
  for (const key of Object.keys(spec).filter((one) => !(one in (schema.properties as Tree)))) {
    const origin = originOf(spec, key);
    if (!chooser || !origin?.method || origin.method === chooser || schema.additionalProperties !== false) continue;
    throw new UserError(
      `the method "${origin.method}" sets ${label}.${key}, but "${chooser}" makes that part a "${String(spec.type)}", which has no such option. Leave one out.`,
      origin,
    );
  }
}

/** The recipe keys that a resolved `algorithm` stands for. */
export const presetOfAlgorithm = async (spec: Tree): Promise<Tree> =>
  (await createPart('algorithm', spec as PartSpec, { seed: 0, warn() {} })).preset;

/** Checks one part and fills it in, in place. Returns the user's files that it names. */
export async function resolvePart(
  seam: Seam,
  spec: Tree,
  label: string,
  place: Place | undefined,
  stages: readonly string[] = [],
): Promise<string[]> {
  const slot = slotOf(label);
  spec.type ??= slot?.defaultType;
  if (typeof spec.type !== 'string') return refuseTypeless(seam, spec, label, place);
  const typePlace = originOf(spec, 'type');
  const own = isModulePath(spec.type) ? [(spec.type = existingPath(spec.type, typePlace))] : [];
  const definition = await atPlace(typePlace ?? place, () => findPart(seam, spec.type as string));
  if (!slot) spec.name = nameOf(spec);
  const schema = partSchema(definition, !slot);
  expandDuration(spec, definition.options);
  refuseOtherMethodsKeys(spec, schema, label);
  validate(schema, spec, label, place);
  return [...own, ...resolvePaths(schema, spec, stages)];
}
