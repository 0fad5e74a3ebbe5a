// LongRoPE's factors follow from the work that a model is loaded for, and stay with a run.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { evaluate, generate, resume, train } from '../../dist/index.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { TINY } from '../support/cli.js';
import { randomFolder } from '../support/families.js';
import { scratch } from '../support/scratch.js';
import cases from './cases/phi3.js';

const { config } = cases.phi3;
const { short_factor: short, long_factor: long } = config.rope_scaling;
const withFactors = (short_factor, long_factor) =>
  randomFolder({ ...config, rope_scaling: { type: 'longrope', short_factor, long_factor } });
// Whichever factors are chosen, `always` has the right ones.
const [both, always] = [withFactors(short, long), { short: withFactors(short, short), long: withFactors(long, long) }];

const folder = scratch({
  ...TINY,
  'chain.yaml': `stages:
  - {name: first, type: sft, model: ${both}, lora: {rank: 2}, train: {steps: 1, batch: 2}}
model: first
dataset: sums.jsonl
lora: {}
algorithm: {type: grpo, kl: 0.1}
rewards: [{type: math}]
rollout: {prompts: 1, group: 2}
train: {steps: 2}
eval: {bench: [held.jsonl], limit: 1, max_tokens: 70}
`,
});
process.env.RLR_CACHE = join(folder, 'cache');
const warnings = [];
const reporter = { ...silentReporter, warn: (text) => text.includes('LongRoPE') && warnings.push(text) };
const common = { store: join(folder, 'runs'), threads: 1, reporter };

const firstLogProb = async (model, maxTokens) =>
  (await generate({ ...common, model, prompt: 'Add 12.', temperature: 0, maxTokens })).completions[0].logprobs[0];

test('a prompt with its limit takes the short factors up to the original context, and the long ones past it', async () => {
  assert.equal(await firstLogProb(both, 57), await firstLogProb(always.short, 57));
  assert.equal(warnings.length, 0);
  assert.equal(await firstLogProb(both, 58), await firstLogProb(always.long, 1));
  assert.match(warnings.splice(0).join(), /may pass 64 tokens/);
  assert.notEqual(await firstLogProb(always.short, 1), await firstLogProb(always.long, 1));
});

test('an adapter on the head, which has a config of its own, keeps the long factors too', async () => {
  const trainedFrom = async (model) => {
    const set = [`model=${model}`, 'stages=[]', 'rollout.max_tokens=64', 'lora.targets=[lm_head]', 'train.steps=1'];
    return firstLogProb((await train({ ...common, recipe: join(folder, 'chain.yaml'), set })).run, 1);
  };
  assert.equal(await trainedFrom(both), await trainedFrom(always.long));
});

for (const [kind, limit] of Object.entries({ short: 8, long: 64 })) {
  test(`a run keeps its ${kind} factors through a resume, an evaluation and later use`, async () => {
    const start = (name, model, more) => {
      const set = [`rollout.max_tokens=${limit}`, ...(model ? [`model=${model}`, 'stages=[]'] : [])];
      return train({ ...common, recipe: join(folder, 'chain.yaml'), name: `${kind}-${name}`, set, ...more });
    };
    const entropies = ({ steps }) => steps.map(({ metrics }) => [metrics.entropy, metrics.kl]);
    const [run, expected] = [await start('own', both), await start('expected', always[kind])];
    assert.deepEqual(entropies(run), entropies(expected));
    assert.equal(await firstLogProb(run.run, 1), await firstLogProb(expected.run, 1));
    // The bench's limit passes the original context, which cuts a completion only under the short factors.
    const { length: tokens } = (await evaluate({ ...common, subject: run.run })).results[0];
    assert.deepEqual([tokens, tokens < 64], [run.evals.at(-1).length, kind === 'short']);

    const stop = new AbortController();
    const watch = (label) => ({ update: (done) => label === 'rl' && done === 1 && stop.abort(), finish() {} });
    const cut = await start('cut', undefined, { reporter: { ...reporter, start: watch }, signal: stop.signal });
    assert.equal(cut.status, 'interrupted');
    const resumed = await resume({ ...common, run: cut.run });
    assert.deepEqual(entropies(resumed), entropies(await start('whole')));
    assert.equal(entropies(resumed)[0][1], 0);
    assert.deepEqual(warnings, []);
  });
}
