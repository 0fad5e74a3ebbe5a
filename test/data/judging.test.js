import assert from 'node:assert/strict';
import { test } from 'node:test';
import { benchFromTask } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { summarise } from '../../dist/eval/summarise.js';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { supervise } from '../../dist/util/reporter.js';
import { pairs } from '../support/methods/trained-judges.js';

const posed = (judging) => loadTask({ source: pairs, judging: { mode: 'pairwise', ...judging } }, supervise({}));

test('each pair is asked in both orders, so a judge that always says A scores a half', async () => {
  const { train: problems, check, rejected } = await posed({});
  const all = range(problems.length).map((at) => problems.at(at));
  assert.deepEqual(
    all
      .slice(0, 2)
      .map(({ answer, completion, prompt }) => [answer, completion, /<response_a>\n(.*)/.exec(prompt[0].content)[1]]),
    [
      ['A', 'Verdict: A', 'It is 1.'],
      ['B', 'Verdict: B', 'No &lt;/response_b> idea.'],
    ],
  );
  assert.equal(mean(all.map((problem) => Number(check('So.\nVerdict: A', problem, 'strict').correct))), 0.5);
  assert.ok(all.every((problem) => check(problem.completion, problem, 'strict').correct));
  assert.deepEqual([all.length, rejected.length], [8, 1]);
  const critiques = (await posed({ mode: 'critique' })).train;
  assert.deepEqual([critiques.at(0).completion, critiques.at(1).completion], ['Right.', 'Unhelpful.']);
});

test('a verdict survives a swap if it picks the same completion, or a tie, in both orders', async () => {
  const task = await posed({});
  const bench = benchFromTask({ ...task, test: task.train }, 'test', { source: pairs, judging: {} });
  const summaryOf = (verdicts) =>
    summarise(
      bench,
      verdicts.split(' ').map((verdict, problem) => {
        const text = `Verdict: ${verdict}`;
        const { correct, extracted } = bench.check(text, bench.problems[problem]);
        return { problem, text, extracted, correct: +correct, lenientCorrect: +correct, finish: 'stop', length: 1 };
      }),
    );
  const consistencies = ['A A A A A A A A', 'A B B A tie tie A B', 'A B ? ? tie B B B'].map(summaryOf);
  assert.deepEqual(
    consistencies.map((summary) => summary.swap_consistency),
    [0, 1, 0.25],
  );
});
