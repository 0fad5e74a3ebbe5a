// Runs whose optimizer state the ranks divide, on any device.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { TINY } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

// A batch of one row goes to one rank, and the others add zeros to its gradient. So any difference is the optimizer's.
// The tables and all projections but one are large enough to be divided, and no size is a multiple of a block.
export const DIVIDED = {
  'sums.jsonl': TINY['sums.jsonl'],
  'one-row.yaml': `type: sft
model: {shape: {layers: 1, width: 60, heads: 2, mlp: 100, context: 64, tied: false}}
dataset: sums.jsonl
optimizer: {bits: 8, weight_decay: 0.1, clip: 0.5}
train: {steps: 4, batch: 1, lr: 0.01, schedule: constant, warmup: 0}
`,
};

export function assertSameBits(actual, expected) {
  const norms = ({ steps }) => steps.map(({ metrics }) => metrics.grad_norm);
  assert.deepEqual(norms(actual), norms(expected));
  const files = readdirSync(expected.checkpoint).filter((name) => name.endsWith('.safetensors'));
  assert.deepEqual(files, ['model.safetensors', 'optimizer.safetensors']);
  for (const name of files)
    assert.ok(readFileSync(join(actual.checkpoint, name)).equals(readFileSync(join(expected.checkpoint, name))), name);
}

export async function assertSameExercise({ environment }, launcher, device) {
  const exercise = async ([command, ...words]) => {
    const args = [...words, process.execPath, join(import.meta.dirname, 'exercise.js'), device];
    return JSON.parse(
      (await promisify(execFile)(command, args, { env: { ...environment, TMPDIR: scratch() } })).stdout,
    );
  };
  const alone = await exercise(['env']);
  assert.deepEqual(await exercise(launcher), alone);
  assert.deepEqual(alone.undone, alone.update);
  assert.equal(new Set(Object.values(alone).map(([, logProb]) => logProb)).size, 4);
}
