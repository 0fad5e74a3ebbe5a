import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts.js';
import { logs, outputsFrom, RAGGED } from './support.js';

const random = new Random('losses');
const randomOutputs = outputsFrom(random);

/** `answer` stands in for the teacher, and `asked` is what it was asked to score. */
async function distil(examples, current, answer, options) {
  const loss = await partOf('loss', { type: 'distillation', ...options });
  let asked;
  const models = { 'distillation-teacher': { score: async (sequences) => answer((asked = sequences)) } };
  return { term: await loss.prepare(examples, contextOf({ current, models })), asked };
}

test('distillation: worked examples, whether the second id is listed or is the remainder', async () => {
  for (const top of [1, 2]) {
    const outputsOf = (logProb, ...top2) => [
      { logProbs: [logProb], alternativeLogProbs: logs(...top2.slice(0, top)), alternativeIds: range(top) },
    ];
    async function at(mix, teacher, logRatio = 0) {
      const student = outputsOf(logRatio - 1, 0.5, 0.5);
      const { term } = await distil([exampleOf(rolloutOf(1, 1))], student, () => outputsOf(0, ...teacher), {
        top,
        mix,
      });
      return evaluate(term, student).value;
    }
    const sharp = [0.9, 0.1];
    assertClose([await at(1, sharp), await at(0, sharp), await at(0.5, sharp)], [0.5108, 0.3681, 0.1017], 1e-4);
    assertClose(await at(0.5, [0.5, 0.5]), 0, 1e-12);
    assertClose([await at(1, sharp, Math.log(0.5)), await at(1, sharp, Math.log(3))], [0.2554, 1.0217], 1e-4);
  }
});

test('distillation: finite differences', async () => {
  for (const options of [
    { mix: 0 },
    { mix: 0.3 },
    { mix: 1, weight: 2 },
    { top: 2, solution: 'sibling' },
    { top: 0 },
  ]) {
    const outputs = randomOutputs(RAGGED, 3);
    const { term } = await distil(RAGGED, outputs, (sequences) => randomOutputs(sequences, 3), options);
    await assertDifferentiates(() => term, outputs, options.top === 0 ? 'logProbs' : 'alternativeLogProbs');
  }
});

test("distillation: the teacher sees another's right answer, or else feedback, in the user's last turn", async () => {
  const prompt = ['system', 'user', 'assistant', 'user'].map((role, turn) => ({ role, content: `turn ${turn}` }));
  const attempt = (outcome, text, group, reason) =>
    exampleOf(rolloutOf(outcome, 2, { text, group, problem: { prompt }, scores: { tests: { reason } } }));
  const examples = [
    attempt(0, 'no', 0, 'unused'),
    attempt(1, '<think>a\nb</think> {prompt} $&', 0, 'passed'),
    attempt(1, 'first', 1),
    attempt(1, 'second', 1),
    attempt(0, 'no', 2, 'line 3'),
    attempt(0, 'no', 2),
    attempt(0, 'no', 2, 'long'.repeat(100)),
  ];
  const templates = { solution_template: '{prompt}<{solution}>', feedback_template: '{prompt}[{feedback}]' };
  const options = { solution: 'sibling', feedback: 'tests', top: 0, ...templates };
  const { term, asked } = await distil(examples, randomOutputs(examples), randomOutputs, options);
  assert.deepEqual(
    asked.map(({ context }) => byteTokenizer.decode(context)),
    ['<{prompt} $&>', '<second>', '<first>', '[line 3]'].map((shown) => `turn 0\n\nturn 1\n\nturn 2\n\nturn 3${shown}`),
  );
  assert.deepEqual(range(7).filter(term.touches), [0, 2, 3, 4]);
});
