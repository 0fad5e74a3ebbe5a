// Runs that cannot learn, or whose accuracy could not be measured, do not pass for finished ones.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compare, dryRun, evaluate, resume, show, train } from '../../dist/index.js';
import { scratch } from '../support/scratch.js';

const MODEL = 'model: {shape: {layers: 1, width: 32, heads: 2, mlp: 32, context: 64}}';
const STAGE = [
  'dataset: {source: rows.jsonl, test: 2}',
  'rollout: {prompts: 2, group: 2, max_tokens: 2}',
  'train: {steps: 2}',
];
const paying = (formula) => `rewards: [{type: formula, formula: "${formula}"}]`;
const folder = scratch({
  'rows.jsonl': [1, 2, 3, 4]
    .map((n) => JSON.stringify({ prompt: `${n}?`, answer: `${n}`, completion: `${n}` }))
    .join('\n'),
  'flat.yaml': [MODEL, ...STAGE, paying('0'), 'eval: {max_tokens: 2}'].join('\n'),
  'staged.yaml': [
    'stages:\n  - name: first',
    ...[MODEL, ...STAGE, paying('0')].map((line) => `    ${line}`),
    ...['model: first', ...STAGE, paying('mean_logprob')],
  ].join('\n'),
  'sft.yaml': ['type: sft', MODEL, 'dataset: rows.jsonl', 'train: {steps: 2}'].join('\n'),
});
const engine = { store: scratch(), threads: 1 };
const run = (name, set = [], more = {}) => train({ ...engine, recipe: join(folder, 'flat.yaml'), name, set, ...more });
const formula = (text) => `rewards=[{type: formula, formula: "${text}"}]`;
const failure = (message) => ({ name: 'RunError', message });

test('a run with no gradient fails with its cause, again on a resume, and can be compared', async () => {
  const cause = failure(/learned nothing in its 5 steps: no completion's reward differed.*Raise rollout.max_tokens/);
  assert.equal((await run('trial')).status, 'finished');
  await assert.rejects(run('flat', ['train.steps=5']), cause);
  await assert.rejects(resume({ ...engine, run: 'flat' }), cause);
  assert.equal((await show({ ...engine, run: 'flat' })).status, 'failed');
  assert.equal((await run('still', ['train.lr=0', 'train.steps=5'])).status, 'finished');
  const { warnings } = await compare({ ...engine, subjects: ['still', 'flat'] });
  assert.match(warnings.join('\n'), /flat has not finished \(failed\)/);
  assert.equal((await run('control', ['train.steps=5'], { group: 'flat-control-format' })).status, 'finished');
});

test('so does one whose updates were all refused or filtered out, in any kind of stage', async () => {
  await assert.rejects(run('huge', ['algorithm=rloo', formula('1e60 * mean_logprob')]), failure(/nothing.*not finite/));
  const filtered = [formula('mean_logprob'), 'filters=[{type: varied}]'];
  await assert.rejects(run('filtered', filtered), failure(/the filters left no rollout/));
  const sft = { recipe: join(folder, 'sft.yaml') };
  await assert.rejects(
    run('sft', ['losses=[{type: cross-entropy, weight: 1e300}]'], sft),
    failure(/nothing.*not finite/),
  );
});

test('a step from before a resume counts, whether it learned or was refused', async () => {
  await run('early', [formula('if(step == 1, mean_logprob, 0)'), 'train.steps=1']);
  assert.equal((await resume({ ...engine, run: 'early', steps: 6 })).status, 'finished');
  await run('late', ['algorithm=rloo', formula('if(step == 1, 1, 1e60) * mean_logprob'), 'train.steps=3']);
  await assert.rejects(resume({ ...engine, run: 'late', steps: 4 }), failure(/for 3 steps in a row/));
});

test('an earlier stage that learned nothing does not enter the cache', async (t) => {
  const before = process.env.RLR_CACHE;
  t.after(() => (before === undefined ? delete process.env.RLR_CACHE : (process.env.RLR_CACHE = before)));
  const stages = join((process.env.RLR_CACHE = scratch()), 'stages');
  await assert.rejects(
    run('staged', ['stages.first.train.steps=5'], { recipe: join(folder, 'staged.yaml') }),
    failure(/stage first learned nothing/),
  );
  assert.deepEqual(existsSync(stages) ? readdirSync(stages).filter((name) => !name.endsWith('.lock')) : [], []);
});

test('a checker that needs an environment is refused without one', async () => {
  const request = { ...engine, recipe: join(folder, 'flat.yaml'), set: ['dataset.checker=environment'] };
  const refusal = (message) => ({ name: 'UserError', message });
  await assert.rejects(train(request), refusal(/there is no environment/));
  await assert.rejects(dryRun(request), refusal(/there is no environment/));
  await assert.rejects(
    dryRun({ ...request, set: [...request.set, 'tools=[calculator]'] }),
    refusal(/"answer" never says/),
  );
  await assert.rejects(
    evaluate({ ...engine, subject: 'still', bench: ['lab-facts'] }),
    refusal(/there is no environment/),
  );
});
