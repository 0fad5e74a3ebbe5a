// A run of about a second with all that a crash can hit: a download, an earlier stage, a part with state, a reference
// model, a falling rate, checkpoints and evaluations.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { withStore } from '../../dist/store/store.js';
import { workspace } from './cli.js';
import { frozen } from './frozen.js';
import { serve } from './server.js';

const ROWS = Array.from({ length: 24 }, (_, index) => {
  const [a, b] = [Math.floor(index / 4), index % 4];
  return JSON.stringify({ prompt: `${a}+${b}?`, answer: `${(a + b) % 3}`, completion: `A:${(a + b) % 3}` });
});

export const FILES = frozen({
  'sums.jsonl': `${ROWS.join('\n')}\n`,
  'counter.mjs': `import { existsSync } from 'node:fs';
export default { seam: 'reward', create: () => ({
  state: { calls: 0 },
  score(completions, { step }) {
    if (existsSync('fail-' + step)) throw new Error('the reward failed');
    return completions.map(() => (this.state.calls++ % 7) / 10);
  },
}) };`,
  'run.yaml': `stages:
  - name: base
    type: sft
    model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 32, init_std: 0.1}}
    train: {steps: 30, batch: 4, lr: 0.03, checkpoint_every: 12}
model: base
dataset: {source: sums.jsonl, validation: 8}
algorithm: {type: grpo, kl: 0.05, minibatches: 2}
rewards: [./counter.mjs]
rollout: {prompts: 2, group: 4, max_tokens: 6}
train: {steps: 12, lr: 0.01, checkpoint_every: 4, schedule: cosine, micro_batch: 20}
eval: {every: 3, samples: 4, temperature: 1, max_tokens: 6}
`,
});

export const TRAIN = frozen(['train', 'run.yaml', '--name', 'run', '--threads', '1']);
export const RESUME = frozen(['resume', 'run', '--threads', '1']);
export const FROM_HUB = frozen(['--set', 'dataset.source=hf://datasets/lab/sums/sums.jsonl']);

/** A hub on loopback with the same rows, padded so that their download comes in pieces and is worth resuming. */
export async function serveHub(t) {
  const body = Buffer.from(ROWS.map((row) => `${row.padEnd(100_000)}\n`).join(''));
  const sha256 = createHash('sha256').update(body).digest('hex');
  const url = await serve(t, ({ method, headers }, response) => {
    const start = Number(/\d+/.exec(headers.range ?? '0')[0]);
    const about = { 'x-repo-commit': 'a'.repeat(40), 'x-linked-etag': sha256, 'content-length': body.length - start };
    response.writeHead(start > 0 ? 206 : 200, about).end(method === 'HEAD' ? undefined : body.subarray(start));
  });
  return { HF_ENDPOINT: url, HF_HUB_OFFLINE: '0', no_proxy: '127.0.0.1' };
}

/** A workspace whose `strike('<kind> <number> <signal>', ...args)` starts rlr under strike.js. */
export function crashSpace(env) {
  const space = workspace(FILES, env);
  function strike(blow, ...args) {
    const preload = `--import=${new URL('strike.js', import.meta.url)}`;
    Object.assign(space.environment, { STRIKE: blow, NODE_OPTIONS: preload });
    const child = space.start(...args);
    delete space.environment.NODE_OPTIONS;
    return child;
  }
  return { ...space, strike };
}

export const checkpointsIn = ({ store }, run = 'run') =>
  readdirSync(join(store, run)).filter((name) => name.startsWith('step-'));

/** All that a run left but its timings: the weights' hash, and every row of every stage. */
export function recordOf({ store }, name = 'run') {
  return withStore({ store }, 'read', (opened) => {
    const rows = (columns, tables, order) =>
      opened.sql(`SELECT ${columns} FROM runs JOIN ${tables} WHERE name = ? ORDER BY ${order}`).all(name);
    const evaluated = 'run_evaluations ON runs.id = run_id JOIN eval_samples USING (evaluation_id)';
    const sampled = 'rollouts ON id = run_id JOIN prompts USING (run_id, stage, step, group_index)';
    return {
      ...opened.sql('SELECT status, weights_sha256 FROM runs WHERE name = ?').get(name),
      integrity: opened.sql('PRAGMA integrity_check').pluck().get(),
      steps: rows('stage, step, metrics', 'steps ON id = run_id', '1, 2'),
      rollouts: rows('step, group_index, sample, prompts.tokens, text, reward, advantage', sampled, '1, 2, 3'),
      evaluated: rows('step, problem, sample, correct, text', evaluated, '1, 2, 3'),
    };
  });
}

/** What a kill left unfinished, as seen from outside. */
export async function debrisOf({ folder, store }) {
  const under = (path) => (existsSync(path) ? readdirSync(path, { recursive: true }) : []);
  const [files, downloads] = [under(store), under(join(folder, 'hf'))];
  const open = 'SELECT count(*) FROM evaluations WHERE summary IS NULL';
  const found = {
    download: downloads.some((name) => name.endsWith('.incomplete')),
    stage: files.length > 0 && !under(join(folder, 'cache/stages')).some((name) => /^\w+$/.test(name)),
    checkpoint: files.some((name) => name.endsWith('.incomplete')),
    evaluation: await withStore({ store }, 'read', (opened) => opened.sql(open).pluck().get() > 0),
  };
  return Object.keys(found).filter((kind) => found[kind]);
}
