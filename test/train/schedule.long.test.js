import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { warmupSteps } from '../../dist/recipe/schema.js';
import { learningRate } from '../../dist/train/schedule.js';
import { needsPeers, peerPython, root } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';

test("the rates are transformers', but the warm-up leaves out its first step of rate 0", needsPeers(), () => {
  const cases = ['constant', 'linear', 'cosine'].flatMap((schedule) =>
    [0, 0.07, 0.1, 0.5, 1, 4].flatMap((warmup) =>
      [13, 100].map((steps) => ({ schedule, warmup, steps, lr: 2, min_lr: schedule === 'cosine' ? 0.5 : 0 })),
    ),
  );
  const script = join(root, 'test/peers/schedules_peer.py');
  const theirs = JSON.parse(execFileSync(peerPython, [script, JSON.stringify(cases)], { encoding: 'utf8' }));
  for (const [at, train] of cases.entries()) {
    const { warmup, rates } = theirs[at];
    assert.equal(warmupSteps(train), warmup);
    const ours = rates.map((_, index) => learningRate(train, index + 1));
    assertClose(ours, [...rates.slice(1, warmup + 1), ...rates.slice(warmup)], 1e-12);
  }
});
