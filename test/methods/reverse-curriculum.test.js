import assert from 'node:assert/strict';
import { test } from 'node:test';
import { beginningsOf, spaced } from '../../dist/parts/rollout/from-reference.js';
import { StepSplitter } from '../../dist/parts/shared/steps/split.js';
import { sum } from '../../dist/util/numbers.js';
import { rewardsUnder } from '../parts/sampling.js';
import { plain, run } from '../support/methods/sampling-demos.js';

test('reverse-curriculum: the starts of a solution never hold its answer, and a wrong answer earns 0.2', async () => {
  const task = { stepSeparator: '\n', check: (text) => ({ correct: text.includes('A:18') }) };
  const starts = (completion) => beginningsOf({ completion }, task, new StepSplitter({ split: 'task' }));
  assert.deepEqual(starts('s1\ns2\nA:18'), ['', 's1\n', 's1\ns2\n']);
  assert.deepEqual(starts('s1\nA:18\nThat is all.'), ['', 's1\n']);
  assert.deepEqual(starts(undefined), ['']);
  assert.deepEqual(spaced(9, 5), [0, 2, 4, 6, 8]);
  const replies = ['A:18', 'A:17', 'no idea'].map((text) => ({ text }));
  assert.deepEqual(await rewardsUnder('reverse-curriculum', replies), [1, 0.2, 0]);
});

test('reverse-curriculum starts from the reference, and neither trains on that start nor counts it', async () => {
  const { steps } = await run('reverse-curriculum', { set: ['rollout.order=staged'], steps: 3 });
  const given = steps.map(({ metrics }) => metrics['rollout/given']);
  assert.ok(given[0] > given[1] && given[1] > given[2], `${given}`);
  const { rollouts, metrics } = steps[0];
  for (const { text, problem } of rollouts) assert.ok(text.startsWith(problem.completion.split('\n')[0]));
  assert.equal(metrics.tokens, metrics.generated_tokens);
  assert.ok(metrics.tokens < sum(rollouts.map(({ length }) => length)) / 2);
  assert.ok(metrics.accuracy > (await plain()).steps[0].metrics.accuracy);
  assert.ok(steps.every((step) => step.metrics.logprob_gap === 0));
});
