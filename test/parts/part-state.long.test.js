// Every part's state survives a resume. The cases come from the registry and the built-in methods, algorithms and
// recipes, so a new part needs no entry here unless none of those makes its state move within two steps.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { list, loadRecipe, Type } from '../../dist/index.js';
import { allParts, builtInParts } from '../../dist/parts/catalog.js';
import { PART_SLOTS } from '../../dist/recipe/schema.js';
import { checkResume, idOf, seenWithState, watch } from './state-harness.js';

/** Settings for the lab, by the part that they are there for. */
const OWN_CASES = {
  'filter varied': ['filters=[{type: varied, spread: {warmup: 1}}]'],
  'controller bandit': ['train.lr={type: bandit, values: [1.0e-3, 2.0e-3]}'],
  'modifier rehearse': ['modifiers=[{type: rehearse, share: 1, decay: 0}]'],
  'loss kl': ['losses=[{name: policy, type: clipped}, {type: kl, weight: 0.1, target: 0.001, horizon: 16}]'],
  'shaper kl': ['shapers=[{type: kl, weight: 0.1, target: 0.001, horizon: 16}]'],
};

const definitions = allParts();
const sources = new Map(definitions.map((definition) => [idOf(definition), String(definition.create)]));
definitions.forEach(watch);

const cases = [
  ...list('methods').methods.map(({ name, demo }) => [`the method ${name}`, { recipe: demo, with: [name] }]),
  ...builtInParts('algorithm').map(({ type }) => [
    `the algorithm ${type}`,
    { recipe: 'lab', set: [`algorithm=${type}`] },
  ]),
  ...list('recipes', { all: true })
    .recipes.filter(({ name }) => name.startsWith('lab'))
    .map(({ name }) => [`the recipe ${name}`, { recipe: name }]),
  ...Object.entries(OWN_CASES).map(([id, set]) => [`the ${id}`, { recipe: 'lab', set }]),
];

/** A stage's parts, each with the options that can switch state on: which are set, and to what if not to a number. */
function formsOf(stage) {
  const blurred = (_, value) => (typeof value === 'number' ? value !== 0 : value);
  const parts = Object.entries(PART_SLOTS).flatMap(([key, { seam }]) =>
    [stage[key] ?? []].flat().map((spec) => {
      const { options } = builtInParts(seam).find(({ type }) => type === spec.type);
      return [seam, spec.type, Object.keys(options.properties).map((option) => spec[option])];
    }),
  );
  const forms = [...parts.filter(([seam]) => seam !== 'algorithm'), [stage.type, Object.keys(stage.updates ?? {})]];
  return forms.map((form) => JSON.stringify(form, blurred));
}

const mayKeepState = (id) => seenWithState.has(id) || /\.state\b|\blearners\b/.test(sources.get(id));
const [tried, moved] = [new Set(), new Set()];

for (const [title, request] of cases) {
  test(`${title} resumes to the same weights, metrics, rollouts and state`, async (t) => {
    const { recipe } = await loadRecipe(request);
    const forms = formsOf(recipe);
    if (forms.every((form) => tried.has(form))) return t.diagnostic('an earlier case had all of its parts');
    for (const form of forms) tried.add(form);
    for (const id of await checkResume(recipe)) moved.add(id);
  });
}

test('some case above moved the state of every part that has any', () => {
  const missed = [...sources.keys()].filter((id) => mayKeepState(id) && !moved.has(id));
  assert.deepEqual(missed, [], `add settings to OWN_CASES under which these change their state: ${missed.join(', ')}`);
});

const FAULTS = {
  'keeps state outside `state`': [
    (calls = 0) => ({ score: (completions) => completions.map(() => calls++) }),
    /deep-equal/,
  ],
  'has state that JSON does not keep': [
    () => ({ state: { seen: new Set() }, score: (completions) => completions.map(() => 0) }),
    /JSON does not keep reward faulty: state.seen/,
  ],
};
for (const [fault, [create, message]] of Object.entries(FAULTS)) {
  test(`the check fails for a part that ${fault}`, async (t) => {
    PARTS.reward.push({ seam: 'reward', type: 'faulty', options: Type.Object({}), create: () => create() });
    t.after(() => PARTS.reward.pop());
    watch(PARTS.reward.at(-1));
    const { recipe } = await loadRecipe({ recipe: 'lab', set: ['rewards=[{type: faulty}]'] });
    await assert.rejects(checkResume(recipe), message);
  });
}
