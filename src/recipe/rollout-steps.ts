// `rollout` holds the settings of generation and one rollout step, and `rollout_steps` lists any more.
import { builtInPart } from '../parts/catalog.js';
import { COMMON_KEYS } from '../parts/common.js';
import { findPart, isModulePath } from '../parts/registry.js';
import { isRecord } from '../util/collections.js';
import { atPlace, UserError } from '../util/errors.js';
import { nameOf, replacements } from './merge.js';
import { assign, originOf, stamped } from './origins.js';
import type { Tree } from './origins.js';
import { existingPath } from './paths.js';
import { PART_SLOTS } from './schema.js';

const { defaultType: PLAIN } = PART_SLOTS.rollout;

const ownKeys = (rollout: Tree): string[] => Object.keys(rollout).filter((key) => !COMMON_KEYS.rollout![key]);

const stepsOf = ({ rollout_steps: steps }: Tree): Tree[] =>
  Array.isArray(steps) ? steps.filter(isRecord).filter(({ remove }) => remove !== true) : [];

function moveKey(from: Tree, key: string, to: Tree): void {
  assign(to, key, from[key], originOf(from, key));
  delete from[key];
}

function addStep(stage: Tree, step: Tree): Tree {
  const origin = originOf(step, 'type');
  if (!Array.isArray(stage.rollout_steps)) assign(stage, 'rollout_steps', [], origin);
  const steps = stage.rollout_steps as unknown[];
  assign(steps, steps.length, step, origin);
  return step;
}

/** Before a method is laid over a recipe: its step joins one that is there already, instead of replacing it. */
export function stackStep(recipe: Tree, method: Tree): void {
  const { rollout } = method;
  if (!isRecord(rollout) || typeof rollout.type !== 'string' || replacements.has(rollout)) return;
  const held = (isRecord(recipe.rollout) && recipe.rollout.type) || PLAIN;
  const isListed = stepsOf(recipe).some((step) => nameOf(step) === nameOf(rollout));
  if (held === rollout.type || (held === PLAIN && !isListed)) return;
  const step = {};
  for (const key of ownKeys(rollout)) moveKey(rollout, key, step);
  addStep(method, step);
}

/** Those that it declares. Undefined for an unknown type, which is refused later. */
async function optionsOf(step: Tree): Promise<Tree | undefined> {
  const [type, origin] = [typeof step.type === 'string' ? step.type : PLAIN, originOf(step, 'type')];
  if (!isModulePath(type)) return (await builtInPart('rollout', type))?.options.properties;
  return { ...(await atPlace(origin, () => findPart('rollout', existingPath(type, origin)))).options.properties };
}

/** An option in `rollout` that its own step does not take goes to the listed step that does, or else to a plain one. */
export async function routeOptions(stage: Tree): Promise<void> {
  const { rollout } = stage;
  if (!isRecord(rollout)) return;
  const own = await optionsOf(rollout);
  if (!own) return;
  for (const key of ownKeys(rollout).filter((one) => one !== 'type' && !(one in own))) {
    const takers: Tree[] = [];
    for (const step of stepsOf(stage)) if (step.type && (await optionsOf(step))?.[key]) takers.push(step);
    const origin = originOf(rollout, key);
    if (takers.length > 1) {
      const paths = takers.map((step) => `rollout_steps.${String(nameOf(step))}.${key}`);
      throw new UserError(`rollout.${key} could mean ${paths.join(' or ')}. Set one of those.`, origin);
    }
    if (takers.length === 0 && (await optionsOf({}))![key])
      takers.push(addStep(stage, stamped({ type: PLAIN }, origin)));
    if (takers[0]) moveKey(rollout, key, takers[0]);
  }
}
