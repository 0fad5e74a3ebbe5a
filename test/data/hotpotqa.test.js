import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { summarise } from '../../dist/eval/summarise.js';
import { supervise } from '../../dist/util/reporter.js';
import { partOf } from '../parts/parts.js';
import { needsSharedData, sharedData } from '../support/needs.js';
import { assertClose } from '../support/numbers.js';
import { scratch } from '../support/scratch.js';
import { fileOf, jsonLines, toolOf } from '../parts/tool/helpers.js';

Object.assign(process.env, { RLR_DATA: sharedData, RLR_CACHE: scratch() });
const quiet = supervise({});

test('exact match, F1 and containment, on worked examples', async () => {
  const options = [{ match: 'exact' }, { match: 'f1' }, { match: 'contains', max_words: 5 }];
  const rewards = await Promise.all(options.map((own) => partOf('reward', { type: 'qa', ...own })));
  for (const [text, answer, expected] of [
    ['<answer> The Eiffel Tower. </answer>', 'eiffel tower', [1, 1, 1]],
    ['<answer>Rome</answer> or <answer>St. Louis</answer>', 'St Louis', [1, 1, 1]],
    ['<answer>tower of Gustave Eiffel</answer>', 'Eiffel Tower', [0, 2 / 3, 0]],
    ['<answer>new new York</answer>', 'New York', [0, 0.8, 1]],
    ['<answer>Paris Rome Oslo Bern Riga Kyiv</answer>', 'Paris', [0, 2 / 7, 0]],
    ['<answer>yes it is</answer>', 'yes', [0, 0, 1]],
    ['<answer>not known</answer>', 'no', [0, 0, 0]],
    ['<answer>Théa</answer>', 'Thé', [0, 0, 0]],
    ['<answer>an</answer>', 'The The', [0, 0, 0]],
    ['<search>Paris</search>', 'Paris', [0, 0, 0]],
    ['<search>Paris', 'Paris', [0, 0, 0]],
    ['<search>capital</search>\nParis', 'Paris', [1, 1, 1]],
    ['Hm.\nThe answer is Paris.', 'Paris', [1, 1, 1]],
    ['<think><answer>Paris</answer>', 'Paris', [0, 0, 0]],
  ]) {
    const scores = await Promise.all(rewards.map((reward) => reward.score([{ text, problem: { answer } }], {})));
    scores.forEach(([{ value }], at) => assertClose(value, expected[at], 1e-12, `${options[at].match} of ${text}`));
  }
});

test("a file in HotpotQA's form is asked without its passages, and reported by exact match and F1", async () => {
  const rows = ['Eiffel Tower', 'yes', '1889'].map((answer, at) => {
    return { _id: `q${at}`, question: `Q${at}?`, answer, context: [['Title', ['A sentence.']]], supporting_facts: [] };
  });
  const bench = await loadBench(fileOf('dev.json', JSON.stringify(rows)), quiet, { source: 'hotpotqa', checker: 'qa' });
  assert.equal(bench.problems[0].prompt, 'Q0?\nPut your answer, in a few words, between <answer> and </answer>.');
  const samples = ['<answer>the tower</answer>', '<answer>Yes.</answer>', '<search>1889</search>'].map(
    (text, problem) => {
      const { correct, extracted } = bench.check(text, bench.problems[problem], 'strict');
      return {
        problem,
        sample: 0,
        text,
        extracted,
        correct: Number(correct),
        lenientCorrect: 0,
        finish: 'stop',
        length: 1,
      };
    },
  );
  const { accuracy, f1 } = summarise(bench, samples);
  assertClose(accuracy, 1 / 3, 1e-12);
  assertClose(f1, (2 / 3 + 1) / 3, 1e-12);
});

test("any of the targets in Search-R1's layout is right", async () => {
  const rows = [['Leonardo', 'da Vinci'], '[1, 2]'].map((target) => ({
    prompt: [{ role: 'user', content: `Who? ${target.length}` }],
    reward_model: { style: 'rule', ground_truth: { target } },
  }));
  const { problems, check } = await loadBench(fileOf('nq.jsonl', jsonLines(rows)), quiet, {
    source: 'nq',
    checker: 'qa',
  });
  const verdicts = ['Leonardo', 'Da Vinci', 'Leonardo, da Vinci'].map((answer) =>
    check(`<answer>${answer}</answer>`, problems[0], 'strict'),
  );
  assert.deepEqual(
    verdicts.map(({ correct }) => correct),
    [true, true, false],
  );
  assert.equal(problems[1].answer, '[1, 2]');
});

test(
  'the sample is split three ways, and search finds the articles of its demonstrations',
  needsSharedData(),
  async (t) => {
    const { train, validation, test: held, check } = await loadTask({ source: 'hotpotqa' }, quiet);
    const all = [...train, ...validation, ...held];
    assert.deepEqual(
      [train.length, validation.length, held.length, new Set(all.map(({ id }) => id)).size],
      [40, 10, 50, 100],
    );
    assert.deepEqual((await loadBench('hotpotqa', quiet)).problems, held);
    const builtIn = await toolOf(t, { type: 'search', corpus: 'hotpotqa' });
    const byTitle = await toolOf(t, {
      type: 'search',
      corpus: join(sharedData, 'hotpotqa/hotpotqa_train_corpus.json'),
    });
    const found = [];
    for (const problem of all) {
      assert.ok(check(problem.completion, problem, 'strict').correct, problem.id);
      for (const [, query, title] of problem.completion.matchAll(/<search>(.*?)<\/search>\s*<information>(.*?): /g)) {
        const { text } = await builtIn.call(query);
        assert.equal((await byTitle.call(query)).text, text);
        found.push(`\n${text}`.includes(`\n${title}: `));
      }
    }
    assert.equal(found.length, 200);
    assert.ok(found.filter(Boolean).length >= 170, `${found.filter(Boolean).length} of 200`);
  },
);
