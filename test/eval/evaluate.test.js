import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { accuracyInterval, passAtK } from '../../dist/eval/estimates.js';
import { summarise } from '../../dist/eval/summarise.js';
import { gradeMath } from '../../dist/grade/math.js';
import { range } from '../../dist/util/collections.js';
import { mean } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { residentWorkspace, TINY } from '../support/cli.js';
import { assertClose } from '../support/numbers.js';

// Before any test, since the workspace closes once all the tests so far are done.
const space = residentWorkspace({
  ...TINY,
  'long.jsonl': `{"prompt": "1&1?", "answer": "2"}\n{"prompt": "${'1+'.repeat(40)}1?", "answer": "41"}\n`,
});
const trained = await space.json('train', 'tiny.yaml');

test('pass@k is the share of k-subsets that hold a right sample', () => {
  const subsets = range(64).map((bits) => range(6).filter((at) => (bits >> at) & 1));
  for (const right of range(7)) {
    for (const k of [1, 2, 5, 6]) {
      const counted = mean(subsets.filter(({ length }) => length === k).map((subset) => Number(subset[0] < right)));
      assertClose(passAtK(6, right, k), counted, 1e-12);
    }
  }
});

test("one sample a problem gives Wilson's interval, and several still cover the truth 95% of the time", () => {
  // Newcombe (1998), "Two-sided confidence intervals for the single proportion": 81 of 263, and 0 of 20.
  assertClose(
    accuracyInterval(
      range(263).map((at) => Number(at < 81)),
      1,
    ),
    [0.2553, 0.3662],
    1e-4,
  );
  assertClose(accuracyInterval(Array(20).fill(0), 1), [0, 0.1611], 1e-4);
  const random = new Random('coverage');
  const covered = range(1500).map(() => {
    const perProblem = range(60)
      .map(() => random.uniform() ** 3)
      .map((chance) => mean(range(8).map(() => Number(random.uniform() < chance))));
    const [low, high] = accuracyInterval(perProblem, 8);
    return Number(low <= 0.25 && high >= 0.25);
  });
  assertClose(mean(covered), 0.95, 0.02);
});

test('wrong, unextractable and truncated are counted apart, and equal answers vote together', () => {
  const replies = [
    ['\\boxed{0.5}', '\\boxed{1/2}', '\\boxed{\\frac12}', '\\boxed{3}', '\\boxed{3}'],
    ['\\boxed{3}', '\\boxed{4}', 'It makes 3', 'Let me think', 'Let me th'],
  ];
  const check = (reply, { answer }, extraction) => gradeMath(reply, answer, extraction);
  const problems = ['easy', 'hard'].map((level) => ({ prompt: level, answer: '3', columns: { level } }));
  const samples = replies.flatMap((texts, problem) =>
    texts.map((text) => {
      const [strict, lenient] = ['strict', 'lenient'].map((extraction) => gradeMath(text, '3', extraction));
      const finish = text.endsWith('th') ? 'length' : 'stop';
      return {
        problem,
        text,
        finish,
        length: 1,
        extracted: strict.extracted,
        correct: +strict.correct,
        lenientCorrect: +lenient.correct,
      };
    }),
  );
  const bench = { name: 'b', problems, samples: 5, check, facets: ['level'] };
  const { accuracy, lenient_accuracy, wrong, unextractable, truncated, majority, breakdown } = summarise(
    bench,
    samples,
  );
  assertClose(
    [accuracy, lenient_accuracy, wrong, unextractable, truncated, majority],
    [0.3, 0.4, 0.4, 0.2, 0.1, 0.25],
    1e-12,
  );
  assert.deepEqual(breakdown, {
    level: { easy: { problems: 1, accuracy: 0.4 }, hard: { problems: 1, accuracy: 0.2 } },
  });
  assert.throws(() => summarise(bench, samples.slice(1)), /missing samples/);
});

const evaluate = async (...args) =>
  (await space.json('eval', '--bench', 'held.jsonl', '--samples', '4', '--max-tokens', '8', ...args)).results[0];

function sql(statement) {
  const database = new Database(join(space.store, 'rlr.db'));
  const prepared = database.prepare(statement);
  const result = prepared.reader ? prepared.pluck().get() : prepared.run();
  database.close();
  return result;
}

test("a run's checkpoint, as a run or as a folder, gets the result that training recorded", async () => {
  const { step, ...recorded } = trained.evals.at(-1);
  assert.equal(step, 6);
  assert.deepEqual((await space.json('eval')).results, [{ ...recorded, id: 2 }]);
  // A folder has no recipe, and so no rewards.
  const unscored = Object.fromEntries(Object.entries(recorded).filter(([key]) => !key.startsWith('reward')));
  assert.deepEqual(await evaluate(trained.checkpoint, '--temperature', '1', '--store', 'elsewhere'), {
    ...unscored,
    id: 1,
  });
});

test('--recipe asks a model, by default its own, as training would', async () => {
  const own = `{extends: tiny.yaml, model: ${JSON.stringify(trained.checkpoint)}, dataset: {source: held.jsonl, validation: 3}}`;
  writeFileSync(join(space.folder, 'own.yaml'), own);
  const ask = (...args) => space.json('eval', '--store', 'by-recipe', '--recipe', ...args);
  const { step, ...recorded } = trained.evals.at(-1);
  assert.deepEqual((await ask('tiny.yaml', trained.checkpoint)).results, [{ ...recorded, id: 1 }], `step ${step}`);
  const { model, results } = await ask('own.yaml', '--bench', 'validation');
  assert.deepEqual([model, results[0].bench], [trained.checkpoint, join(space.folder, 'held.jsonl:validation')]);
  assert.ok(results[0].problems < recorded.problems);
  await assert.rejects(ask('tiny.yaml'), /exited 2:\s+error: tiny.yaml makes its own starting model/);
});

test('an interrupted evaluation resumes, and samples are reused only for the same weights and settings', async () => {
  const whole = await evaluate();
  assert.equal(whole.settings.temperature, 0.7);
  assert.ok(whole.pass_at_k[4] > whole.pass_at_k[1]);
  sql(
    'DELETE FROM eval_samples WHERE evaluation_id = (SELECT max(id) FROM evaluations) AND (problem + sample) % 3 = 0',
  );
  assert.deepEqual(await evaluate(), whole);

  // A marked sample comes back only if it is reused.
  sql('UPDATE eval_samples SET length = 100000');
  assert.equal((await evaluate()).length, 100_000);
  const other = await space.json('train', 'tiny.yaml', '--set', 'seed=2');
  for (const args of [
    [other.run],
    [trained.run, '--temperature', '0.6'],
    [trained.run, '--limit', '31'],
    [trained.run, '--max-tokens', '7'],
  ]) {
    assert.ok((await evaluate(...args)).length < 9, args.join(' '));
  }
});

test('samples are not reused under another checker or another config', async () => {
  const exact = await space.json('train', 'tiny.yaml', '--set', 'dataset.checker=f1');
  assert.equal(exact.weights_sha256, trained.weights_sha256);
  assert.ok(exact.evals.every(({ length, settings }) => length < 9 && settings.checker === 'f1'));

  const copy = join(space.folder, 'copy');
  cpSync(trained.checkpoint, copy, { recursive: true });
  assert.equal((await evaluate(copy)).length, 100_000);
  const config = JSON.parse(readFileSync(join(copy, 'config.json'), 'utf8'));
  writeFileSync(join(copy, 'config.json'), JSON.stringify({ ...config, rope_theta: 3 }));
  assert.ok((await evaluate(copy)).length < 9);
});

test("prompts beyond the model's context are reported and count as unsolved", async () => {
  const { stdout, stderr } = await space.run('eval', '--bench', 'long.jsonl', '--json');
  const [{ problems, too_long: tooLong }] = JSON.parse(stdout).results;
  assert.deepEqual([problems, tooLong], [2, 0.5]);
  assert.match(stderr, /1 of the 2 prompts .* context of 64 tokens/);
});

test('a misspelt run, bench or flag exits 2 with the nearest name', async () => {
  const mistakes = [
    [['tiny-l'], /Did you mean "tiny-\d"/],
    [['--bench', 'math50'], /Did you mean "math500"/],
    [['--sample', '2'], /Did you mean --samples/],
    [['--limit', '0'], /at least 1/],
  ];
  for (const [args, pattern] of mistakes) {
    const { code, stderr } = await space.run('eval', ...args);
    assert.equal(code, 2);
    assert.match(stderr, pattern);
  }
});
