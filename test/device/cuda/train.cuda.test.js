// Whole runs on --device cuda, beside the same runs on the processor.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { train } from '../../../dist/index.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { TINY, workspace } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';
import { sharedCache } from '../../support/stage-cache.js';
import { needsCuda, onGpu } from './support.js';

process.env.RLR_CACHE = sharedCache;
// A result passes through about a hundred roundings to bfloat16, but the errors in a loss or a norm mostly cancel.
const TOLERANCE = 4 * 2 ** -8;

const run = (recipe, device, ...set) => train({ recipe, device, set, threads: 1, store: scratch() });
const saved = (recipe) => join(scratch({ 'recipe.yaml': JSON.stringify(recipe) }), 'recipe.yaml');

/** The model that a built-in recipe's RL begins with, trained on the processor. */
const baseOf = async (recipe) =>
  (await run(recipe, 'cpu', 'train.steps=1', 'train.lr=1e-12', 'eval.limit=1')).checkpoint;

/**
 * Rounding tips a few draws, and other completions have another gradient. So the processor is made to draw what cuda drew:
 * it scores those completions itself.
 */
async function onBoth(t, recipe) {
  const [file, drawn, { generate }] = [saved(recipe), [], LocalModel.prototype];
  const { mock } = t.mock.method(LocalModel.prototype, 'generate', async function (requests, { dialogue, ...options }) {
    const turns = [];
    const respond = (...turn) => (turns.push(turn), dialogue.respond(...turn));
    const replies = await generate.call(this, requests, { ...options, dialogue: dialogue && { ...dialogue, respond } });
    drawn.push(structuredClone({ replies, turns }));
    return replies;
  });
  const cuda = await run(file, 'cuda');
  mock.mockImplementation(async function (requests, { dialogue, temperature, onFinish }) {
    const { replies, turns } = drawn.shift();
    for (const turn of turns) await dialogue.respond(...turn);
    const sequences = replies.map(({ tokens }, at) => ({ context: requests[at].context, tokens }));
    const scored = await this.score(sequences, { temperature: temperature || 1 });
    return replies.map((reply, at) => {
      const own = { ...reply, logProbs: [...scored[at].logProbs], entropies: [...scored[at].entropies] };
      onFinish?.(own, at);
      return own;
    });
  });
  return [cuda, await run(file, 'cpu', 'train.precision=float32')];
}

const RL = { algorithm: 'grpo', rewards: ['math'], train: { steps: 2, lr: 1e-4 } };
const SMALL = {
  ...RL,
  rewards: ['math', 'random'],
  rollout: { prompts: 4, group: 4, max_tokens: 24 },
  eval: { limit: 2 },
};
const CASES = {
  lab: ['lab', { ...RL, rollout: { prompts: 16, group: 8, max_tokens: 64 }, eval: { limit: 2 } }],
  'LoRA with a reference': ['lab', { ...SMALL, lora: { rank: 4 }, algorithm: { type: 'grpo', kl: 0.02 } }],
  ppo: ['lab', { ...SMALL, algorithm: 'ppo' }],
  'a tool episode': [
    'lab-calculator',
    {
      ...SMALL,
      rollout: { ...SMALL.rollout, max_tokens: 64 },
      tools: [{ type: 'calculator', name: 'calc' }],
      environment: { max_turns: 3, frame: '<r>{text}</r>\n', describe_tools: false },
    },
  ],
};

for (const [name, [demo, recipe]] of Object.entries(CASES)) {
  test(`${name}: two steps give the processor's loss and gradient norm, with logprob_gap 0`, needsCuda, async (t) => {
    const [cuda, cpu] = await onBoth(t, { ...recipe, model: await baseOf(demo), dataset: demo });
    assert.equal(cuda.steps.length, 2);
    cuda.steps.forEach(({ metrics }, step) => {
      const wanted = cpu.steps[step].metrics;
      t.diagnostic(
        `loss ${metrics.loss} against ${wanted.loss}; gradient norm ${metrics.grad_norm} against ${wanted.grad_norm}`,
      );
      assert.equal(metrics.logprob_gap, 0);
      assert.ok(Math.abs(metrics.loss - wanted.loss) <= TOLERANCE * Math.max(0.1, Math.abs(wanted.loss)));
      assert.ok(Math.abs(metrics.grad_norm / wanted.grad_norm - 1) <= TOLERANCE);
      assert.ok(!recipe.tools || metrics.tool_calls > 0);
    });
  });
}

const SFT = {
  type: 'sft',
  model: { shape: { layers: 1, width: 32, heads: 2, mlp: 64, context: 64, init_std: 0.1 } },
  dataset: 'sums.jsonl',
  train: { steps: 4, batch: 8, lr: 5e-3 },
  eval: { limit: 1, max_tokens: 2 },
};

test('a resume is exact, and a checkpoint moves to the processor', needsCuda, async () => {
  const { json, run: rlr } = workspace({ ...TINY, 'sft.yaml': JSON.stringify(SFT) }, { RLR_CACHE: sharedCache });
  const whole = await json('train', 'sft.yaml', '--device', 'cuda');
  await json('train', 'sft.yaml', '--device', 'cuda', '--name', 'half', '--set', 'train.steps=2');
  assert.equal((await json('resume', 'half', '--device', 'cuda', '--steps', '4')).weights_sha256, whole.weights_sha256);
  const { code, stderr } = await rlr('resume', 'half', '--device', 'cpu', '--steps', '5');
  assert.equal(code, 0);
  assert.match(stderr, /began on cuda .* goes on on cpu/);
});

test(
  'where the GPU has less memory than was planned for, the run goes on in smaller batches',
  onGpu ? { skip: 'needs the emulator' } : needsCuda,
  async () => {
    const recipe = {
      ...SFT,
      dataset: 'lab',
      model: { shape: { ...SFT.model.shape, context: 256, mlp: 512 } },
      train: { steps: 1, batch: 256, memory: '8GB' },
    };
    const trainIn = async (bytes) => {
      const space = workspace(
        { 'sft.yaml': JSON.stringify(recipe) },
        { RLR_CACHE: sharedCache, RLR_EMULATE_MEMORY: String(bytes) },
      );
      const { stdout, stderr } = await space.run('train', 'sft.yaml', '--device', 'cuda', '--json');
      return { stderr, metrics: JSON.parse(stdout).steps[0].metrics };
    };
    // Little more than the scratch and the room that is left to the driver.
    const [roomy, tight] = [await trainIn(8e9), await trainIn(2 ** 25 + 2 ** 27 + 1e6)];
    assert.doesNotMatch(roomy.stderr, /memory/);
    assert.match(tight.stderr, /memory/);
    assert.ok(Math.abs(tight.metrics.loss / roomy.metrics.loss - 1) < 1e-6);
    assert.ok(Math.abs(tight.metrics.grad_norm / roomy.metrics.grad_norm - 1) < TOLERANCE);
  },
);
