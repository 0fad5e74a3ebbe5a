import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTask } from '../../dist/data/task.js';
import { dryRun } from '../../dist/index.js';
import { supervise } from '../../dist/util/reporter.js';
import { answerOf, file, SMALL_LAB } from '../support/methods/weak-rewards.js';
import { assertResumes, trainSmall } from './demo.js';

test("co-reward asks each problem two ways, and pays for the other way's majority", async () => {
  const options = { with: ['co-reward'], set: SMALL_LAB };
  const groups = (await trainSmall('lab', options)).steps.flatMap((step) => step.groups);
  groups.forEach((group, at) => {
    const other = groups[at ^ 1];
    const terms = ([{ problem }]) => problem.prompt.match(/[+-]?\d+/g).sort();
    assert.deepEqual(terms(group), terms(other));
    const votes = (answer) => other.filter((rollout) => answer && answerOf(rollout) === answer).length;
    const label = other.map(answerOf).reduce((best, answer) => (votes(answer) > votes(best) ? answer : best));
    assert.deepEqual(
      group.map(({ reward }) => reward),
      group.map((rollout) => Number(answerOf(rollout) === label)),
    );
  });
  assert.ok(groups.some(([{ problem }], at) => problem.prompt !== groups[at ^ 1][0].problem.prompt));
  await assertResumes('lab', options);
});

test("a paraphrase takes the question's place in the template, and co-reward says when there is none", async () => {
  const { train } = await loadTask({ source: file('reworded.jsonl'), template: 'Q: {question} Go.' }, supervise({}));
  assert.equal(train[0].paraphrase, 'Q: Twice $2? Go.');
  const request = { recipe: 'lab', with: ['co-reward'], threads: 1 };
  const quick = ['stages.base.dataset.limit=8', `dataset=${file('plain.jsonl')}`];
  await assert.rejects(dryRun({ ...request, set: quick }), /dataset\.fields\.paraphrase/);
  await assert.rejects(dryRun({ ...request, set: [...quick, 'rollout.prompts=3'] }), /must be even/);
});
