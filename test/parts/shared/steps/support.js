// Made-up rollouts with step scores, and a shipped method's parts run on them.
import { fileURLToPath } from 'node:url';
import { loadRecipe } from '../../../../dist/recipe/load.js';
import { examplesFrom, numbered } from '../../loop.js';
import { contextOf, partOf, rolloutOf } from '../../parts.js';

/** The lab, with its exact checker as the reward `process`. */
export const STEPPED = fileURLToPath(new URL('../../../fixtures/steps/lab-stepped.yaml', import.meta.url));

/** Steps of `lengths` tokens, by default one each, whose scores are the reward `process`. */
export function stepped(outcome, values, { lengths = values.map(() => 1), before, ...rest } = {}) {
  let end = 0;
  const steps = values.map((value, at) => ({ characters: (end += lengths[at]), tokens: end, value }));
  const text = lengths.map((length, at) => String(at).repeat(length)).join('');
  return rolloutOf(outcome, end, { text, scores: { process: { value: 0, steps, before } }, ...rest });
}

export async function stageOf(method, set = [], recipe = STEPPED) {
  return (await loadRecipe({ recipe, with: [method], set })).recipe;
}

export const partsOf = (seam, specs) => Promise.all(specs.map((spec) => partOf(seam, structuredClone(spec))));

/** What the method's shaper pays on each token. */
export async function shapedBy(method, groups, set) {
  const [shaper] = await partsOf('shaper', (await stageOf(method, set)).shapers);
  return shaper.shape(groups, contextOf());
}

/** Each token's advantage, from the method's estimator and its modifiers, up to any whitening. */
export async function advantagesBy(method, groups, { set, given, recipe } = {}) {
  const { advantage, modifiers } = await stageOf(method, set, recipe);
  const estimator = given ? undefined : await partOf('advantage', advantage);
  const parts = await partsOf(
    'modifier',
    modifiers.filter(({ type }) => type !== 'whiten'),
  );
  const examples = await examplesFrom({ estimator, modifiers: parts }, numbered(groups, given), contextOf());
  return examples.map(({ advantages }) => [...advantages]);
}
