import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { evaluate as evaluateRun, train } from '../../dist/index.js';
import { partOf } from '../parts/parts.js';
import { BRIEFLY_TAUGHT, folder, mine, named, recipeWith } from '../support/methods/trained-judges.js';
import { scratch } from '../support/scratch.js';
import { demo } from './demo.js';

test('rm-r1 pays 1 for the right verdict alone in the last 80 characters, and otherwise -1', async () => {
  const verdict = await partOf('reward', named((await recipeWith('rm-r1')).rewards, 'verdict'));
  const far = '.'.repeat(100);
  const texts = ['So [[A]]', `[[B]]${far}\n**Verdict:** A`, 'Verdict: B', '[[B]] or [[A]]', 'A', `[[A]]${far}`];
  const scores = await verdict.score(
    texts.map((text) => ({ text, problem: { answer: 'A' } })),
    {},
  );
  assert.deepEqual(
    scores.map(({ value }) => value),
    [1, 1, 0, 0, 0, 0],
  );

  const { plain, changed } = await demo('rm-r1', { steps: 1, set: [...BRIEFLY_TAUGHT, 'dataset.limit=8'] });
  const [before, after] = [plain, changed].map(({ steps }) => steps[0].rollouts);
  assert.deepEqual(new Set(after.map(({ reward }) => reward)), new Set([1, -1]));
  after.forEach(({ reward, text, problem }, at) => {
    const verdicts = new Set(text.slice(-80).match(/\[\[\w+\]\]/g));
    assert.equal(reward, [...verdicts].join() === `[[${problem.answer}]]` ? 1 : -1);
    assert.equal(reward, 2 * before[at].reward - 1);
  });
});

test("rm-r1 reports its accuracy in each order, on the user's held-out pairs and on another file", async () => {
  const engine = { store: scratch(), threads: 1 };
  const { run, evals } = await train({
    recipe: mine,
    with: ['rm-r1'],
    set: ['rollout.max_prompt_tokens=2000', 'rewards.outcome.noise.std=1'],
    ...engine,
  });
  assert.equal(evals.at(-1).problems, 2);
  const bench = [join(folder, 'more.jsonl')];
  const { results } = await evaluateRun({ subject: run, bench, maxTokens: 2, ...engine });
  const { first, second } = results[0].breakdown.better_reply;
  assert.deepEqual([results[0].problems, first.problems, second.problems], [6, 3, 3]);
});
