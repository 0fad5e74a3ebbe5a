// The variants of a sweep: each recipe at each point of the grid, named and checked as a real run would be.
import { basename, dirname, resolve } from 'node:path';
import type { EngineOptions } from '../eval/engine.js';
import { CONTROL_KINDS, controlGroup, loadControl } from '../recipe/control-runs.js';
import type { ControlKind } from '../recipe/control-runs.js';
import { recipeDifferences } from '../recipe/differences.js';
import { loadRecipe } from '../recipe/load.js';
import type { LoadedRecipe, RecipeRequest } from '../recipe/load.js';
import type { Recipe } from '../recipe/schema.js';
import type { Run } from '../store/runs.js';
import { nameFrom } from '../store/runs.js';
import { inputsOf } from '../train/inputs.js';
import { withPlans } from '../train/plan.js';
import { checkNewRun } from '../train/preflight.js';
import { breathe } from '../util/breathe.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { silentReporter } from '../util/reporter.js';
import { expandGrid } from './grid.js';
import type { Setting } from './grid.js';

export interface VariantRequest extends Omit<RecipeRequest, 'recipe'> {
  /** Paths or built-in names. */
  recipes: readonly string[];
  /** Each as `key.path=a,b`. */
  grid?: readonly string[];
  /** The group's name, or the start of each group's. By default, the recipe's. */
  name?: string;
  /** Adds a group with a random reward and one with a format reward for each variant. */
  controls?: boolean;
}

export interface Variant {
  group: string;
  request: RecipeRequest;
  /** The grid's part of `request.set`. */
  grid: string[];
  /** As a run would store it. */
  recipe: Recipe;
  fingerprint: string;
  inputs: Run['inputs'];
  expectedPeak: number;
  /** The memory of the GPU that it was planned for, if any. */
  gpuBytes?: number;
  control?: Control;
}

export interface Control {
  /** The group that it is a control of. */
  of: string;
  kind: ControlKind;
  /** The keys, besides the rewards, that were removed or changed so that it learns nothing of correctness. */
  changes: string[];
}

/** Of a recipe as it loads, whatever its seed and its trackers. */
export const fingerprintOf = ({ recipe }: LoadedRecipe): string =>
  hashValue({ ...recipe, seed: null, track: undefined });

/** A mistake in a grid's value is reported at the flag that the user typed, and any other names the grid's point. */
async function blamingGrid<T>(settings: readonly Setting[], work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const culprit = settings.find(({ override }) => error.place?.file === `--set ${override}`);
    throw culprit ? new UserError(error.problem, { file: culprit.flag }) : atPoint(settings, error);
  }
}

const atPoint = (settings: readonly Setting[], error: UserError): UserError =>
  settings.length === 0
    ? error
    : new UserError(`at the grid's ${settings.map(({ label }) => label).join(', ')}: ${error.problem}`, error.place);

/** A point that turns something off may leave a part idle, if the part acts at another. */
const turnsOff = ({ override }: Setting): boolean => /^[^=]+=(0(\.0*)?|false|null|\[\])$/.test(override);

/** Recipes whose files have one name are told apart by their folders. */
function stemsOf({ recipes, name }: VariantRequest, labels: readonly string[]): string[] {
  if (name !== undefined && recipes.length === 1) return [name];
  return labels.map((label, index) => {
    const isShared = labels.indexOf(label) !== labels.lastIndexOf(label);
    const own = isShared ? `${basename(dirname(resolve(recipes[index]!)))}-${label}` : label;
    return name === undefined ? nameFrom(own) : `${name}-${nameFrom(own)}`;
  });
}

function inspect(
  loaded: LoadedRecipe,
  options: EngineOptions,
  onIdle?: (idle: UserError) => void,
): Promise<Pick<Variant, 'inputs' | 'expectedPeak' | 'gpuBytes'>> {
  return withPlans(loaded, options, async (plans) => {
    // Each run gives its own warnings.
    await checkNewRun(plans, { reporter: silentReporter }, onIdle);
    return {
      inputs: inputsOf(plans),
      expectedPeak: Math.max(...plans.map(({ memory }) => memory.expectedPeak)),
      gpuBytes: plans.at(-1)!.device.memory.gpu?.bytes,
    };
  });
}

async function planControl(
  original: Variant,
  kind: ControlKind,
  options: EngineOptions,
  isAblation: boolean,
): Promise<Variant> {
  const { request, loaded } = await loadControl(original.request, original.recipe, kind);
  const fingerprint = fingerprintOf(loaded);
  const needs = await inspect(loaded, options, isAblation ? () => {} : undefined);
  const paths = recipeDifferences([original.recipe, loaded.recipe]).map(({ path }) => path);
  const changes = paths.filter((path) => !/^(rewards|algorithm|replace)\b/.test(path));
  const [group, control] = [controlGroup(original.group, kind), { of: original.group, kind, changes }];
  return { group, request, grid: original.grid, recipe: loaded.recipe, fingerprint, ...needs, control };
}

export async function planVariants(options: VariantRequest & EngineOptions): Promise<Variant[]> {
  if (options.recipes.length === 0) throw new UserError('name a recipe to sweep, as in: rlr sweep lab --seeds 1,2,3');
  const combinations = expandGrid(options.grid ?? []);
  // Every recipe is read before any data or model is opened, so that a typing mistake shows at once.
  const drafts = [];
  const labels: string[] = [];
  for (const [index, recipe] of options.recipes.entries()) {
    for (const settings of combinations) {
      const grid = settings.map(({ override }) => override);
      const request = { recipe, with: options.with, set: [...(options.set ?? []), ...grid] };
      const loaded = await blamingGrid(settings, () => loadRecipe(request));
      if (loaded.undone) throw loaded.undone;
      labels[index] = loaded.label;
      drafts.push({ index, settings, grid, request, loaded });
    }
  }

  const stems = stemsOf(options, labels);
  const variants: Variant[] = [];
  /** By group. */
  const ablations = new Map<string, { recipe: string; idle: UserError }>();
  for (const { index, settings, grid, request, loaded } of drafts) {
    await breathe(options.signal);
    const group = [stems[index], ...settings.map(({ label }) => label)].join('-');
    if (variants.some((earlier) => earlier.group === group))
      throw new UserError(`two of the recipes would both be named "${group}". Name each once, or rename a file.`);
    const fingerprint = fingerprintOf(loaded);
    const twin = variants.find((earlier) => earlier.fingerprint === fingerprint);
    if (twin) options.reporter?.warn(`${twin.group} and ${group} resolve to the same recipe.`);
    const note = (idle: UserError) => ablations.set(group, { recipe: request.recipe, idle: atPoint(settings, idle) });
    const needs = await blamingGrid(settings, () =>
      inspect(loaded, options, settings.some(turnsOff) ? note : undefined),
    );
    variants.push({ group, request, grid, recipe: loaded.recipe, fingerprint, ...needs });
  }
  for (const [name, { recipe, idle }] of ablations) {
    if (!variants.some(({ group, request }) => request.recipe === recipe && !ablations.has(group))) throw idle;
    options.reporter?.warn(`${name} runs as an ablation: ${idle.problem.split('. ')[0]!}.`);
  }
  for (const original of options.controls ? [...variants] : []) {
    for (const kind of CONTROL_KINDS) {
      await breathe(options.signal);
      const control = await planControl(original, kind, options, ablations.has(original.group));
      if (variants.some(({ group }) => group === control.group))
        throw new UserError(`"${control.group}" would name both a recipe and a control. Rename the file.`);
      variants.push(control);
    }
  }
  return variants;
}
