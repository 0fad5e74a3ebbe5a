// From merged layers to a resolved recipe: the preset goes underneath, then everything is checked and filled in.
import { builtInParts } from '../parts/catalog.js';
import { COMMON_KEYS } from '../parts/common.js';
import { howToAddSteps, stepRewardOption } from '../parts/shared/steps/source.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { nearest, suggest } from '../util/suggest.js';
import { expandAlgorithm } from './algorithm-options.js';
import { checkChanges } from './changes.js';
import { refuseConflicts } from './conflicts.js';
import { liftControllers, placeControllers } from './controllers.js';
import { checkDataset } from './datasets.js';
import { nameFunctions } from './function-names.js';
import { indexOfName, Merger, mergesByName, nameOf, refuseRepeatedNames, usedRemovals } from './merge.js';
import { assign, copyOf, originOf, placeAt, stamped } from './origins.js';
import type { Tree } from './origins.js';
import { resolvePaths } from './paths.js';
import { resolvePart } from './resolve-part.js';
import { routeOptions } from './rollout-steps.js';
import { FILE_KEYS, slotOf, STAGE_PRESETS, STAGE_SCHEMAS } from './schema.js';
import type { Stage } from './schema.js';
import { validate } from './validate.js';

export interface ResolvedStage {
  stage: Stage;
  /** The user's own code and schema files that its parts name. */
  files: string[];
}

/** An entry with a name and no type was meant to change another. */
function refuseUnmatched(entries: Tree[], key: string): void {
  const names = entries.filter(({ type }) => type !== undefined).map((entry) => String(nameOf(entry)));
  const stray = entries.find(({ type, name }) => type === undefined && typeof name === 'string');
  const meant = stray && nearest(stray.name as string, names);
  if (meant)
    throw new UserError(
      `${key} has no entry "${String(stray.name)}". Did you mean "${meant}"?`,
      originOf(stray, 'name'),
    );
  const origin = stray && originOf(stray, 'name');
  if (key !== 'rewards' || !origin?.method || stray!.name === 'outcome') return;
  const name = stray!.name as string;
  throw new UserError(
    `the method "${origin.method}" needs a reward named "${name}". ${howToAdd(stray!, name)}`,
    origin,
  );
}

/** Names a reward that takes the options which the method sets on it. */
function howToAdd(entry: Tree, name: string): string {
  if (name === stepRewardOption.default) return howToAddSteps(name);
  const own = Object.keys(entry).filter((key) => key !== 'name' && !COMMON_KEYS.reward![key]);
  const fitting = builtInParts('reward').find(({ options }) => own.every((key) => key in options.properties));
  if (own.length === 0 || !fitting)
    return `Add yours to the recipe's rewards, as in {type: python, source: "rewards.py:${name}", name: ${name}}; module and http will do too.`;
  const required = (fitting.options.required ?? []).filter(
    (key) => (fitting.options.properties[key] as Tree).default === undefined,
  );
  const keys = [`type: ${fitting.type}`, ...required.map((key) => `${key}: <yours>`), `name: ${name}`];
  return `It sets ${own.join(' and ')}, so add {${keys.join(', ')}} to the recipe's rewards; see docs/parts.md.`;
}

/** Says more than that the key is unknown, where it is one of RL's. */
function refuseRlKeys(tree: Tree, type: Stage['type']): void {
  const isRlOnly = (key: string): boolean =>
    key in STAGE_SCHEMAS.rl.properties && !(key in STAGE_SCHEMAS[type].properties);
  const keys = Object.keys(tree).filter(isRlOnly);
  const key = keys.find((one) => one !== 'needs') ?? keys[0];
  if (key === undefined) return;
  const origin = originOf(tree, key);
  const [subject, remedy] = origin?.method
    ? [`the method "${origin.method}"`, 'Leave it out']
    : [`"${key}"`, `Remove it (${key}: null)`];
  throw new UserError(
    `${subject} can do nothing in a stage of type ${type}, which samples no rollouts to reward. ${remedy}, or train with type: rl.`,
    origin,
  );
}

/** An empty value unsets a key, and `remove: true` takes an entry out of a list. */
export function dropRemovals(tree: Tree): void {
  for (const [key, value] of Object.entries(tree)) {
    if (value === null) delete tree[key];
    if (isRecord(value) && key !== 'schema') dropRemovals(value);
    if (!Array.isArray(value) || !mergesByName(key)) continue;
    const kept: unknown[] = [];
    value.forEach((entry: unknown, index) => {
      const origin = originOf(value, index);
      if (!isRecord(entry) || entry.remove !== true) return assign(kept, kept.length, entry, origin);
      // A method may remove what only some recipes have.
      if (usedRemovals.has(entry) || origin?.method) return;
      const [name, others] = [String(nameOf(entry)), value.filter(isRecord).filter(({ remove }) => !remove)];
      throw new UserError(`${key} has no "${name}" to remove.${suggest(name, others.map(nameOf).map(String))}`, origin);
    });
    refuseRepeatedNames(kept, key);
    if (key !== 'stages') kept.filter(isRecord).forEach(dropRemovals);
    tree[key] = kept;
  }
}

async function presetOf(stage: Tree, place: Place | undefined): Promise<Tree> {
  // Rated completions take the loss that a PRM's steps do.
  const rated = stage.type === 'reward-model' && isRecord(stage.replies) && stage.replies.form === 'rated';
  const type = rated ? 'prm' : (stage.type as Stage['type']);
  if (type !== 'rl') return stamped(STAGE_PRESETS[type], undefined);
  const algorithm = (stage.algorithm ??= {});
  const origin = originOf(stage, 'algorithm');
  if (!isRecord(algorithm)) throw new UserError('algorithm must be a name, such as grpo, or a map.', origin);
  dropRemovals(algorithm);
  await resolvePart('algorithm', algorithm, 'algorithm', origin ?? place);
  const preset = await expandAlgorithm(stage);
  return stamped(preset, origin && { ...origin, method: undefined });
}

/** The keys that the preset would change if a resolved stage were read again, as by restoring a loss that was removed. */
function keysToReplace(preset: Tree, resolved: Tree): string[] {
  const again = copyOf(preset);
  new Merger().merge(again, copyOf(resolved));
  return Object.keys(preset).filter((key) => canonicalJson(again[key]) !== canonicalJson(resolved[key]));
}

/** A preset's rewards only add to the recipe's own, so they come last, and outlive a list that replaces others. */
function addSideRewards({ rewards }: Tree, side: unknown): void {
  if (!Array.isArray(side) || !Array.isArray(rewards)) return;
  for (const [index, entry] of (side as Tree[]).entries()) {
    const own: unknown = rewards[indexOfName(rewards, 'rewards', nameOf(entry))];
    if (own === undefined && rewards.length > 0) assign(rewards, rewards.length, entry, originOf(side, index));
    if (isRecord(own) && (own.type ?? entry.type) === entry.type) Object.assign(own, { ...entry, ...own });
  }
}

const isStageType = (type: unknown): type is Stage['type'] =>
  typeof type === 'string' && Object.hasOwn(STAGE_SCHEMAS, type);

/** `earlier` are the names of the stages before it. */
export async function resolveStage(
  written: Tree,
  earlier: readonly string[],
  place: Place | undefined,
  isLast: boolean,
): Promise<ResolvedStage> {
  const type = (written.type ??= 'rl');
  if (!isStageType(type)) {
    const hint = suggest(typeof type === 'string' ? type : '', Object.keys(STAGE_SCHEMAS));
    throw new UserError(`unknown kind of stage ${JSON.stringify(type)}.${hint}`, originOf(written, 'type'));
  }
  nameFunctions(written.rewards);
  await routeOptions(written);
  await liftControllers(written);
  const preset = await presetOf(written, place);
  const sideRewards = preset.rewards;
  delete preset.rewards;
  const tree = copyOf(preset);
  new Merger().merge(tree, written);
  dropRemovals(tree);
  // Again, for the preset's.
  await routeOptions(tree);
  addSideRewards(tree, sideRewards);
  if (type === 'rl' && Array.isArray(tree.tools) && tree.tools.length > 0 && tree.environment === undefined)
    assign(tree, 'environment', {}, originOf(tree, 'tools'));
  refuseRlKeys(tree, type);
  const schema = STAGE_SCHEMAS[type];
  await placeControllers(tree, schema);
  // The file's own keys are gone by now, but a misspelling may have meant one of them.
  const fileKeys = Object.fromEntries(Object.keys(isLast ? FILE_KEYS : {}).map((key) => [key, {}]));
  const given = isRecord(tree.train) ? { ...tree.train } : {};
  validate({ ...schema, properties: { ...schema.properties, ...fileKeys } }, tree, '', place);
  checkDataset((tree as Stage).dataset, originOf(tree, 'dataset') ?? place);
  resolvePaths(schema, tree, earlier);
  // LoRA learns best at about ten times the rate of full fine-tuning (Schulman et al. 2025, LoRA Without Regret).
  const { train } = tree as Pick<Stage, 'train'>;
  if (tree.lora && given.lr === undefined) train.lr = Number((10 * train.lr).toPrecision(6));
  // Planning counts them, once it knows the data.
  if (train.epochs !== undefined && given.steps === undefined) delete (train as Tree).steps;
  if (train.warmup > 1 && !Number.isInteger(train.warmup))
    throw new UserError(
      `train.warmup is a whole number of steps, or below 1 a share of them, but is ${train.warmup}.`,
      originOf(train, 'warmup'),
    );

  const files: string[] = [];
  for (const [key, value] of Object.entries(tree)) {
    const slot = slotOf(key);
    if (!slot) continue;
    const entries = slot.list ? (value as Tree[]) : [value as Tree];
    if (slot.list) refuseUnmatched(entries, key);
    for (const [index, entry] of entries.entries()) {
      const name = nameOf(entry);
      const label = slot.list ? `${key}.${typeof name === 'string' ? name : index}` : key;
      files.push(...(await resolvePart(slot.seam, entry, label, placeAt(tree, [key, index]) ?? place, earlier)));
    }
  }

  const replaced = keysToReplace(preset, tree);
  if (replaced.length > 0) tree.replace = replaced;

  // In the schema's order, which reads as the loop runs.
  const ordered = {};
  for (const key of Object.keys(schema.properties))
    if (key in tree) assign(ordered, key, tree[key], originOf(tree, key));
  const stage = ordered as Stage;
  if (earlier.includes(stage.name))
    throw new UserError(
      `two stages are named "${stage.name}". Give one a name of its own.`,
      originOf(tree, 'name') ?? place,
    );
  checkChanges(stage);
  await refuseConflicts(stage, tree);
  return { stage, files };
}
