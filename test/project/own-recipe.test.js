// The methods on a recipe like a user's: a Hugging Face folder with a chat template, chat prompts and LoRA.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { dryRun, UserError } from '../../dist/index.js';
import { range } from '../../dist/util/collections.js';
import { familyFolder } from '../support/families.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { assertResumes, trainSmall } from '../methods/demo.js';

const model = familyFolder('qwen2', { max_position_embeddings: 256 });
const template = '{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[assistant]';
writeFileSync(join(model, 'tokenizer_config.json'), JSON.stringify({ eos_token: '<|end|>', chat_template: template }));

const rows = (extra) =>
  range(12).map((number) => {
    const prompt = [
      { role: 'system', content: 'Add.' },
      { role: 'user', content: `${number}+1?` },
    ];
    return `${JSON.stringify({ prompt, answer: `${number + 1}`, ...extra(number) })}\n`;
  });
const common = `model: ${model}
lora: {rank: 4}
dataset: {source: solved.jsonl, validation: 4}
train: {lr: 1.0e-2, precision: float32}
# Some gradients are 0 but for rounding, as a zero head's bias's is on pairs. A smaller epsilon would magnify that.
optimizer: {epsilon: 1.0e-3}
eval: {max_tokens: 1, limit: 1}
`;
const folder = scratch({
  'solved.jsonl': rows((number) => ({ completion: `=${number + 1}` })).join(''),
  'bare.jsonl': rows(() => ({})).join(''),
  // The model is random, so a reward for its first token's parity gives groups of both kinds.
  'even.mjs': `export default { seam: 'reward', create: () => ({ score: (all) => all.map(({ tokens }) => 1 - (tokens[0] % 2)) }) };`,
  'mine-sft.yaml': `${common}type: sft\n`,
  'mine.yaml': `${common}algorithm: {type: grpo, kl: 0.05, minibatches: 2}
rewards: [./even.mjs]
rollout: {prompts: 4, group: 4, max_tokens: 8}
`,
});
const [mine, mineSft] = ['mine.yaml', 'mine-sft.yaml'].map((name) => join(folder, name));

const SETTINGS = {
  oreal: ['modifiers.token-credit.warmup=1'],
  pacs: [],
  'capo-curriculum-advantage': [],
  'two-stage-rlvr-dynamics': [],
  eaft: [],
  amft: [
    'stages.warm.train={steps: 2, micro_batch: 512}',
    'losses.imitation.adapt={every: 1, utility: likelihood, cosine: true, meta_rate: 0.01}',
  ],
  sdpo: ['losses.policy.rate=0.5'],
  'verl-effective-rank': [],
};

for (const [method, set] of Object.entries(SETTINGS)) {
  test(`${method} trains under LoRA, alike in any micro-batches, and resumes bit for bit`, async () => {
    const [recipe, options] = [method === 'eaft' ? mineSft : mine, { with: [method], steps: 4, set }];
    const whole = await trainSmall(recipe, options);
    const split = await trainSmall(recipe, { ...options, set: [...set, 'train.micro_batch=8'] });
    assert.ok(whole.steps.slice(1).every(({ metrics }) => metrics.grad_norm > 0 && metrics.refused_updates === 0));
    whole.steps.forEach(({ metrics: { trained_tokens: tokens, ...metrics } }, index) => {
      const other = split.steps[index].metrics;
      assert.ok(tokens === 0 || other.trained_tokens > tokens);
      for (const [name, value] of Object.entries(metrics))
        assertClose(other[name], value, 1e-5 + 1e-3 * Math.abs(value), `${name} at step ${index + 1}`);
    });
    await assertResumes(recipe, options, 2);
  });
}

test("sdpo's teacher follows the policy at its rate", async () => {
  async function secondLoss(distillation) {
    const losses = `losses=[{name: policy, type: clipped}, {type: distillation, ${distillation}}]`;
    return (await trainSmall(mine, { set: ['algorithm.minibatches=1', losses] })).steps[1].metrics.loss;
  }
  const [still, halfway, level] = [
    await secondLoss('rate: 0'),
    await secondLoss('rate: 0.5'),
    await secondLoss('rate: 1'),
  ];
  assert.ok(still > halfway && halfway > level + 1e-5, `${[still, halfway, level]}`);
  assertClose(await secondLoss('teacher: reference'), still, 1e-6);
});

test('methods combine', async () => {
  const methods = ['capo-curriculum-advantage', 'verl-effective-rank', 'oreal', 'amft'];
  const { steps } = await trainSmall(mine, { with: methods, set: [...SETTINGS.oreal, ...SETTINGS.amft] });
  for (const name of ['effective-rank/rank', 'token-credit/weight', 'imitation/weight', 'grad_norm'])
    assert.ok(steps[1].metrics[name] > 0, name);
});

test('the modifiers work over other algorithms, whose losses then spare the rollouts that they zero', async () => {
  for (const [method, algorithm] of [
    ['two-stage-rlvr-dynamics', 'gspo'],
    ['capo-curriculum-advantage', 'ppo'],
  ]) {
    const options = { steps: 1, set: [`algorithm={type: ${algorithm}, minibatches: 1}`] };
    const [plain, changed] = [await trainSmall(mine, options), await trainSmall(mine, { ...options, with: [method] })];
    const [before, after] = [plain, changed].map(({ steps }) => steps[0].metrics.trained_tokens);
    assert.ok(after > 0 && after < before, `${algorithm}: ${before} tokens, then ${after}`);
  }
});

test('a method says what it lacks before any training', async () => {
  const bare = `dataset.source=${join(folder, 'bare.jsonl')}`;
  for (const [method, set, message] of [
    ['amft', [bare], /needs reference solutions.*dataset\.fields\.completion/],
    ['amft', ['rollout.max_tokens=2'], /reference solution within rollout\.max_tokens \(2\)/],
    ['amft', ['dataset.limit=1'], /more problems than one step takes.*losses\.imitation\.adapt\.meta_rate=0/],
    ['amft', ['losses.imitation.weight=2'], /weight must be at most 1/],
    ['eaft', [], /needs a stage of type sft/],
    ['pacs', ['rollout.group=1'], /rollout\.group/],
    ['sdpo', ['losses.policy.feedback=eveb'], /names no reward.*Did you mean "even"/],
    ['sdpo', ['losses.policy.teacher=referense'], /no teacher is named.*"reference"/],
    ['sdpo', ['losses.policy.solution_template="{prompt}"'], /lacks \{solution\}/],
    ['sdpo', ['losses.policy.solution=reference', bare], /needs reference solutions/],
  ]) {
    const refusal = (error) => error instanceof UserError && message.test(error.message);
    await assert.rejects(dryRun({ recipe: mine, with: [method], set, threads: 1 }), refusal, `${method} ${set}`);
  }
});
