// Resolves the stages of a merged recipe in order, and leaves out those that nothing needs.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { Merger, nameOf } from './merge.js';
import { assign, copyOf, originOf, placeAt } from './origins.js';
import type { Origin, Tree } from './origins.js';
import { dropRemovals, resolveStage } from './resolve.js';
import type { ResolvedStage } from './resolve.js';
import { partsOf } from './schema.js';
import type { Recipe, Stage } from './schema.js';
import { takeTrackers } from './track-keys.js';
import { inheritWording } from './trained-judges.js';

export interface ResolvedRecipe {
  recipe: Recipe;
  /** In the order that they run. */
  stages: ResolvedStage[];
  warnings: string[];
}

function takeEarlierStages(tree: Tree): Tree[] {
  const holder: Tree = {};
  assign(holder, 'stages', tree.stages, originOf(tree, 'stages'));
  delete tree.stages;
  dropRemovals(holder);
  const earlier = holder.stages ?? [];
  if (Array.isArray(earlier) && earlier.every(isRecord)) return earlier;
  throw new UserError('stages must be a list of maps.', originOf(holder, 'stages'));
}

/** Lays each stage that is `like` an earlier one over a copy of that. */
function copySettings(earlier: Tree[], last: Tree): void {
  [...earlier, last].forEach((stage, index) => {
    const { like } = stage;
    if (like === undefined) return;
    const names = earlier.slice(0, index).map((other) => String(nameOf(other)));
    const original = earlier[names.indexOf(like as string)];
    if (!original) {
      const hint = typeof like === 'string' ? suggest(like, names) : '';
      throw new UserError(
        `like names ${JSON.stringify(like)}, which is no earlier stage.${hint}`,
        originOf(stage, 'like'),
      );
    }
    const merged = copyOf(original);
    delete merged.name;
    delete stage.like;
    new Merger().merge(merged, stage);
    for (const [key, value] of Object.entries(merged)) assign(stage, key, value, originOf(merged, key));
  });
}

/** A stage that names no data or model takes the recipe's, with its `lora`, which lets a method put it in front of any task. */
function inherit(earlier: Tree[], last: Tree, ownModel: unknown): void {
  earlier.forEach((stage, index) => {
    const notYetTrained: unknown[] = earlier.slice(index).map(({ name, type }) => name ?? type ?? 'rl');
    const model = [last.model, ownModel].find((one) => isRecord(one) && !notYetTrained.includes(one.source));
    const lora = stage.model === undefined ? last.lora : undefined;
    for (const [key, value] of Object.entries({ model, lora, dataset: last.dataset })) {
      if (value && stage[key] === undefined) assign(stage, key, copyOf(value), originOf(last, key));
    }
    const { dataset } = stage;
    // One that says only how to pose the data means the recipe's.
    if (isRecord(dataset) && isRecord(last.dataset) && dataset.judging && !dataset.source && !dataset.mix) {
      for (const [key, value] of Object.entries(last.dataset))
        if (dataset[key] === undefined) assign(dataset, key, copyOf(value), originOf(last.dataset, key));
    }
  });
}

function textsIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [value];
  return Object.entries(value).flatMap(([key, item]) => (key === 'type' || key === 'name' ? [] : textsIn(item)));
}

/** Whether a stage starts from the named one, or gives its name to a part. */
function needs(stage: Stage, name: string): boolean {
  const parts = partsOf(stage).map(({ spec }) => spec);
  return stage.model.source === name || textsIn(parts).includes(name);
}

/** `ownModel` is the recipe's model before any method changed it. */
export async function resolveStages(tree: Tree, place: Place, ownModel?: unknown): Promise<ResolvedRecipe> {
  const trackers = takeTrackers(tree);
  const earlier = takeEarlierStages(tree);
  copySettings(earlier, tree);
  inherit(earlier, tree, ownModel);
  const all: ResolvedStage[] = [];
  for (const [index, written] of [...earlier, tree].entries()) {
    const [names, isLast] = [all.map(({ stage }) => stage.name), written === tree];
    inheritWording(
      written,
      all.map(({ stage }) => stage),
    );
    const resolved = await resolveStage(written, names, originOf(earlier, index) ?? place, isLast);
    if (!isLast && resolved.stage.eval.bench.length > 0) {
      throw new UserError(
        "only the last stage is evaluated. Its step 0 shows an earlier stage's result.",
        placeAt(written, ['eval']),
      );
    }
    all.push(resolved);
  }

  const last = all.at(-1)!;
  const stages = [last];
  const warnings: string[] = [];
  const modelAt = placeAt(last.stage, ['model', 'source']);
  const isBesideModel = (at?: Origin): boolean => at?.file === modelAt?.file && at?.option === modelAt?.option;
  for (let index = earlier.length - 1; index >= 0; index--) {
    const { name } = all[index]!.stage;
    if (stages.some(({ stage }) => needs(stage, name))) stages.unshift(all[index]!);
    // Another layer may well change the model. Within one file, an unused stage is more likely a slip.
    else if (isBesideModel(originOf(earlier, index)))
      warnings.push(`No later stage names the stage ${name}, so it is not trained. To start from it: model: ${name}`);
  }
  const recipe = { ...last.stage, stages: stages.slice(0, -1).map(({ stage }) => stage), ...trackers };
  return { stages, warnings, recipe };
}
