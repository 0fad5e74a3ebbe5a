import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { describeComparison } from '../../../dist/cli/views/comparison.js';
import { concludeControls } from '../../../dist/eval/compare/controls.js';
import { shareOfGain } from '../../../dist/eval/statistics.js';
import { compare, report, sweep, train } from '../../../dist/index.js';
import { isControlOf, loadControl } from '../../../dist/recipe/control-runs.js';
import { describeBuiltIns } from '../../../dist/recipe/library.js';
import { loadRecipe } from '../../../dist/recipe/load.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { TINY, workspace } from '../../support/cli.js';
import { assertClose } from '../../support/numbers.js';

const space = workspace(TINY);
process.env.RLR_CACHE = space.environment.RLR_CACHE;
const file = (name) => join(space.folder, name);
const engine = { store: space.store, threads: 1 };
const controlOf = async (request, kind) => loadControl(request, (await loadRecipe(request)).recipe, kind);
const rows = TINY['sums.jsonl'].trim().split('\n').map(JSON.parse);
const wrong = rows.map((row) => JSON.stringify({ ...row, answer: '3', completion: 'A:9' }));
writeFileSync(file('wrong.jsonl'), wrong.join('\n'));

test('every method has controls, with one reward and a loss that learns from it', async () => {
  for (const { name, demo } of describeBuiltIns('method')) {
    const request = { recipe: demo, with: [name] };
    const { recipe } = await loadRecipe(request);
    if (recipe.type !== 'rl') {
      await assert.rejects(loadControl(request, recipe, 'random'), /has none/);
      continue;
    }
    const control = (await loadControl(request, recipe, 'random')).loaded.recipe;
    assert.ok(isControlOf(control, recipe, 'random'), name);
    assert.ok(
      control.losses.some(({ type }) => !['kl', 'entropy', 'imitation'].includes(type)),
      name,
    );
  }
});

test('a control trains to the same weights whatever the gold answers and reference solutions are', async () => {
  writeFileSync(
    file('leaky.yaml'),
    `extends: ./tiny.yaml
with: [etr]
algorithm: {type: dapo, minibatches: 2}
rewards: [{type: length, weight: 0.1, when: outcome > 0}]
losses: [{type: imitation, weight: 0.5}, {type: entropy, weight: {from: 0.1, to: 0}}]
train: {steps: 3, lr: {type: lagrange, metric: accuracy, target: 0, rate: 0.001, initial: 0.001, max: 0.01}}
eval: {bench: []}`,
  );
  const requests = [[], [`dataset=${file('wrong.jsonl')}`]].map((set) => ({ recipe: file('leaky.yaml'), set }));
  const distinctWeights = async (prepare) => {
    const runs = [];
    for (const request of requests) runs.push(await train({ ...engine, ...(await prepare(request)) }));
    assert.ok(runs[0].steps.some(({ metrics }) => metrics.grad_norm > 0));
    return new Set(runs.map((run) => run.weights_sha256)).size;
  };
  assert.equal(await distinctWeights((request) => request), 2);
  for (const kind of ['random', 'format'])
    assert.equal(await distinctWeights(async (request) => (await controlOf(request, kind)).request), 1, kind);
  const { controllers } = (await controlOf(requests[0], 'random')).loaded.recipe;
  assert.deepEqual(
    controllers.map(({ sets }) => sets),
    [['losses.entropy.weight']],
  );
});

test('a control keeps the samplers, rollouts and buffers that are blind, and they are', async () => {
  for (const parts of [
    { sampler: 'predictive', rollout: 'until-solved', filters: ['reuse'], modifiers: ['replay', 'prune-negatives'] },
    { sampler: 'predictive', rollout: 'budgeted', shapers: ['novel-successes'], modifiers: ['short-first'] },
    { sampler: 'rare-outcomes', rollout: 'tree', advantage: 'subtree', modifiers: ['paths'] },
    { sampler: 'mixed-outcomes', rollout: 'forgetting' },
    { rollout: 'midway' },
  ]) {
    const set = Object.entries(parts).map(([slot, types]) =>
      Array.isArray(types) ? `${slot}=[${types.map((type) => `{type: ${type}}`)}]` : `${slot}.type=${types}`,
    );
    if (parts.sampler?.endsWith('outcomes')) set.push('sampler.samples=4', 'sampler.pool=4');
    set.push('rollout.group=5', 'rollout.prompts=2', 'dataset.limit=4', 'train.steps=3', 'eval.bench=[]');
    const weights = [];
    for (const source of ['sums.jsonl', 'wrong.jsonl']) {
      const own = { recipe: file('tiny.yaml'), set: [...set, `dataset.source=${file(source)}`] };
      const { request, loaded } = await controlOf(own, 'random');
      for (const [slot, types] of Object.entries(parts))
        assert.deepEqual(
          [loaded.recipe[slot]].flat().map(({ type }) => type),
          [types].flat(),
        );
      const run = await train({ ...engine, ...request });
      assert.ok(run.steps.some(({ metrics }) => metrics.grad_norm > 0));
      weights.push(run.weights_sha256);
    }
    assert.equal(weights[0], weights[1], set.join(' '));
  }
});

test('the control of an iterated algorithm trains as it does, on pairs that its own rewards can make', async () => {
  const controlWith = async (...set) => (await controlOf({ recipe: file('tiny.yaml'), set }, 'random')).loaded.recipe;
  const { filters, losses } = await controlWith('algorithm=rejection-sampling');
  assert.deepEqual([filters[0].type, losses.map(({ type }) => type)], ['best', ['cross-entropy']]);
  const [anchored] = (await controlWith('algorithm=iterative-dpo', 'losses.policy.reference=base')).losses;
  assert.deepEqual([anchored.type, anchored.reference], ['preference', undefined]);
  const dno = (await controlOf({ recipe: 'lab-tutored', with: ['dno'] }, 'random')).loaded.recipe;
  assert.deepEqual(
    [dno.modifiers[0].type, dno.losses[0].reference, dno.losses[0].all_pairs, dno.rollout.reference],
    ['rehearse', 'round', { gap: 0 }, undefined],
  );
});

test("the share's interval covers the true share, and there is none without a gain", () => {
  const random = new Random('shares');
  const experiment = (controlGain, gain) => {
    const chances = range(150).map(() => 0.15 + 0.4 * random.uniform());
    const run = (shift) => chances.map((chance) => Number(random.uniform() < chance + shift));
    const seeds = (shift) => range(3).map(() => run(shift + 0.03 * random.normal()));
    return shareOfGain([run(0)], seeds(controlGain), seeds(gain));
  };
  const shares = range(200).flatMap(() => experiment(0.14, 0.35) ?? []);
  const covered = shares.filter(({ interval: [low, high] }) => low < 0.4 && 0.4 < high).length / shares.length;
  assert.ok(shares.length > 190 && covered > 0.91 && covered < 0.995, `${covered} of ${shares.length}`);
  assert.ok(range(100).filter(() => experiment(0.1, 0)).length < 8);
  const solved = (count) => [range(100).map((problem) => Number(problem < count))];
  assertClose(shareOfGain(solved(20), solved(30), solved(60)).share, 0.25, 1e-12);
  assert.equal(shareOfGain(solved(60), solved(30), solved(20)), null);
});

test('the conclusion claims only what the intervals show', () => {
  const row = (kind, gain, beyond) => {
    return { subject: 'x', kind, gain: gain && { verdict: gain }, beyond: { verdict: beyond }, compares: 'methods' };
  };
  const both = (gain, format) => concludeControls([row('random', gain, 'better'), row('format', gain, format)]);
  assert.equal(both('better', 'better'), 'x beats the random and format controls.');
  assert.match(both('better', 'inconclusive'), /not shown to beat the format control,/);
  assert.match(both('worse', 'better'), /^x shows no gain/);
  assert.match(both(null, 'better'), /its gain is unknown/);
});

test('sweep adds the controls, and compare finds them', async () => {
  const options = { ...engine, recipes: [file('tiny.yaml')], set: ['train.lr=0', 'train.steps=1'], controls: true };
  const planned = await sweep({ ...options, seeds: [1, 2], dryRun: true });
  assert.equal(planned.runs.length, 6);
  const { groups } = await sweep(options);
  assert.deepEqual(
    groups.map(({ group, control }) => [group, control?.of]),
    [
      ['tiny', undefined],
      ['tiny-control-random', 'tiny'],
      ['tiny-control-format', 'tiny'],
    ],
  );
  const comparison = await compare({ ...engine, subjects: ['tiny@0', 'tiny'] });
  assert.deepEqual(
    comparison.controls.map(({ kind, gain, explained }) => [kind, gain.difference, explained]),
    [
      ['random', 0, null],
      ['format', 0, null],
    ],
  );
  assert.match(describeComparison(comparison).join('\n'), /tiny shows no gain/);
  await report({ ...engine, subjects: ['tiny'], html: file('page.html'), comparison });
  assert.match(readFileSync(file('page.html'), 'utf8'), /id="controls"[^]*tiny shows no gain/);

  for (const group of ['other', 'other-control-random']) await train({ ...engine, recipe: file('tiny.yaml'), group });
  const { controls, warnings } = await compare({ ...engine, subjects: ['other@0', 'other'] });
  assert.deepEqual(controls, []);
  assert.match(warnings.join(), /other-control-random is left out: its recipe is not that of a control/);
});
