import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { compare, evaluate, train } from '../../dist/index.js';
import { mockJudge } from '../parts/shared/judge/support.js';
import { scratch } from '../support/scratch.js';

const rows = (word, count) => Array.from({ length: count }, (_, at) => `{"prompt": "${word} ${at}"}`).join('\n');

test('a judge is asked once about a held-out completion, and again only where it failed', async (t) => {
  let isDown = true;
  const { url, requests } = await mockJudge(t, ({ question }) =>
    isDown && question.includes('held 0') ? 'No idea.' : `Verdict: ${question.includes('held 1') ? 'no' : 'yes'}`,
  );
  const folder = scratch({
    'train.jsonl': rows('train', 4),
    'held.jsonl': rows('held', 4),
    'judged.yaml': `model: {shape: {layers: 1, width: 16, heads: 2, mlp: 16, context: 64}}
dataset: {source: train.jsonl, validation: held.jsonl}
rewards: [{type: judge, mode: yes-no, criteria: Is it kind?, server: {url: '${url}', revision: one, cache: false}}]
rollout: {prompts: 2, group: 2, max_tokens: 4}
train: {steps: 1, lr: 0}
eval: {max_tokens: 4, temperature: 1}`,
  });
  const engine = { store: join(folder, 'runs'), threads: 1 };
  const asked = () =>
    requests
      .splice(0)
      .flatMap(({ prompt }) => /held (\d)/.exec(prompt)?.[1] ?? [])
      .sort();
  const { run, evals } = await train({ ...engine, recipe: join(folder, 'judged.yaml') });
  // The weights did not move, so the last step has the first one's completions.
  assert.deepEqual([asked(), evals[1].reward, evals[1].reward_missing], [['0', '0', '1', '2', '3'], 2 / 3, 1 / 4]);

  isDown = false;
  const [{ reward, reward_missing: missing }] = (await evaluate({ ...engine, subject: run })).results;
  assert.deepEqual([asked(), reward, missing], [['0'], 3 / 4, 0]);
  const { comparisons } = await compare({ ...engine, subjects: [`${run}@0`, run] });
  assert.deepEqual([asked(), comparisons[0].b_result.reward], [[], 3 / 4]);
});
