import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { blueprintOf, parseConfig } from '../../dist/families/catalog.js';
import { resume, train } from '../../dist/index.js';
import { loraBlueprintOf, resolveLora } from '../../dist/nn/lora.js';
import { countActiveWeights, countWeights } from '../../dist/nn/parameters.js';
import { withSteps } from '../../dist/parts/shared/external/steps.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { randomFolder } from '../support/families.js';
import { scratch } from '../support/scratch.js';
import { assertTracesAreFollowed, EXPERTS_CONFIG, load, logProbsOf, replayProject } from './experts-support.js';
import { sampleTraced, takeLargeStep, unrouted } from './experts-support.js';

const model = randomFolder(EXPERTS_CONFIG);
const read = (changes) => parseConfig({ ...EXPERTS_CONFIG, ...changes }, '', 'config.json');

test('Qwen3-30B-A3B has 30.5 billion weights, of which a token meets 3.3', () => {
  const sizes = {
    vocab_size: 151936,
    hidden_size: 2048,
    num_hidden_layers: 48,
    num_attention_heads: 32,
    head_dim: 128,
  };
  const experts = { num_experts: 128, num_experts_per_tok: 8, moe_intermediate_size: 768, num_key_value_heads: 4 };
  const { parameters } = blueprintOf(read({ ...sizes, ...experts }));
  assert.deepEqual([countWeights(parameters), countActiveWeights(parameters)], [30_532_122_624, 3_353_032_704]);
});

test('a config that cannot be run is refused by its key', () => {
  for (const changes of [
    { num_experts: 257 },
    { num_experts_per_tok: 6 },
    { decoder_sparse_step: 0 },
    { mlp_only_layers: '0' },
    { layer_types: ['full_attention', 'sliding_attention'] },
  ])
    assert.throws(() => read(changes), new RegExp(`${Object.keys(changes)[0]}|at most 256 experts`));
});

test('LoRA adapts experts only when asked, and then only as PEFT can', () => {
  const blueprint = blueprintOf(read({ mlp_only_layers: [0] }));
  const adapted = (targets) => loraBlueprintOf(blueprint, resolveLora({ targets }, blueprint)).modules;
  const ofExperts = (modules) => modules.filter((name) => name.includes('.experts.')).length;
  assert.deepEqual([adapted().length, ofExperts(adapted())], [4 + 3 + 4, 0]);
  assert.deepEqual([['all-linear'], ['down_proj']].map(adapted).map(ofExperts), [15, 5]);
  assert.throws(() => adapted(['up_proj']), /but not model.layers.1.mlp.experts.0.gate_proj.*together with up_proj/);
  assert.throws(() => adapted(['experts.0.down_proj']), /all the experts of model.layers.1.mlp alike/);
  assert.throws(() => adapted(['gate']), /no projection "gate"/);
});

test('after a step, a sequence still takes the routes that it was sampled with', () =>
  assertTracesAreFollowed(model, new CpuDevice('mixed')));

test('a trace holds as far as its sequence is unchanged, and a group still shares its prompt', async () => {
  const policy = await load(model, new CpuDevice('float32'), {}, { recompute: true });
  const group = (await sampleTraced(policy)).slice(0, 2);
  const { tokens } = await takeLargeStep(policy, group);
  assert.equal(tokens, (await takeLargeStep(policy, unrouted(group))).tokens);

  const whole = group[1];
  const edited = { ...whole, tokens: whole.tokens.with(9, (whole.tokens[9] + 1) % 256) };
  const moved = { ...whole, context: [0, ...whole.context] };
  const [ofWhole, ofEdited, ...ofMoved] = await logProbsOf(policy, [whole, edited, moved, ...unrouted([moved])]);
  assert.deepEqual(ofEdited.slice(0, 9), ofWhole.slice(0, 9));
  assert.deepEqual(ofMoved[0], ofMoved[1]);
});

test("a reward's process or server is not sent the trace", async () => {
  const rollout = { problem: { id: 'a', prompt: 'b', columns: {} }, text: 'c', trace: { ids: '', choices: '' } };
  const [sent] = await withSteps({}, async (completions) => completions)([rollout], { task: {} });
  assert.deepEqual(Object.keys(JSON.parse(JSON.stringify(sent))), ['problem', 'text']);
});

const folder = scratch(replayProject(model));
process.env.RLR_CACHE = join(folder, 'cache');
const common = { store: join(folder, 'runs'), threads: 1 };
const recipe = join(folder, 'run.yaml');
const column = ({ steps }, name) => steps.map(({ metrics }) => metrics[name]);

function assertFollowed(run) {
  for (const name of ['logprob_gap', 'off_sampled']) assert.deepEqual(new Set(column(run, name)), new Set([0]));
  assert.ok(column(run, 'off_own').every((gap) => gap > 0.01));
}

test('training follows the sampled routes in later epochs and in replays, also after a resume', async () => {
  const whole = await train({ ...common, recipe });
  assertFollowed(whole);
  assert.ok(column(whole, 'replay/rollouts').at(-1) > 0);

  const stop = new AbortController();
  const start = (label) => ({ update: (done) => label === 'rl' && done === 2 && stop.abort(), finish() {} });
  const cut = await train({ ...common, recipe, reporter: { ...silentReporter, start }, signal: stop.signal });
  const [traces, state] = ['traces.bin', 'rlr-state.json'].map((name) => join(cut.checkpoint, name));
  assert.doesNotMatch(readFileSync(state, 'utf8'), /choices/);
  const bytes = readFileSync(traces);
  writeFileSync(traces, bytes.subarray(0, 20));
  await assert.rejects(resume({ ...common, run: cut.run }), /traces.bin: this file is damaged/);
  writeFileSync(traces, bytes);
  assert.equal((await resume({ ...common, run: cut.run })).weights_sha256, whole.weights_sha256);
});

test('so does an episode, under LoRA on experts at 4 bits', async () => {
  const set = [
    `environment={type: module, source: ${join(folder, 'echo.mjs')}, max_turns: 2, turn_tokens: 3, frame: '[{text}]'}`,
    'rollout.max_tokens=60',
  ];
  const lora = ['lora={targets: [all-linear], rank: 2, quantize: nf4}', 'train.steps=1', 'train.lr=0.1'];
  assertFollowed(await train({ ...common, recipe, set: [...set, ...lora] }));
});
