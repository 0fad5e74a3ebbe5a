// A project of one's own, used in process from its folder, on a model of one layer.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { train } from '../../dist/index.js';
import { scratch } from '../support/scratch.js';

const rows = (from, count) =>
  Array.from({ length: count }, (_, at) => `{"prompt": "${from + at}?", "answer": "1", "completion": "1"}\n`).join('');

const FILES = {
  'data.jsonl': rows(0, 12),
  'bench.jsonl': rows(50, 2),
  'reward.mjs': `export default {
  seam: 'reward', type: 'own', summary: 'Pays later replies more.', options: { type: 'object', properties: { judge: { type: 'string' }, api_key: { type: 'string' } } },
  create: ({ judge }) => ({ models: judge ? [judge] : [], score: (completions) => completions.map((_, at) => at) }),
};`,
  'base.yaml': `type: sft
model: {shape: {layers: 1, width: 16, heads: 1, mlp: 16, context: 64}}
dataset: {source: data.jsonl, validation: 2}
train: {steps: 2, batch: 2, lr: 0.01, schedule: constant, checkpoint_every: 1, keep_checkpoints: 1}
eval: {max_tokens: 2, every: 1, keep_best: false}
`,
  'adapter.yaml': `model: ./runs/a/step-000002
lora: {rank: 2}
dataset: {source: data.jsonl, validation: 2}
rewards: [{type: ./reward.mjs}]
rollout: {prompts: 1, group: 4, max_tokens: 2}
train: {steps: 1, lr: 0.01}
eval: {bench: [validation, bench.jsonl], max_tokens: 2}
`,
};

export const QUIET = { threads: 1, reporter: { info() {}, warn() {}, start: () => ({ update() {}, finish() {} }) } };

/** Calls `act` after `step` of training. */
export const atStep = (step, act) => ({
  ...QUIET,
  reporter: {
    ...QUIET.reporter,
    start: (label, total, unit) => ({ update: (done) => unit === 'steps' && done === step && act(), finish() {} }),
  },
});

export function interruptAt(step) {
  const stopper = new AbortController();
  return { ...atStep(step, () => stopper.abort()), signal: stopper.signal };
}

/** Enters a new project, `<top>/p`, with the finished run `a` of two steps. Returns `<top>`. */
export async function project(context, options = {}) {
  const top = scratch(Object.fromEntries(Object.entries(FILES).map(([name, text]) => [`p/${name}`, text])));
  const [home, store] = [process.cwd(), process.env.RLR_STORE ?? ''];
  context.after(() => (process.chdir(home), (process.env.RLR_STORE = store)));
  process.env.RLR_STORE = '';
  process.chdir(join(top, 'p'));
  await train({ ...QUIET, recipe: 'base.yaml', name: 'a', ...options });
  return join(process.cwd(), '..');
}

export const trainAdapter = (options) => train({ ...QUIET, recipe: 'adapter.yaml', name: 'b', ...options });

export const stepsIn = (folder) =>
  (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => /^step-0*(\d+.*)$/.exec(name)?.[1] ?? []);
