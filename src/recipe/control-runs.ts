// The control runs of a recipe: the same training, with nothing in it that knows a right answer from a wrong one.
import { builtInParts } from '../parts/catalog.js';
import { COMMON_KEYS } from '../parts/common.js';
import type { PartSpec } from '../parts/registry.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { locateNumber } from './controllers.js';
import { isSameStage } from './differences.js';
import { loadRecipe } from './load.js';
import type { LoadedRecipe, RecipeRequest } from './load.js';
import type { Tree } from './origins.js';
import { PART_SLOTS } from './schema.js';
import type { Recipe, RlStage } from './schema.js';

export const CONTROL_KINDS = ['random', 'format'] as const;
export type ControlKind = (typeof CONTROL_KINDS)[number];

export const controlGroup = (group: string, kind: ControlKind): string => `${group}-control-${kind}`;

/** The slots whose parts might tell right from wrong. */
const BLINDED = [
  'sampler',
  'rollout',
  'rollout_steps',
  'filters',
  'shapers',
  'advantage',
  'modifiers',
  'losses',
  'controllers',
] as const;
type Blinded = (typeof BLINDED)[number];

/** A part of the user's own is left out, since a stored control is checked without running anyone's code. */
const definitionOf = (slot: Blinded, { type }: PartSpec) =>
  builtInParts(PART_SLOTS[slot].seam).find((definition) => definition.type === type);

/** The part as a control may have it: see `PartDefinition.blind`. */
function blinded<Spec extends PartSpec>(slot: Blinded, spec: Spec): Spec | undefined {
  const { blind } = definitionOf(slot, spec) ?? {};
  const changes = blind === true ? {} : blind?.(spec);
  return changes && { ...spec, ...changes };
}

/** Whether the control keeps the number at this path, whatever a controller sets it to. */
function isKept(stage: RlStage, path: string): boolean {
  const [slot, key] = path.split('.') as [Blinded | 'rewards' | 'mixer', string];
  if (slot === 'rewards' || slot === 'mixer') return false;
  if (!BLINDED.includes(slot) || (slot === 'rollout' && COMMON_KEYS.rollout![key])) return true;
  const { part, container, keys } = locateNumber(structuredClone(stage), path);
  container[keys.at(-1)!] = Infinity;
  const kept = keys.reduce<unknown>(
    (map, inner) => (map as Tree | undefined)?.[inner],
    blinded(slot, part as PartSpec),
  );
  return kept === Infinity;
}

/** The keys of the last stage that a control sets. */
function controlKeys(stage: RlStage, kind: ControlKind): Record<string, unknown> {
  const all = <Spec extends PartSpec>(slot: Blinded, specs: Spec[]) =>
    specs.flatMap((spec) => blinded(slot, spec) ?? []);
  const settings = Object.entries(stage.rollout).filter(([key]) => COMMON_KEYS.rollout![key]);
  const losses = all('losses', stage.losses);
  const learns = losses.some((loss) => !definitionOf('losses', loss)!.regulariser);
  const controllers = all('controllers', stage.controllers)
    .map((controller) => ({ ...controller, sets: controller.sets.filter((path) => isKept(stage, path)) }))
    .filter(({ sets }) => sets.length > 0);
  const style = kind === 'format' ? stage.rewards.find(({ type }) => type === 'format')?.style : undefined;
  return {
    sampler: blinded('sampler', stage.sampler) ?? { type: PART_SLOTS.sampler.defaultType },
    rollout: blinded('rollout', stage.rollout) ?? {
      type: PART_SLOTS.rollout.defaultType,
      ...Object.fromEntries(settings),
    },
    ...(stage.rollout_steps && { rollout_steps: all('rollout_steps', stage.rollout_steps) }),
    filters: all('filters', stage.filters),
    shapers: all('shapers', stage.shapers),
    advantage: blinded('advantage', stage.advantage) ?? { type: stage.rollout.group > 1 ? 'group' : 'returns' },
    modifiers: all('modifiers', stage.modifiers),
    losses: learns ? losses : [{ type: 'clipped', name: 'policy' }, ...losses],
    rewards: [{ type: kind, style }],
    mixer: { type: 'sum' },
    controllers,
    // These are set too, since they may hold controllers as they were written.
    algorithm: stage.algorithm,
    updates: stage.updates,
    optimizer: stage.optimizer,
    train: stage.train,
  };
}

/** The control of `recipe`, which is what `request` resolves to. */
export async function loadControl(
  request: RecipeRequest,
  recipe: Recipe,
  kind: ControlKind,
): Promise<{ request: RecipeRequest; loaded: LoadedRecipe }> {
  if (recipe.type !== 'rl')
    throw new UserError(
      `--controls replaces rewards, and the last stage of ${request.recipe} (${recipe.type}) has none.`,
    );
  const load = async (keys: Record<string, unknown>) => {
    const overrides = Object.entries(keys).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const changed = { ...request, set: [...(request.set ?? []), ...overrides] };
    return { request: changed, loaded: { ...(await loadRecipe(changed)), warnings: [] } };
  };
  const keys = controlKeys(recipe, kind);
  const control = await load(keys);
  // A preset's side rewards outlive any list. All else that it supplies is spelt out by now, so a plain one will do.
  const hasSideRewards = (control.loaded.recipe as RlStage).rewards.length > 1;
  return hasSideRewards ? load({ ...keys, algorithm: { type: 'grpo' } }) : control;
}

/** Whether a stored recipe is blind, and trains the same model on the same data as `original`, at the same rate. */
export function isControlOf(candidate: Recipe, original: Recipe, kind: ControlKind): boolean {
  if (candidate.type !== 'rl' || candidate.rewards.length > 1 || candidate.rewards[0]!.type !== kind) return false;
  const same = (a: unknown, b: unknown): boolean => canonicalJson(a ?? null) === canonicalJson(b ?? null);
  const keys = controlKeys(candidate, kind);
  return (
    BLINDED.every((key) => same(candidate[key], keys[key])) &&
    (['model', 'lora', 'dataset', 'train'] as const).every((key) => same(candidate[key], original[key])) &&
    candidate.stages.every((stage) => original.stages.some((other) => isSameStage(stage, other)))
  );
}
