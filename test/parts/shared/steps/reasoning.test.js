import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { answerStart, ReasoningSplitter } from '../../../../dist/parts/shared/steps/reasoning.js';
import { said, task } from '../../../support/methods/branch-examples.js';

test('reasoning ends where the answer begins, and its steps can be capped', () => {
  const steps = (text, options, cue) =>
    new ReasoningSplitter({ split: 'task', max_steps: 32, ...options }, cue)
      .ends(said(text), task, byteTokenizer)
      .map(({ tokens }) => text.slice(0, tokens));
  assert.deepEqual(steps('a\nb\nA:4'), ['a\n', 'a\nb\n']);
  assert.deepEqual(steps('A:4'), []);
  assert.deepEqual(steps('a\nb'), ['a\n', 'a\nb']);
  assert.deepEqual(steps('One. So it is \\boxed{4}.', {}, 'The answer is \\boxed{'), ['One.']);
  assert.deepEqual(steps('<think>A:1\nb</think>\nA:4'), ['<think>A:1\n', '<think>A:1\nb']);
  assert.deepEqual(steps('a\nb\nc\nd\nA:4', { max_steps: 2 }), ['a\nb\n', 'a\nb\nc\nd\n']);
});

test('the answer begins with its sentence, even where the box is displayed on a later line', () => {
  for (const [reasoning, answer] of [
    ['It is 10.\n\n', 'So we have:\n\\[\n\\boxed{10}\n\\]'],
    ['$$\n12 - 2\n$$\n', 'Answer:\n\n$$\n\\boxed{10}\n$$'],
    ['It is 10.\n', '\\[\n\\boxed{10}\n\\]'],
    ['$$\n12 - 2\n$$\n', '\\boxed{10}'],
  ])
    assert.equal(answerStart(reasoning + answer, '\\boxed{'), reasoning.length, answer);
});
