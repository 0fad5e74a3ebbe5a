// What the methods that sample in their own way check before any training.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun, loadRecipe, UserError } from '../../dist/index.js';
import { withPlans } from '../../dist/train/plan.js';
import { checkNewRun } from '../../dist/train/preflight.js';
import { range } from '../../dist/util/collections.js';
import { refusal } from '../parts/sampling.js';
import { FEW } from '../support/methods/sampling-demos.js';
import { scratch } from '../support/scratch.js';

test('the iterated methods say what they lack before any training', async () => {
  const folder = scratch({ 'unsolved.jsonl': '{"prompt": "12+1?", "answer": "13"}\n' });
  const unsolved = `dataset.source=${join(folder, 'unsolved.jsonl')}`;
  for (const [recipe, method, set, message] of [
    ['lab-tutored', 'dno', [unsolved], /rollout\.reference needs reference solutions/],
    ['lab', 'int', [unsolved], /"interventions" needs reference solutions/],
    ['lab', 'b-star', [], /needs a reward named "process"/],
    ['lab-iterative-dpo', null, ['updates.round=null'], /needs rounds\. Set updates\.round/],
    ['lab-dpo', null, ['losses.preference.reference=round'], /needs rounds/],
  ]) {
    const request = {
      recipe,
      with: method ? [method] : [],
      set: ['stages.base.dataset.limit=8', 'dataset.limit=8', ...set],
    };
    await assert.rejects(dryRun({ ...request, threads: 1 }), { constructor: UserError, message });
  }
});

test('branching methods that cannot work are refused before training', async () => {
  const refuses = (method, set, message) => assert.rejects(dryRun({ recipe: 'lab-few', with: [method], set }), message);
  await refuses('scrl', ['rollout.group=2'], /needs two rollouts with subproblems/);
  await refuses('scrl', ['rollout.group=4', 'rollout.template="{prompt}"'], /lacks \{subproblems\}/);
  await refuses('p2s', ['rewards.path.template="{prompt}{hint}"'], /has \{hint\}/);
  await refuses('mig', ['rewards.belief.measure=group-gain'], /cannot score steps by group-gain/);
});

test('a method says what it lacks before any training', async () => {
  for (const [method, set, message] of [
    ['coba-rl', 'rollout.least=9', /between rollout\.least \(9\)/],
    ['ar3po', 'rollout.group=3', /at least 4/],
    ['curious-vla', 'rollout.group=4', /a group of 4 is uniform with a chance of at least 0\.125/],
    ['reverse-curriculum', 'rollout.split=paragraphs', /a step before the answer/],
    ['mulferl', 'rollout.slot=Hint', /rollout\.slot lacks \{feedback\}/],
    ['mulferl', 'rollout.writer.stand_in=false', /"rollout\.writer" needs a judge/],
  ]) {
    const request = {
      recipe: 'lab',
      with: [method],
      set: [...FEW, 'stages.base.dataset.limit=4', 'eval.bench=[]', set],
      threads: 1,
    };
    await assert.rejects(dryRun(request), refusal(message), `${method} ${set}`);
  }
});

test('a method warns of a filter or a short run that leaves it nothing to do', async () => {
  const rows = range(64).map((at) => JSON.stringify({ prompt: `${at}+1?`, answer: at + 1 }));
  const data = join(scratch({ 'sums.jsonl': rows.join('\n') }), 'sums.jsonl');
  const warningsOf = async (methods, ...set) => {
    const warnings = [];
    const reporter = {
      info() {},
      warn: (message) => warnings.push(message),
      start: () => ({ update() {}, finish() {} }),
    };
    const small = ['model={shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 128}}', 'eval.bench=[]'];
    const loaded = await loadRecipe({ recipe: 'lab', with: methods, set: [...small, `dataset=${data}`, ...set] });
    await withPlans({ ...loaded, warnings: [] }, { threads: 1, reporter }, (plans) => checkNewRun(plans, { reporter }));
    return warnings.map(
      (warning) => /^(The filter.*?, before|In this run) the \w+ "([\w-]+)"/.exec(warning)?.[2] ?? warning,
    );
  };
  const both = ['ar3po', 'outcome-based-exploration'];
  await assert.rejects(warningsOf(both, 'algorithm=dapo'), /the filter "reuse" can do nothing/);
  assert.deepEqual(await warningsOf(['outcome-based-exploration'], 'algorithm=dapo'), ['rare-answers']);
  const writer = 'rollout.writer={model: policy, stand_in: false}';
  assert.deepEqual(await warningsOf(['mulferl'], 'algorithm=dapo', writer), ['rivals']);
  assert.deepEqual(await warningsOf(both, 'algorithm=dapo', 'filters.varied.remove=true'), []);
  assert.deepEqual(await warningsOf(['ar3po'], 'filters=[{type: reuse}, {type: varied}]'), []);
  // 64 problems last 4 steps of 16 prompts.
  assert.deepEqual(await warningsOf([...both, 'meds'], 'train.steps=4'), ['reuse', 'repeated-errors', 'rare-answers']);
  assert.deepEqual(await warningsOf(['coba-rl'], 'train.steps=4'), ['budgeted']);
  assert.deepEqual(await warningsOf(['coba-rl'], 'train.steps=5'), []);
  assert.deepEqual(await warningsOf(['dps'], 'train.steps=2', 'sampler.candidates=2'), ['predictive']);
  assert.deepEqual(await warningsOf(['dps', 'coba-rl'], 'train.steps=2'), []);
});
