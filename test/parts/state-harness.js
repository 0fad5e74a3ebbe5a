// Runs any recipe for a few steps on a very small model, goes back to the middle, and expects the same again.
// It replaces tasks and parts for the whole process, so only a test with a process of its own can import it.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { resume, train } from '../../dist/index.js';
import { language } from '../../dist/lab/code/language.js';
import { TASKS } from '../../dist/lab/tasks.js';
import { builtInParts } from '../../dist/parts/catalog.js';
import { listCheckpoints } from '../../dist/store/checkpoints.js';
import { withStore } from '../../dist/store/store.js';
import { deriveSeed } from '../../dist/util/random.js';
import { scratch } from '../support/scratch.js';

const STEPS = 4;
const RESUMED_AT = 2;
// So few that the steps after the checkpoint meet problems of the steps before it.
const PROBLEMS = 6;
const SHAPE = { layers: 1, width: 16, heads: 1, kv_heads: 1, mlp: 16, init_std: 0.1 };
const engine = { store: scratch(), threads: 1 };
process.env.RLR_CACHE = scratch();

// So small a model solves nothing, and then no state would move. Here half of all completions are right, by their hash.
const isLucky = (text) => deriveSeed(text) % 2 === 0;
for (const generated of Object.values(TASKS)) {
  const { task } = generated;
  const tasks = new Map();
  const withLuck = (real) => ({
    ...real,
    train: { length: PROBLEMS, at: (index) => real.train.at(index) },
    check: (text, ...rest) => ({ ...real.check(text, ...rest), correct: isLucky(text) }),
  });
  generated.task = (...options) => {
    const key = JSON.stringify(options);
    if (!tasks.has(key)) tasks.set(key, withLuck(task(...options)));
    return tasks.get(key);
  };
}
builtInParts('reward').find(({ type }) => type === 'math').create = () => ({
  score: (completions) => completions.map(({ text }) => ({ value: +isLucky(text), extracted: `${text.length % 3}` })),
});
const testsReward = builtInParts('reward').find(({ type }) => type === 'tests');
const { create: createTests } = testsReward;
testsReward.create = async (...args) => {
  const real = await createTests(...args);
  const score = async (all, context) =>
    (await real.score(all, context)).map((own, at) => ({ ...own, value: +isLucky(all[at].text) }));
  return { ...real, score };
};
language.phrasing.proposalIn = (_, text) =>
  isLucky(text) ? { program: `x+${text.length % 3}`, inputs: ['1', '2'] } : null;

export const idOf = ({ seam, type }) => `${seam} ${type}`;
const throughJson = (value) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));
let made = [];
/** The ids of the parts that have been made, and of those that have been seen with state or learners. */
export const [seen, seenWithState] = [new Set(), new Set()];
const learns = (part) => Object.keys(part.learners ?? {}).length > 0;
const hasState = (part) => learns(part) || part.state !== undefined;

/** Has the parts that a definition makes reported to `checkResume`. */
export function watch(definition) {
  const { create } = definition;
  definition.create = async (...args) => {
    const part = await create(...args);
    const id = idOf(definition);
    seen.add(id);
    if (hasState(part)) seenWithState.add(id);
    made.push({ id, part, first: throughJson(part.state) });
    return part;
  };
}

/** What JSON would change: a Map, a typed array, NaN, an infinity. It keeps -0 and absent keys well enough. */
function lostInJson(value, path) {
  if (typeof value === 'number') return Number.isFinite(value) ? [] : [path];
  if (value === null || ['string', 'boolean', 'undefined'].includes(typeof value)) return [];
  if (Array.isArray(value))
    return [...value].flatMap((item, at) => lostInJson(item === undefined ? NaN : item, `${path}[${at}]`));
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) return [path];
  return Object.entries(value).flatMap(([key, item]) => lostInJson(item, `${path}.${key}`));
}

function shrink(stage, isLast) {
  const { model, train, rollout, updates } = stage;
  // A new model needs some steps to learn to write lines and to stop, and RL some to meet rewards that differ.
  const steps = isLast ? STEPS : model.shape ? 30 : rollout ? STEPS : 1;
  const batch = train.batch && (model.shape ? 4 : 2);
  const small = {
    ...stage,
    model: { ...model, shape: model.shape && { ...model.shape, ...SHAPE } },
    rollout: rollout && { ...rollout, prompts: 2 },
    train: {
      ...train,
      steps,
      batch,
      warmup: 0,
      lr: model.shape ? 0.03 : 1e-3,
      checkpoint_every: isLast ? RESUMED_AT : 0,
      keep_optimizers: 2,
    },
    // Where it earns the same for every completion, this still moves the weights.
    ...(rollout && { losses: [...stage.losses, { type: 'entropy', name: 'nudge', weight: 0.01 }] }),
    updates: updates && { ...updates, minibatches: Math.min(updates.minibatches, 2) },
    eval: { bench: [] },
    replace: undefined,
  };
  // The recipe is already resolved, so its algorithm must add nothing.
  return { ...small, replace: Object.keys(small).filter((key) => key !== 'stages' && typeof small[key] === 'object') };
}

function outcomeOf({ run, checkpoint, steps }) {
  return withStore(engine, 'read', (store) => ({
    metrics: steps.map(({ metrics }) => metrics),
    rollouts: store.sql('SELECT rollouts.* FROM rollouts JOIN runs ON id = run_id WHERE name = ?').all(run),
    // With the hashes of the policy and of every learner.
    saved: JSON.parse(readFileSync(join(checkpoint, 'rlr-state.json'), 'utf8')),
  }));
}

/** `recipe` is a resolved one. Returns the ids of the parts whose state or learners had moved by the checkpoint. */
export async function checkResume(recipe) {
  const file = join(scratch(), 'small.json');
  const small = { ...shrink(recipe, true), stages: recipe.stages.map((stage) => shrink(stage, false)) };
  writeFileSync(file, JSON.stringify(small));
  const [moved, lost] = [new Set(), new Set()];
  const inspect = (stage, step) => {
    for (const { id, part, first } of made) {
      for (const path of lostInJson(part.state, `${id}: state`)) lost.add(path);
      if (hasState(part)) seenWithState.add(id);
      const hasMoved = learns(part) || !isDeepStrictEqual(throughJson(part.state), first);
      if (stage === recipe.name && step === RESUMED_AT && hasMoved) moved.add(id);
    }
  };
  function start(stage) {
    // Only the last stage is resumed, so what moved before it does not count.
    for (const own of made) own.first = throughJson(own.part.state);
    return { update: (step) => inspect(stage, step), finish() {} };
  }
  made = [];
  const whole = await train({ ...engine, recipe: file, reporter: { info() {}, warn() {}, start } });
  assert.deepEqual([...lost], [], `JSON does not keep ${[...lost].slice(0, 5).join(', ')}`);
  const expected = await outcomeOf(whole);

  // What a kill just before the last checkpoint leaves.
  rmSync(whole.checkpoint, { recursive: true });
  assert.equal(listCheckpoints(join(engine.store, whole.run)).at(-1).step, RESUMED_AT);
  await withStore(engine, 'write', (store) =>
    store.sql("UPDATE runs SET status = 'running' WHERE name = ?").run(whole.run),
  );
  const resumed = await outcomeOf(await resume({ ...engine, run: whole.run }));
  for (const key of Object.keys(expected)) assert.deepEqual(resumed[key], expected[key]);
  return moved;
}
