// Every part's state survives a resume. The cases come from the registry and the built-in methods, algorithms and
// recipes, so a new part needs no entry here unless none of those makes its state move within two steps.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { list, loadRecipe } from '../../dist/index.js';
import { allParts, builtInParts } from '../../dist/parts/catalog.js';
import { builtInNames } from '../../dist/recipe/library.js';
import { needsPeers, needsPython, peerPython, root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';
import { partOf } from './parts.js';
import { checkResume, idOf, seen, seenWithState, watch } from './state-harness.js';

/** Settings for the lab, by the part that they are there for. */
const OWN_CASES = {
  'filter varied': ['filters=[{type: varied, spread: {warmup: 1}}]'],
  'controller bandit': ['train.lr={type: bandit, values: [1.0e-3, 2.0e-3]}'],
  'modifier rehearse': ['modifiers=[{type: rehearse, share: 1, decay: 0}]'],
  'loss kl': ['losses=[{name: policy, type: clipped}, {type: kl, weight: 0.1, target: 0.001, horizon: 16}]'],
  'shaper kl': ['shapers=[{type: kl, weight: 0.1, target: 0.001, horizon: 16}]'],
};

const definitions = allParts();
definitions.forEach(watch);

const cases = [
  ...list('methods').methods.map(({ name, demo }) => [`the method ${name}`, { recipe: demo, with: [name] }]),
  ...builtInParts('algorithm').map(({ type }) => [
    `the algorithm ${type}`,
    { recipe: 'lab', set: [`algorithm=${type}`] },
  ]),
  ...builtInNames('recipe')
    .filter((name) => name.startsWith('lab'))
    .map((name) => [`the recipe ${name}`, { recipe: name }]),
  ...Object.entries(OWN_CASES).map(([id, set]) => [`the ${id}`, { recipe: 'lab', set }]),
];

const moved = new Set();

for (const [title, request] of cases) {
  test(`${title} resumes to the same weights, metrics, rollouts and state`, async () => {
    const { recipe } = await loadRecipe(request);
    for (const id of await checkResume(recipe)) moved.add(id);
  });
}

test('a reward model that flips labels resumes to the same weights, metrics and state', async () => {
  const { stages } = (await loadRecipe({ recipe: 'lab-rm', with: ['secrets-of-rlhf-2'] })).recipe;
  for (const id of await checkResume({ ...stages.at(-1), stages: stages.slice(0, -1) })) moved.add(id);
});

const fileWith = (name, text) => join(scratch({ [name]: text }), name);

/** What a part that no case has cannot be made without. */
const REQUIRED = {
  'environment openenv': { source: join(root, 'test/fixtures/environments/games.py:Guessing'), python: peerPython },
  'environment trl': { source: join(root, 'test/fixtures/environments/shop.py:Shop'), python: peerPython },
  'environment module': { source: fileWith('game.mjs', 'export const reset = () => ({ step: () => ({}) });') },
  'tool functions': {
    source: fileWith(
      'tools.mjs',
      "export const echo = { description: 'Echoes.', parameters: { type: 'object', properties: {} }, call: () => '' };",
    ),
  },
  'reward http': { url: 'http://127.0.0.1:1' },
  'reward module': { source: fileWith('reward.mjs', 'export default (all) => all.map(() => 0);') },
  'reward python': { source: fileWith('reward.py', 'def reward(completions, **_):\n    return []\n') },
};

test('some case above moved the state of every part that has any', async () => {
  // Making a part shows whether it has state. An algorithm only names other parts.
  const unseen = definitions.filter((own) => own.seam !== 'algorithm' && !seen.has(idOf(own)));
  const needs = { 'reward python': needsPython, 'environment openenv': needsPeers, 'environment trl': needsPeers };
  for (const { seam, type } of unseen.filter((own) => !needs[idOf(own)]?.().skip))
    await (await partOf(seam, { type, ...REQUIRED[idOf({ seam, type })] })).close?.();
  const missed = [...new Set([...seenWithState, ...Object.keys(OWN_CASES)])].filter((id) => !moved.has(id));
  assert.deepEqual(missed, [], `add settings to OWN_CASES under which these change their state: ${missed.join(', ')}`);
});

const FAULTS = {
  'keeps state outside `state`': ['{ score: (completions) => completions.map(() => calls++) }', /deep-equal/],
  'has state that JSON does not keep': [
    '{ state: { seen: new Set() }, score: (completions) => completions.map(() => 0) }',
    /JSON does not keep reward faulty: state.seen/,
  ],
};
for (const [fault, [part, message]] of Object.entries(FAULTS)) {
  test(`the check fails for a part that ${fault}`, async () => {
    const file = fileWith(
      'faulty.mjs',
      `export default { seam: 'reward', type: 'faulty', create() { let calls = 0; return ${part}; } };`,
    );
    watch((await import(pathToFileURL(file))).default);
    const { recipe } = await loadRecipe({ recipe: 'lab', set: [`rewards=[{type: ${file}}]`] });
    await assert.rejects(checkResume(recipe), message);
  });
}
