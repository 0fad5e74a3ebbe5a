import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { resume, train } from '../../../dist/index.js';
import { scratch } from '../../support/scratch.js';
import { sharedCache } from '../../support/stage-cache.js';

process.env.RLR_CACHE = sharedCache;

test('a run searches a folder, and will not resume once the folder has changed', async () => {
  const [corpus, store] = [scratch({ 'a.txt': 'B7X' }), scratch()];
  const set = [
    `tools.search.corpus=${corpus}`,
    'train.steps=1',
    'rollout.prompts=1',
    'eval.bench=[]',
    'rewards=[random]',
  ];
  const { run, steps } = await train({ recipe: 'lab-facts', set, store, threads: 1 });
  assert.ok(steps[0].metrics.tool_calls > 0);
  writeFileSync(join(corpus, 'b.txt'), 'C8Y');
  await assert.rejects(resume({ run, steps: 2, store, threads: 1 }), ({ message }) =>
    message.includes(basename(corpus)),
  );
});
