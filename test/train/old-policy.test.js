// The real loop, with a sampler whose log-probabilities are not the trainer's.
// test/parts/algorithm-peers.test.js checks the losses alone.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { mock, test } from 'node:test';
import { loadRecipe, train } from '../../dist/index.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { sharedCache } from '../support/stage-cache.js';

process.env.RLR_CACHE = sharedCache;
// A linked TensorFlow may need the process to start again, which a batch of tests cannot do.
process.env.RLR_TENSORFLOW = scratch();
const recipe = join(scratch(TINY), 'tiny.yaml');
const store = scratch();

/** With `error`, the sampler owns up to being inexact, and adds error(token) to each log-probability that it reports. */
async function run(set, { error, steps = 1, device } = {}) {
  let passes = 0;
  const load = LocalModel.load.bind(LocalModel);
  const loading = mock.method(LocalModel, 'load', async (...given) => {
    const model = await load(...given);
    const [generate, score] = [model.generate.bind(model), model.score.bind(model)];
    model.score = (...request) => (passes++, score(...request));
    if (!error) return model;
    const misreport = (reply) => ({ ...reply, logProbs: reply.logProbs.map((value, at) => value + error(at)) });
    model.generate = async (...request) => (await generate(...request)).map(misreport);
    return Object.assign(model, { batchInvariant: false });
  });
  try {
    const all = ['eval.bench=[]', `train.steps=${steps}`, ...set];
    const result = await train({ recipe, set: all, store, threads: 1, device });
    return { weights: result.weights_sha256, metrics: result.steps.at(-1).metrics, passes };
  } finally {
    loading.mock.restore();
  }
}

const wobble = (at) => 0.5 * Math.cos(at);

test('ratios are to the old policy, which takes a pass only where the sampler is inexact and the weights move', async () => {
  const cases = [
    [['algorithm=grpo'], 0],
    [['algorithm={type: gspo, minibatches: 1}'], 0],
    [['losses=[{type: classifier}]'], 0],
    [['algorithm=rejection-sampling'], 0],
    [['algorithm={type: grpo, epochs: 2}'], 2],
    ...['gspo', 'gmpo', 'cispo', 'sapo'].map((name) => [[`algorithm=${name}`], 2]),
    [['losses=[{type: classifier}]', 'updates.minibatches=2'], 2],
    [['updates.temperature=0.7'], 2],
    // A round's first step is on policy.
    [['updates.round=2'], 1],
  ];
  for (const [set, extraPasses] of cases) {
    const exact = await run(set, { steps: 2 });
    const inexact = await run([...set, 'updates.importance_cap=false'], { steps: 2, error: wobble });
    assert.ok(exact.metrics.grad_norm > 0, `${set} learns nothing`);
    assert.equal(inexact.weights, exact.weights, String(set));
    assert.equal(inexact.passes - exact.passes, extraPasses, String(set));
  }
  assert.equal((await run(['algorithm={type: grpo, epochs: 2}'])).passes, 0);
});

test('by default each token is weighed by its importance ratio, up to 2', async () => {
  for (const algorithm of ['grpo', 'gmpo']) {
    const set = [`algorithm={type: ${algorithm}, minibatches: 1}`, 'train.precision=float32'];
    const exact = (await run(set)).metrics;
    assert.equal(exact.importance_weight, undefined);
    for (const [ratio, weight] of [
      [0.25, 0.25],
      [1.5, 1.5],
      [5, 2],
    ]) {
      const { metrics } = await run(set, { error: () => -Math.log(ratio) });
      assertClose(metrics.grad_norm / exact.grad_norm, weight, 1e-4, algorithm);
      assertClose([metrics.importance_weight, metrics.logprob_gap], [weight, Math.abs(Math.log(ratio))], 1e-6);
      assert.deepEqual([metrics.importance_capped, metrics.clipped], [Number(ratio > 2), 0]);
    }
  }
});

test("a replay's weights are gone, so its ratio is to its sampler", async () => {
  const set = ['modifiers=[{type: replay}]', 'train.lr=1e-7'];
  const [exact, inexact] = [await run(set, { steps: 2 }), await run(set, { steps: 2, error: () => -0.5 })];
  assert.ok(inexact.metrics['replay/rollouts'] > 0);
  assert.ok(exact.metrics.clipped === 0 && inexact.metrics.clipped > 0);
  assertClose(inexact.metrics.importance_weight, Math.exp(0.5), 1e-6);
});

test('the TensorFlow device is corrected by default', async () => {
  const set = ['stages.base.train.steps=1', 'rewards=[{type: random}]', 'updates.epochs=2', 'rollout.prompts=1'];
  const { metrics, passes } = await run(set, { device: 'tfjs' });
  assert.equal(passes, 1);
  assertClose(metrics.importance_weight, 1, 1e-4);
});

test('a cap below 1 is refused', () =>
  assert.rejects(loadRecipe({ recipe, set: ['updates.importance_cap=0'] }), /importance_cap/));
