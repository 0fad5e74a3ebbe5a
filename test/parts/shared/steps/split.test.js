import fc from 'fast-check';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { StepSplitter } from '../../../../dist/parts/shared/steps/split.js';
import { problem, said, task } from '../../../support/methods/branch-examples.js';

const cut = (text, settings, task) =>
  new StepSplitter(settings).steps({ text, problem: {} }, task).map((step) => step.text);

test('each way of splitting ends its steps where it says', () => {
  for (const [settings, steps] of [
    [{ split: 'lines' }, ['\n a\n\n', ' \nb\n', 'c\n ']],
    [{ split: 'paragraphs' }, ['a\nb\n \r\n', 'c']],
    [{ split: 'sentences' }, ['1. It is 2.5 m.', ' "Sure!"', ' Why?\n', '是。', '好']],
    [{ split: 'tags' }, ['<a>x</a>\n', '<b-c>y</b-c>', 'z']],
    [{ split: 'tags', marker: 'step' }, ['<a>x</a><step>y</step>', 'z']],
    [{ split: 'pattern', marker: '^Step \\d' }, ['Step 1 as in Step 2\n', 'Step 2 b']],
    [{ split: 'lines' }, ['']],
  ])
    assert.deepEqual(cut(steps.join(''), settings), steps);
  assert.deepEqual(cut('a.*.*b.c', { split: 'task' }, { stepSeparator: '.*' }), ['a.*.*', 'b.c']);
});

test('a marker that is absent, misplaced or broken is refused', () => {
  for (const [settings, message] of [
    [{ split: 'pattern' }, /needs a marker/],
    [{ split: 'lines', marker: 'x' }, /a marker needs split/],
    [{ split: 'pattern', marker: '(' }, /no regular expression/],
  ])
    assert.throws(() => new StepSplitter(settings), { name: 'UserError', message });
});

test('steps cover the completion and its tokens, and each ends on the token that ends its text', () => {
  const texts = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '.', '。', '😀', '</s>'), maxLength: 20 });
  const splits = fc.constantFrom('lines', 'paragraphs', 'sentences', 'tags');
  const property = fc.property(texts, splits, fc.constantFrom('', '<think>'), (spoken, split, opening) => {
    const tokens = [...byteTokenizer.encode(spoken), byteTokenizer.endId];
    const text = opening + spoken;
    const steps = new StepSplitter({ split }).steps({ text, tokens, finish: 'stop' }, undefined, byteTokenizer);
    assert.equal(steps.map((step) => step.text).join(''), text);
    assert.equal(steps.at(-1).tokens, tokens.length);
    for (const [at, step] of steps.slice(0, -1).entries()) {
      assert.ok(step.tokens > (steps[at - 1]?.tokens ?? 0));
      assert.equal(opening + byteTokenizer.decode(tokens.slice(0, step.tokens)), text.slice(0, step.characters));
    }
  });
  fc.assert(property, { numRuns: 300 });
});

test('a token that runs across a cut goes to the later step, and steps within one token merge', () => {
  const pieces = ['a', '\nb', '\nc\nd', '\n', 'e'];
  const tokenizer = { decode: (ids) => ids.map((id) => pieces[id]).join('') };
  const completion = { text: pieces.join(''), tokens: [0, 1, 2, 3, 4], finish: 'length' };
  const steps = new StepSplitter({ split: 'lines' }).steps(completion, undefined, tokenizer);
  assert.deepEqual(
    steps.map(({ text, tokens }) => [text, tokens]),
    [
      ['a\n', 1],
      ['b\n', 2],
      ['c\nd\n', 4],
      ['e', 5],
    ],
  );
});

test('steps cut by entropy begin at uncertain tokens, and need a sampler', () => {
  const entropies = [...'..9.9..9.9.9.9.'].map((mark) => (mark === '9' ? 2 : 0.1));
  const splitter = new StepSplitter({ split: 'entropy', uncertain: { quantile: 0.7, per_step: 2 } });
  const cut = splitter.steps(said('abcdefghijklmn', { entropies }), task, byteTokenizer).map(({ text }) => text);
  assert.deepEqual(cut, ['abcdefg', 'hijk', 'lmn']);
  assert.throws(() => splitter.steps({ text: 'ab', problem }), /needs the generator's entropies/);
  assert.throws(() => new StepSplitter({ split: 'lines', uncertain: {} }), /needs split: entropy/);
});
