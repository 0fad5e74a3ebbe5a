import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { openSafetensors } from '../../dist/checkpoint/safetensors.js';
import { learningRate } from '../../dist/train/schedule.js';
import { residentWorkspace, TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';

const part = (seam, body) => `export default { seam: '${seam}', create: () => (${body}) };`;
const space = residentWorkspace({
  ...TINY,
  'nan.mjs': part(
    'loss',
    `{ scope: 'token', prepare: (_, { step }) => ({ touches: () => true, objective: () => (step >= 3 ? NaN : 0) }) }`,
  ),
  'constant.mjs': part('reward', '{ score: (completions) => completions.map(() => 0.35) }'),
  'patchy.mjs': part('reward', '{ score: (completions) => completions.map(({ sample }) => [NaN, 1, 0, 0][sample]) }'),
  // The square of a whole sequence's log-probability: no token's gradient is known until all its tokens are.
  'square.mjs': part(
    'loss',
    `{ scope: 'sequence', prepare(examples, { current }) {
      const totals = current.map(({ logProbs }) => logProbs.reduce((a, b) => a + b));
      return { touches: () => true, objective: ({ sequence }, { logProbs }, gradients) =>
        sequence.reduce((loss, own, at) => ((gradients.logProbs[at] += 2 * totals[own]), loss + totals[own] * logProbs[at]), 0) };
    } }`,
  ),
  'tool.mjs': part(
    'rollout',
    `{ async rollOut(prompts) {
      return prompts.flatMap(({ problem, context, group }) => [0, 1, 2].slice(group % 2).map((sample) => ({
        problem, context, group, sample, parent: sample === 2 ? 1 : undefined, sampledAt: 0, finish: 'stop',
        text: 'A:' + (sample === 1 ? problem.answer : 9), tokens: [65, 58, 48 + sample],
        written: Uint8Array.of(1, 0, 1), logProbs: [-1, -50, -1], entropies: [0, 0, 0],
      })));
    } }`,
  ),
});

const sets = (overrides) => overrides.flatMap((override) => ['--set', override]);
const train = (...overrides) => space.json('train', 'tiny.yaml', ...sets(overrides));
const curve = ({ steps }, name) => steps.map(({ metrics }) => metrics[name]);

function query(sql, run) {
  const database = new Database(join(space.store, 'rlr.db'), { readonly: true });
  const rows = database.prepare(sql.replace('<run>', 'run_id = (SELECT id FROM runs WHERE name = ?)')).all(run);
  database.close();
  return rows;
}

const plain = await train();

test('a run records every step and rollout, and is evaluated before the first step and after the last', async () => {
  assert.deepEqual([plain.run, plain.status, plain.evals.map(({ step }) => step)], ['tiny-1', 'finished', [0, 6]]);
  for (const name of ['reward', 'accuracy', 'length', 'entropy', 'loss', 'grad_norm'])
    assert.ok(curve(plain, name).every(Number.isFinite), name);
  const stored = query(
    'SELECT avg(reward) AS reward, sum(length(tokens)) / 4 AS tokens FROM rollouts WHERE <run> GROUP BY step',
    'tiny-1',
  );
  assert.deepEqual(
    stored,
    plain.steps.map(({ metrics: { reward, tokens } }) => ({ reward, tokens })),
  );
  assert.ok(existsSync(join(plain.checkpoint, 'tokenizer.json')));
  assert.deepEqual((await space.json('show', 'tiny-1')).steps, plain.steps);
});

test('the same recipe gives the same weights on any number of threads, and another seed gives others', async () => {
  assert.equal((await space.json('train', 'tiny.yaml', '--threads', '3')).weights_sha256, plain.weights_sha256);
  assert.notEqual((await train('seed=2')).weights_sha256, plain.weights_sha256);
});

test('runs that differ only in the last stage share the earlier one, and a change to it trains it again', async () => {
  const stages = () => readdirSync(join(space.folder, 'cache/stages')).filter((name) => !name.includes('.')).length;
  const before = stages();
  assert.match(
    (await space.run('train', 'tiny.yaml', ...sets(['train.lr=0.002', 'stages.base.train.checkpoint_every=7']))).stderr,
    /stage base is cached/,
  );
  await train('stages.base.seed=2');
  assert.equal(stages(), before + 1);
});

test('the micro-batch size changes losses and gradient norms only by rounding, for token and sequence losses', async () => {
  for (const loss of ['algorithm.kl=0.1', 'losses=[./square.mjs]']) {
    const [whole, split] = await Promise.all(
      [1000, 7].map((size) => train(loss, 'train.precision=float32', 'train.steps=3', `train.micro_batch=${size}`)),
    );
    assert.ok(curve(split, 'trained_tokens')[0] > curve(whole, 'trained_tokens')[0]);
    assert.ok(curve(whole, 'grad_norm').every((norm) => norm > 0));
    for (const name of ['loss', 'grad_norm'])
      assertClose(curve(split, name), curve(whole, name), 1e-4 * Math.max(...curve(whole, 'grad_norm')), name);
  }
});

test('KL starts at zero, and the clip acts only when a batch is used for several updates', async () => {
  const [once, often] = await Promise.all([
    train('algorithm.kl=0.1', 'rollout.temperature=0.7', 'rollout.top_p=0.9'),
    train('algorithm.epochs=4'),
  ]);
  assert.equal(curve(once, 'kl')[0], 0);
  assert.ok(curve(once, 'kl').at(-1) > 0);
  assert.deepEqual([...curve(once, 'clipped'), ...curve(once, 'logprob_gap')], Array(12).fill(0));
  assert.ok(curve(often, 'clipped').some((share) => share > 0));
});

test('groups of equal rewards are never run backward, and a run of nothing else fails', async () => {
  const { code, stderr } = await space.run('train', 'tiny.yaml', ...sets(['rewards=[./constant.mjs]']));
  const summary = await space.json('show');
  assert.deepEqual([code, summary.status], [1, 'failed']);
  assert.deepEqual(
    [curve(summary, 'trained_tokens'), curve(summary, 'signal_free')],
    [Array(6).fill(0), Array(6).fill(1)],
  );
  assert.equal(summary.evals[1].accuracy, summary.evals[0].accuracy);
  assert.match(stderr, /nothing is being learned[^]*learned nothing in its 6 steps.*the mean was 0\.35/);
});

test('a missing reward leaves the baseline, gets no advantage and is counted; accuracy ignores the rewards', async () => {
  const summary = await train('rewards=[./patchy.mjs]', 'train.steps=1');
  const group = query(
    'SELECT reward, advantage FROM rollouts WHERE <run> AND group_index = 0 ORDER BY sample',
    summary.run,
  );
  assert.deepEqual(group[0], { reward: null, advantage: null });
  assertClose(
    group.slice(1).map(({ advantage }) => advantage),
    [2, -1, -1].map((value) => value / Math.sqrt(3)),
    1e-5,
  );
  assert.deepEqual(
    [curve(summary, 'missing/patchy'), curve(summary, 'accuracy')],
    [[0.25], curve(plain, 'accuracy').slice(0, 1)],
  );
});

test('rewards mix by weight, each where its condition holds', async () => {
  const { run } = await train(
    'rewards=[math, {type: random, weight: 0.25, when: outcome > 0}, {type: format, weight: -0.5}]',
  );
  const rows = query('SELECT reward, rewards FROM rollouts WHERE <run>', run).map(({ reward, rewards }) => ({
    reward,
    ...JSON.parse(rewards),
  }));
  assert.ok(rows.some(({ math, random }) => math === 0 && random === 1));
  for (const { reward, math, random, format } of rows)
    assert.equal(reward, math + (math > 0 ? 0.25 * random : 0) - 0.5 * format);
});

test('the loop carries unequal groups, branches and tokens that the policy did not write', async () => {
  const summary = await train('rollout.type=./tool.mjs', 'train.steps=1');
  const rows = query(
    'SELECT group_index, parent, hex(written) AS written FROM rollouts WHERE <run> AND sample = 2',
    summary.run,
  );
  assert.deepEqual(
    rows,
    [0, 1, 2, 3].map((group) => ({ group_index: group, parent: 1, written: '010001' })),
  );
  // Of 30 in all, 10 were given.
  assert.equal(curve(summary, 'tokens')[0], 20);
  // The masked token's ratio is about exp(50), which would swamp the loss.
  assert.ok(Math.abs(curve(summary, 'loss')[0]) < 3 && curve(summary, 'grad_norm')[0] > 0);
});

test('a non-finite loss is never applied or saved, and stops a run that keeps meeting it', async () => {
  const overrides = [
    'losses=[{name: policy, type: clipped}, ./nan.mjs]',
    'train.checkpoint_every=1',
    'train.keep_checkpoints=9',
  ];
  const { code, stderr } = await space.run('train', 'tiny.yaml', '--name', 'nan', ...sets(overrides));
  assert.equal(code, 1);
  assert.match(stderr, /error: The loss or its gradient was not finite for 3 steps in a row/);
  const weightsAt = (step) => {
    const values = new Float32Array(32);
    openSafetensors([join(space.store, `nan/step-00000${step}/model.safetensors`)])(
      { name: 'model.norm.weight', shape: [32] },
      values,
    );
    return values;
  };
  assert.notDeepEqual(weightsAt(2), weightsAt(1));
  assert.deepEqual(weightsAt(4), weightsAt(2));
  assert.equal((await space.json('show', 'nan')).status, 'failed');
});

test('weights that a huge rate overflows are not saved', async () => {
  const { code, stderr } = await space.run(
    'train',
    'tiny.yaml',
    '--name',
    'huge',
    ...sets(['train.lr=1e39', 'train.steps=1']),
  );
  assert.deepEqual([code, readdirSync(join(space.store, 'huge'))], [1, ['lock']]);
  assert.match(stderr, /overflowed/);
});

test('a run that cannot fit its memory budget is refused at the start, with what to change', async () => {
  const { code, stderr } = await space.run('train', 'tiny.yaml', '--name', 'big', ...sets(['train.memory=10MB']));
  assert.deepEqual([code, existsSync(join(space.store, 'big'))], [2, false]);
  assert.match(stderr, /--set train.memory=10MB: this needs at least \d+ MB .* Raise train.memory/);
});

test('a name that is taken, or that could leave the store, is refused', async () => {
  for (const name of ['tiny-1', '../outside', 'rlr.db'])
    assert.equal((await space.run('train', 'tiny.yaml', '--name', name)).code, 2);
});

test('the rate warms up, then holds or falls', () => {
  const rates = (schedule) =>
    [1, 2, 3, 4, 5, 6].map((step) => learningRate({ lr: 1, min_lr: 0.2, warmup: 2, steps: 6, schedule }, step));
  assert.deepEqual(rates('constant'), [0.5, 1, 1, 1, 1, 1]);
  assertClose(rates('linear'), [0.5, 1, 1, 0.8, 0.6, 0.4], 1e-12);
  assertClose(rates('cosine'), [0.5, 1, 1, 0.882843, 0.6, 0.317157], 1e-6);
});
