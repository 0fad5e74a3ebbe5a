// Faults that users of other RL tools have met, each under the trigger that showed it.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { describeDryRun } from '../../dist/cli/views/dry-run.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { dryRun, evaluate, exportModel, score, show, train } from '../../dist/index.js';
import { BYTE_END_ID, byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { openFolder, openModelSource } from '../../dist/checkpoint/source.js';
import { readRollouts } from '../../dist/store/rollouts.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { range } from '../../dist/util/collections.js';
import { sum } from '../../dist/util/numbers.js';
import { jsonl, listening, taskOf } from '../data/helpers.js';
import { ADAMW, LIMITS, quiet, sampleBatch, SMALL, smallModel, tensorsOf } from '../support/models.js';
import { needsPython } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';

const sums = (count) => range(count).map((at) => ({ prompt: `${at}+1?`, answer: at + 1 }));
const reward = (formula) =>
  `export default { seam: 'reward', create: () => ({ score: (all) => all.map(({ sample, tokens }) => ${formula}) }) };`;
const folder = scratch({
  'sums.jsonl': jsonl(sums(67)),
  'one.jsonl': jsonl(sums(1)),
  'long.jsonl': jsonl([...sums(9), { prompt: 'x'.repeat(3353), answer: 1 }, { prompt: 'y'.repeat(40), answer: 1 }]),
  'odd.mjs': reward('sample % 2'),
  'ends.mjs': reward(`Number(tokens.at(-1) === ${BYTE_END_ID})`),
  'nearly-equal.mjs': reward('(sample === 7 ? 1 : 0.35)'),
  'main.yaml': `model: ./model
dataset: sums.jsonl
algorithm: grpo
rewards: [./odd.mjs]
rollout: {prompts: 2, group: 8, max_tokens: 12}
train: {steps: 1, lr: 1.0e-3}
eval: {bench: []}
`,
});
const at = (name) => join(folder, name);
const engine = { store: at('runs'), threads: 1 };
process.env.RLR_CACHE = at('cache');
delete process.env.RLR_DATA;

// An untrained model whose files ask for near-greedy sampling, and pad with the id that ends a completion.
mkdirSync(at('model'));
await (await smallModel()).save(at('model'));
const amend = (name, change) =>
  writeFileSync(at(name), JSON.stringify({ ...JSON.parse(readFileSync(at(name))), ...change }));
amend('model/config.json', { pad_token_id: BYTE_END_ID });
writeFileSync(at('model/generation_config.json'), JSON.stringify({ do_sample: true, top_k: 1, temperature: 0.01 }));

async function trained(set = [], supervision = quiet) {
  const summary = await train({ ...engine, ...supervision, recipe: at('main.yaml'), set });
  const rollouts = await withStore(engine, 'read', (store) => [...readRollouts(store, requireRun(store, summary.run))]);
  return { ...summary, rollouts, metrics: summary.steps[0].metrics };
}
const load = async (path, precision = 'float32') =>
  LocalModel.load(await openFolder(path, true, quiet), new CpuDevice(precision), LIMITS);
const original = await load(at('model'));
const repeated = await trained([`dataset=${at('one.jsonl')}`, 'train.steps=2', 'train.lr=1e-12']);
const longer = ['rollout.prompts=4', 'rollout.max_tokens=100'];

test('completions cut short leave the loss and its divisor alike, and a batch of nothing else changes no weight', async () => {
  const { rollouts, metrics } = await trained([...longer, 'filters=[finished]', 'losses.policy.aggregate=token-mean']);
  const kept = rollouts.filter(({ finish }) => finish === 'stop');
  assert.ok(kept.length > 4 && kept.length < rollouts.length / 2);
  assert.ok(rollouts.every(({ finish, advantage }) => (finish === 'length') === (advantage === null)));
  // On policy every ratio is 1, so the loss is the mean of the negated advantages.
  const total = sum(kept.map(({ advantage, tokens }) => -advantage * tokens.length));
  assert.ok(Math.abs(total) > 1);
  assertClose([metrics.loss], [total / sum(kept.map(({ tokens }) => tokens.length))], 1e-5);

  const allCut = ['filters=[finished]', 'rollout.max_tokens=1', 'optimizer.weight_decay=0.1'];
  await assert.rejects(trained(allCut), /learned nothing in its 1 step: the filters left no rollout/);
  const masked = await show(engine);
  assert.deepEqual([masked.steps[0].metrics.truncated, masked.weights_sha256], [1, await original.weightsSha256()]);
});

test('seven equal rewards and one other give modest advantages under a leave-one-out baseline', async () => {
  const { rollouts } = await trained([`rewards=[${at('nearly-equal.mjs')}]`, 'advantage.baseline=leave-one-out']);
  const expected = range(8).map((sample) => (sample === 7 ? 1 : -1 / 7) * Math.sqrt(8));
  assertClose(
    rollouts.slice(0, 8).map(({ advantage }) => advantage),
    expected,
    1e-4,
  );
});

test('only the recipe sets sampling, and each sample of a prompt draws anew at each step', () => {
  assert.equal(new Set(repeated.rollouts.map(({ tokens }) => String(tokens))).size, 32);
});

test('training scores the sampled ids, also where their text would encode to others', () => {
  const { rollouts, steps } = repeated;
  assert.ok(rollouts.some(({ text, tokens }) => byteTokenizer.encode(text).length > tokens.length));
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.logprob_gap),
    [0, 0],
  );
});

test('a model that pads with its end token is trained on that token, and learns to stop', async () => {
  const { checkpoint, rollouts } = await trained([...longer, `rewards=[${at('ends.mjs')}]`]);
  const ended = rollouts.filter(({ finish }) => finish === 'stop');
  const replies = ended.map(({ problem, tokens }) => ({ context: byteTokenizer.encodePrompt(problem.prompt), tokens }));
  const endings = async (model) =>
    sum((await model.score(replies, { temperature: 1 })).map(({ logProbs }) => logProbs.at(-1))) / ended.length;
  assert.ok(ended.every(({ tokens }) => tokens.at(-1) === BYTE_END_ID));
  assert.ok((await endings(await load(checkpoint))) > (await endings(original)) + 0.1);
});

test('a rate of 1e-6 moves weights that came as bfloat16, in mixed precision', async () => {
  const { out } = await exportModel({ ...engine, subject: repeated.run, out: at('bf16'), dtype: 'bfloat16' });
  const { checkpoint } = await trained([`model=${out}`, 'train.lr=1e-6', 'train.precision=mixed']);
  const name = 'model.layers.0.mlp.down_proj.weight';
  const [before, after] = [
    (await tensorsOf(await load(out), 'value')).get(name),
    (await tensorsOf(await load(checkpoint), 'value')).get(name),
  ];
  // Adam's first step is the rate itself, where bfloat16 would round by about 5e-4.
  const moves = Array.from(after, (value, index) => Math.abs(value - before[index]) / 1e-6).sort((a, b) => a - b);
  assertClose([moves[moves.length / 2]], [1], 0.05);
});

test('a group of 8 trains the same with a micro-batch of 1', async () => {
  const [whole, split] = [
    await trained(['train.precision=float32']),
    await trained(['train.precision=float32', 'train.micro_batch=1']),
  ];
  assert.equal(split.rollouts.length, 16);
  assertClose([split.metrics.grad_norm / whole.metrics.grad_norm], [1], 1e-4);
});

test('a long prompt is dropped with a count, and a dry run shows it with the ids and the sampling', async () => {
  const set = [`dataset=${at('long.jsonl')}`, 'rollout.prompts=11', 'rollout.group=2', 'rollout.max_tokens=2'];
  const heard = listening();
  const { rollouts } = await trained(set, heard);
  assert.match(heard.warnings.join(), /Of the 11 rows .* 1 are over the limit of 127 tokens/);
  assert.equal(new Set(rollouts.map(({ problem }) => problem.id)).size, 10);
  const shown = describeDryRun(await dryRun({ ...engine, recipe: at('main.yaml'), set }), true).join('\n');
  assert.match(shown, /1 over the limit of 127 tokens; the longest prompt kept has 40/);
  assert.match(shown, /ids: 48 43 49 63\n[^]*temperature 1, top_k 0, top_p 1\n/);
});

test('a dataset that repeats each prompt 100 times says so before training', async () => {
  const heard = listening();
  await taskOf(
    range(100).flatMap(() => sums(3)),
    {},
    heard,
  );
  await taskOf(
    range(100).flatMap(() => sums(3)),
    { deduplicate: true },
    heard,
  );
  assert.equal(heard.warnings.length, 1);
  assert.match(heard.warnings[0], /The 300 training rows .* only 3 different prompts/);
});

test('a column that is null early and text later is read', async () => {
  const { train: problems } = await taskOf(
    sums(3000).map((row, index) => ({ ...row, note: index < 2999 ? null : 'late' })),
  );
  assert.deepEqual([problems.length, problems.at(-1).columns.note], [3000, 'late']);
});

test('an evaluation scores every row of 67, and records the device', async () => {
  const { results } = await evaluate({
    ...engine,
    subject: at('model'),
    bench: [at('sums.jsonl')],
    samples: 1,
    maxTokens: 2,
  });
  const database = new Database(at('runs/rlr.db'), { readonly: true });
  const stored = database.prepare('SELECT count(DISTINCT problem), device FROM eval_samples, evaluations').raw().get();
  database.close();
  assert.deepEqual([results[0].problems, ...stored], [67, 67, new CpuDevice('mixed').description]);
});

test('greedy completions to unequal prompts are the same alone and in a batch', async () => {
  const requests = sampleBatch().map(({ context }) => ({ context, maxTokens: 12, seed: 0 }));
  const replies = async (limits) =>
    (await smallModel({ precision: 'mixed', limits })).generate(requests, { temperature: 0, topK: 0, topP: 1 });
  assert.deepEqual(await replies({ replies: 1 }), await replies({ replies: 8 }));
});

test("the logits of a vocabulary of Qwen's size are never held whole", async () => {
  const [vocabulary, count] = [151_936, 640];
  const source = await openModelSource(
    { shape: { ...SMALL, layers: 1, width: 8, heads: 2, tied: true }, chat: true },
    1,
    quiet,
  );
  const wide = { ...source, config: { ...source.config, vocabulary }, openWeights: () => (_, into) => into.fill(0.1) };
  const model = await LocalModel.load(wide, new CpuDevice('float32'), LIMITS);
  const batch = range(count / 64).map((first) => ({ context: [first], tokens: range(64) }));
  const chunks = [];
  const objective = ({ sequence }, _, gradients) => (chunks.push(sequence.length), gradients.logProbs.fill(1), 0);
  await model.update(batch, objective, { temperature: 1, optimizer: ADAMW });
  assert.equal(sum(chunks), count);
  assert.ok(Math.max(...chunks) * vocabulary * 4 < 300e6 && chunks.length > 1, String(chunks));
});

test('a Python reward runs on its main thread, where Math-Verify can set an alarm', needsPython(), async () => {
  const files = scratch({
    'alarm.py':
      'import signal\ndef check(completions):\n    signal.signal(signal.SIGALRM, print)\n    return [1] * len(completions)\n',
    'rows.jsonl': jsonl([{ completion: 'a' }]),
    'alarm.yaml': 'extends: lab\nrewards: [{type: python, source: alarm.py, name: alarm}]\n',
  });
  const { rows } = await score({ subject: join(files, 'rows.jsonl'), recipe: join(files, 'alarm.yaml') });
  assert.equal(rows[0].rewards.alarm, 1);
});
