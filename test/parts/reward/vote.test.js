import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTask } from '../../../dist/data/task.js';
import { range } from '../../../dist/util/collections.js';
import { supervise } from '../../../dist/util/reporter.js';
import { file, make } from '../../support/methods/weak-rewards.js';

test("votes cross over as in co-reward's worked example, with no gold answer", async () => {
  const vote = await make('reward', { type: 'vote', voters: 'partner', labels: 'all' });
  const pay = async (...groups) => {
    const completions = groups.flatMap((answers, group) =>
      answers.map((answer) => ({ problem: { id: 'x' }, group, text: answer ? `\\boxed{${answer}}` : 'hm' })),
    );
    return (await vote.score(completions, {})).map(({ value }) => value);
  };
  assert.deepEqual(await pay([4, 4, 5, null], [5, 5, 5, 4]), [0, 0, 1, 0, 0, 0, 0, 1]);
  assert.deepEqual(await pay([null, null], [5, null]), [0, 0, 0, 0]);
  assert.deepEqual(await pay([7, 6, 6, 7], [6, 7]), [0, 1, 1, 0, 0, 1]);
  await assert.rejects(pay([1]), /two groups/);
});

test("the vote's worked example enters the wrong labels only if the gold differs", async () => {
  const vote = await make('reward', { type: 'vote', voters: 'group', labels: 'wrong' });
  vote.preflight({ task: await loadTask({ source: file('plain.jsonl') }, supervise({})), rollout: { group: 4 } });
  const texts = ['\\boxed{3}', '\\boxed{3}', '\\boxed{5}', ''];
  const completions = range(8).map((at) => ({
    problem: { answer: at < 4 ? '5' : '3' },
    group: at >> 2,
    text: texts[at % 4],
  }));
  assert.deepEqual(
    (await vote.score(completions, {})).map(({ value }) => value),
    [1, 1, 0, 0, null, null, null, null],
  );
});
