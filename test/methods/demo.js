// Trains a method's demo for a few small steps, in this process, and reads back what the run stored.
// While developing, set RLR_TEST_CACHE to a folder: otherwise each new build trains the lab's first stage again.
import assert from 'node:assert/strict';
import { locate, readLayer } from '../../dist/recipe/library.js';
import { readRollouts } from '../../dist/store/rollouts.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { resume, train } from '../../dist/train/train.js';
import { groupBy } from '../../dist/util/collections.js';
import { frozen } from '../support/frozen.js';
import { scratch } from '../support/scratch.js';
import { sharedCache } from '../support/stage-cache.js';

process.env.RLR_CACHE = sharedCache;
const engine = { store: scratch(), threads: 1, device: 'cpu' };
const SMALL = { rl: ['rollout.prompts=4'], sft: [] };
const runs = new Map();

export const demoOf = (method) => readLayer('method', locate('method', method, '')).about.demo;

function requestFor(recipe, { with: methods = [], steps = 2, set = [] }) {
  const small = [`train.steps=${steps}`, 'eval.bench=[]', ...SMALL[/-sft(\.yaml)?$/.test(recipe) ? 'sft' : 'rl']];
  return { ...engine, recipe, with: methods, set: [...small, ...set] };
}

function readBack({ run: name, steps, weights_sha256: weights }) {
  return withStore(engine, 'read', (store) => {
    const run = requireRun(store, name);
    const rollouts = [...readRollouts(store, run)].map((rollout) => {
      const { advantage, advantages, tokens } = rollout;
      return { ...rollout, advantages: advantage === null ? null : (advantages ?? tokens.map(() => advantage)) };
    });
    return {
      weights,
      steps: steps.map(({ step, metrics }) => {
        const own = rollouts.filter((rollout) => rollout.step === step);
        return { metrics, rollouts: own, groups: [...groupBy(own, ({ group }) => group).values()] };
      }),
    };
  });
}

/**
 * Trains `recipe` with options {with, steps, set}, on 4 prompts a step and with no evaluation. Equal calls share a run,
 * which is frozen.
 * Resolves to {weights, steps: [{metrics, rollouts, groups}]}, where `weights` is a hash. A rollout is a StoredRollout
 * (reward, scores, correct, text, tokens, problem) with `advantage`, the mean of the `advantages` of its tokens; both
 * are null if it was not trained on.
 */
export function trainSmall(recipe, options = {}) {
  const request = requestFor(recipe, options);
  const key = JSON.stringify(request);
  if (!runs.has(key)) runs.set(key, train(request).then(readBack).then(frozen));
  return runs.get(key);
}

/**
 * A method's demo as it is (`plain`) and with the method (`changed`). Unless the method changes the sampling, their
 * first steps hold the same rollouts. `set` applies to both, and `tune` only to the second.
 */
export async function demo(method, { steps, set = [], tune = [] } = {}) {
  const recipe = demoOf(method);
  return {
    plain: await trainSmall(recipe, { steps, set }),
    changed: await trainSmall(recipe, { with: [method], steps, set: [...set, ...tune] }),
  };
}

/** Interrupts a run after `stopAfter` steps, resumes it, and expects exactly what an undisturbed run gives. */
export async function assertResumes(recipe, options, stopAfter = 1) {
  const undisturbed = await trainSmall(recipe, options);
  const stopper = new AbortController();
  const update = (done) => done === stopAfter && stopper.abort();
  const reporter = { info() {}, warn() {}, start: () => ({ update, finish() {} }) };
  const { run, status } = await train({ ...requestFor(recipe, options), reporter, signal: stopper.signal });
  assert.equal(status, 'interrupted');
  assert.deepEqual(await readBack(await resume({ ...engine, run })), undisturbed);
}
