import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { stepOf } from '../support/methods/branch-demos.js';
import { believing, linesIn, problem, said, under } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';
import { serve } from '../support/server.js';

test("cir-sr: importance follows the chances of the completion's own answer", async () => {
  const policy = believing((text, answer) => (answer === '7' ? [0.1, 0.5, 0.9][linesIn(text) - 1] : 0.3));
  const rollouts = ['a\nb\nc\nA:7', 'a\nb\nc\nA:8', 'A:7', 'a\nb\nc\n'].map((text) => said(text));
  const { scored } = await under('cir-sr', { rollouts, policy, set: ['rewards.importance.cuts=3'] });
  assertClose(
    scored.map(({ scores }) => scores.importance.value),
    [0.1566, 0, 0, 0],
    1e-4,
  );
});

test('cir-sr: reasoning suffices if a judge finds one answer in it, with the question and without', async (t) => {
  const seen = [];
  const url = await serve(t, async (request, response) => {
    const { content } = JSON.parse(Buffer.concat(await request.toArray())).messages[0];
    seen.push(content);
    const informed = content.includes(problem.prompt);
    const answer = informed ? '0.5' : content.includes('clear') ? '**1/2**.' : 'none';
    response.end(
      JSON.stringify({ choices: [{ message: { content: content.includes('odd') ? 'Eh' : `Answer: ${answer}` } }] }),
    );
  });
  const rollouts = ['clear\nA:99\nso\nA:99', 'vague\nA:42', 'odd\nA:42', 'A:42'].map((text) => said(text));
  const set = [`rewards.sufficiency.server.url=${url}`];
  const { scored } = await under('cir-sr', { rollouts, policy: believing(() => 0.5), set });
  assert.deepEqual(
    scored.map(({ scores }) => scores.sufficiency.value),
    [1, 0, null, 0],
  );
  assert.equal(seen.length, 6);
  assert.ok(seen.every((content) => !/99|42/.test(content)));
});

test('cir-sr pays for working that the answer depends on, and nothing for a guess', async () => {
  const { rollouts } = await stepOf('cir-sr');
  const [worked, guessed] = [true, false].map((wanted) => rollouts.filter(({ text }) => text.includes('=') === wanted));
  assert.ok(guessed.length > 0 && guessed.every(({ reward, correct }) => reward === Number(correct)));
  assert.ok(mean(worked.map(({ scores }) => scores.importance.value)) > 0.2);
  for (const { reward, correct, scores } of worked)
    assertClose(reward, correct + 0.5 * (scores.importance.value + scores.sufficiency.value), 1e-9);
});
