// Layers apply in the order: algorithm preset, `extends`, the recipe, methods, `--set`.
import { describePlace, UserError } from '../util/errors.js';
import { withValue } from './changes.js';
import { layerFrom, locate, placeOf, readLayer, RECIPE_OBJECT, stemOf } from './library.js';
import type { Kind } from './library.js';
import { Merger, replacements } from './merge.js';
import { copyOf, originOf, stamped } from './origins.js';
import type { Tree } from './origins.js';
import { applyOverride } from './overrides.js';
import { stackStep } from './rollout-steps.js';
import type { Recipe } from './schema.js';
import { withoutSecrets, withSecrets } from './secrets.js';
import { resolveStages } from './stages.js';
import type { ResolvedRecipe } from './stages.js';

/** Counted each time that one is read: files that each extend the next twice would otherwise never finish. */
const MOST_EXTENDED = 100;

export interface RecipeRequest {
  /** A path, or a built-in name. */
  recipe: string;
  /** Methods to lay over it: built-in names or paths. */
  with?: readonly string[];
  /** Each as `key.path=value`. */
  set?: readonly string[];
}

export interface RecipeInput extends Omit<RecipeRequest, 'recipe'> {
  /** A path, a built-in name, or an object with the keys of a recipe file. */
  recipe: string | object;
}

export interface LoadedRecipe extends ResolvedRecipe {
  /** The recipe's name and its methods', such as `lab+laconic`. */
  label: string;
  /** The refusal, for a new run, of a method that a `--set` has left nothing of. */
  undone?: UserError;
}

/** Takes `extends` or `with` out of a layer, as paths. */
function takeReferences(layer: Tree, key: 'extends' | 'with', kind: Kind): string[] {
  const [value, origin] = [layer[key] ?? [], originOf(layer, key)];
  delete layer[key];
  const references: unknown[] = Array.isArray(value) ? value : [value];
  return references.map((reference) => {
    if (typeof reference !== 'string') throw new UserError(`"${key}" takes the name or the path of a ${kind}.`, origin);
    return locate(kind, reference, origin!.folder, origin);
  });
}

/** A file over all that it extends. Adds the methods that they name to `methods`. */
function readChain(
  kind: Kind,
  path: string,
  methods: Set<string>,
  below: readonly string[] = [],
  read = { files: 0 },
  layer = readLayer(kind, path, below[0]).layer,
): Tree {
  const place = originOf(layer, 'extends');
  const merged: Tree = {};
  for (const base of takeReferences(layer, 'extends', kind)) {
    const chain = [...below, path];
    if (chain.includes(base))
      throw new UserError(`"extends" runs in a circle: ${[...chain, base].map(stemOf).join(' -> ')}.`, place);
    if (++read.files > MOST_EXTENDED)
      throw new UserError(`"extends" may bring in at most ${MOST_EXTENDED} files.`, place);
    new Merger().merge(merged, readChain(kind, base, methods, chain, read));
  }
  for (const method of takeReferences(layer, 'with', 'method')) methods.add(method);
  new Merger().merge(merged, layer);
  return merged;
}

/** The methods that wrote any of its values. */
function methodsIn(tree: object): string[] {
  return Object.entries(tree).flatMap(([key, value]: [string, unknown]) =>
    typeof value === 'object' && value !== null ? methodsIn(value) : (originOf(tree, key)?.method ?? []),
  );
}

export async function loadRecipe(request: RecipeInput): Promise<LoadedRecipe> {
  const { recipe } = request;
  if (!recipe) throw new UserError('give a recipe: a built-in name, a path or an object.');
  const isNamed = typeof recipe === 'string';
  const path = isNamed ? locate('recipe', recipe, process.cwd()) : RECIPE_OBJECT;
  const methods = new Set<string>();
  const tree = readChain('recipe', path, methods, [], undefined, isNamed ? undefined : layerFrom(recipe));
  for (const method of request.with ?? [])
    methods.add(locate('method', method, process.cwd(), { file: `--with ${method}` }));

  const ownModel = copyOf(tree.model);
  // A method may name further methods, which join the set as it is walked.
  const merger = new Merger();
  for (const method of methods) {
    const layer = readChain('method', method, methods);
    stackStep(tree, layer);
    merger.merge(tree, layer);
  }
  let undone: UserError | undefined;
  const settled = (request.set ?? []).map((override) => {
    const before = methodsIn(tree);
    const stepsBefore = methodsIn([tree.rollout_steps]);
    const at = applyOverride(tree, override);
    const left = methodsIn(tree);
    // To set one of a method's own keys is to tune it.
    const lost = !at.includes('.') && before.find((method) => !left.includes(method));
    const why = `this replaces all that it sets. Write ${at} in the recipe, which a method is laid over.`;
    if (lost) undone ??= new UserError(`the method "${lost}" can do nothing here: ${why}`, { file: `--set ${at}` });
    const dropped = at === 'rollout_steps' && stepsBefore[0];
    const remedy = 'Write rollout_steps in the recipe, which a method is laid over.';
    if (dropped)
      undone ??= new UserError(`this replaces the step of the method "${dropped}". ${remedy}`, { file: `--set ${at}` });
    return at;
  });
  const conflict = merger.conflicts.find(({ path: at }) => !settled.some((set) => `${at}.`.startsWith(`${set}.`)));
  if (conflict) {
    const { path: at, earlier, later } = conflict;
    throw new UserError(
      `the methods "${earlier.method}" (${describePlace(earlier)}) and "${later.method}" set ${at} differently. ` +
        `Choose with --set ${at}=<value>.`,
      later,
    );
  }
  const resolved = await resolveStages(tree, isNamed ? placeOf(path) : { file: path }, ownModel);
  withoutSecrets(resolved.recipe, (warning) => resolved.warnings.push(warning));
  return { ...resolved, undone, label: [isNamed ? path : 'recipe', ...methods].map(stemOf).join('+') };
}

/** Checks a stored run's recipe again, since the files that it names may be gone. Its `changes` are left out. */
export async function reloadRecipe(recipe: Recipe, run: string, set: readonly string[] = []): Promise<LoadedRecipe> {
  const origin = { file: `the recipe of ${run}`, folder: process.cwd(), stored: true };
  const tree = stamped(withSecrets(withValue(recipe, 'changes', null)), origin) as unknown as Tree;
  // Its lists are complete, so the preset must add nothing to them.
  for (const stage of [tree, ...(tree.stages as Tree[])]) {
    delete stage.replace;
    for (const value of Object.values(stage)) if (typeof value === 'object' && value !== null) replacements.add(value);
  }
  for (const override of set) applyOverride(tree, override);
  return { ...(await resolveStages(tree, origin)), label: run };
}
