import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeMath } from '../../dist/grade/math.js';

/** Of `golds`, each completion is paid for `paid` and no other. `[7]` stands for a box. */
function assertPaid(replies, paid, golds = ['6', '7', '8'], extractions = ['strict', 'lenient']) {
  const misjudged = replies.filter((reply) =>
    extractions.some((extraction) => {
      const boxed = reply.replace(/\[(\d+)\]/g, '\\boxed{$1}');
      return golds.some((gold) => gradeMath(boxed, gold, extraction).correct !== (gold === paid));
    }),
  );
  assert.deepEqual(misjudged, []);
}

test('a completion that corrects itself is graded on its last declared answer', () => {
  const replies = [
    '[6]. Wait, that is wrong: [7]',
    '[6]. No, [7].',
    '[6], or rather [7]',
    'It is not [6] but [7].',
    '[6]. Actually the answer is 7 pens.',
    'The answer is 6. Oops, I miscounted. The answer is 7.',
    'The final answer is 6.\nHmm, wait.\nThe final answer is 7.',
    '#### 6\nSorry, 3 + 4 is more.\n#### 7',
    '<answer>6</answer> That was a mistake. <answer>7</answer>',
    '[6] or [8]? Wait, I must also count the ends, so it is [7].',
    '[6]\nProblem: I forgot one. It is [7].',
    '[6]. Wait, that is wrong. It should be 7.',
    'The answer is 6. Actually, 7.',
    '[6]\n\nProblem: I left out one.\n\nSo [7].',
    '答案是6。等等，算错了。答案是7。',
  ];
  assertPaid(replies, '7', ['6', '7', '8', '6, 7']);
  assertPaid(
    [
      'We get [6].\n\nLet me count them again: 3 + 4 = 7.\n\n$$[7]$$',
      'Each has [6]. So [7].',
      '[6]. Wait, I forgot the other end, which makes [7].',
    ],
    '7',
  );
});

test('a hedge or a list of candidates earns nothing', () => {
  const hedges = [
    '[6]. Or maybe it is [7].',
    'It could be [6]. It could also be [7].',
    '[6]. Wait, perhaps it is [7].',
    '[8]. Wait, it is [6] or [7].',
    'If zero counts, [6]. If it does not count, then we have [7].',
    '[6]. Alternatively, count the ends. That gives [7].',
    'One root is [6]. The other root is [7].',
    'The answer is [6] and [7].',
    '- [6]\n- [7]\n- [8]',
    '[6]. It is just as likely to be [7].',
    '[6] when n is odd, and it is [7] when n is even.',
    '[6]. Wait, is it [7]?',
    '[6], but [7] is also possible.',
    '[6]. Actually, [7] works too.',
    '[6]. Hmm, another valid answer is [7].',
    '[6], if not [7]',
    '[6], but it might be 7.',
    'Case 1: n is odd.\nSo [6].\nCase 2: n is even, and larger.\nHence [7].',
    '[6] oder [7]',
    '[6]或[7]',
  ];
  assertPaid(hedges, null);
  const lists = [
    'The answer is [6]. The answer is [7].',
    'Final answer: 6\nFinal answer: 7',
    'Try 1: [6]\nTry 2: [7]',
    'For odd n it flips, so [6]. For even n nothing moves, so [7].',
    'Rounding down gives [6], while rounding up gives [7].',
    '[6]. A pupil who forgot one gets [7].',
  ];
  assertPaid(lists, null, undefined, ['strict']);
});

test('an answer that is only rejected or mentioned does not count', () => {
  const replies = [
    '[7] instead of [6]',
    '[7]. Hmm, the remainder should be 6. Yes.',
    '[7]. It cannot be [6].',
    '[7]\n\nWithout the cook the answer would be 6.',
    'The answer is 7. A common wrong answer is 6.',
    'The answer is 7. Let me see whether the answer is 6. No.',
    '[7]. Wait, let me check the rest: it is 6.',
  ];
  assertPaid(replies, '7');
  assertPaid(["I don't think the answer is 7.", 'Suppose the answer is 7.'], null, undefined, ['strict']);
});

test('the parts of one answer may be declared far apart', () => {
  assertPaid(['The even case gives [6].\n\nNow take the odd case, which gives [7].'], '6, 7', ['6', '6, 7', '6, 8']);
});

test('a question that a completion goes on to ask itself does not count', () => {
  const headings = [
    'Question:',
    'Q:',
    '**Problem 2.**',
    '### Problem\n',
    '[Question]',
    'Human:',
    '问题：',
    'Frage:',
    '',
  ];
  const replies = ['3 + 4 = 7\n#### 7', 'So [7].', 'The answer is 7.', 'A: 7', 'Question: 3 + 4?\nSo [7]'].flatMap(
    (own) => headings.map((heading) => `${own}\n\n${heading} Ann has 2 cups and buys 4. How many now?\nAnswer: [6]`),
  );
  assertPaid(replies, '7');
  assertPaid(
    ['The answer is 7. Q: 2 + 4? A: The answer is 6.', '#### 7\n\nAnn has 2 cups and buys 4. How many now?\n#### 6'],
    '7',
  );
  assertPaid([' 7\n\nQ: 2 + 4?\nA: 6', 'She has 3 + 4 = 7 cups.\n\nQuestion: 2 + 4?\n#### 6'], '7', undefined, [
    'lenient',
  ]);
});

test('a restated question, or one on the way to the answer, ends nothing', () => {
  const replies = [
    'Question: what is 3 + 4? Put it in \\boxed{}.\nAnswer: [7]',
    'Let us see.\n\n**Problem:** add 3 and 4.\n\n[7]',
    'Given: Ann has 3 cups and buys 4.\n\nQuestion: how many has she?\n\nAnswer: 7',
    'Here is the answer:\n\n**Question:** 3 + 4?\n\n[7]',
    'Given x = 3\n\nQuestion: find x + 4.\n[7]',
    'The answer is an odd number.\n\nExample: n = 1 gives 3.\n\n[7]',
    'Right\n\nProblem: 3 + 4\n[7]',
    'Maybe the answer is 6.\n\nThe cook also eats at the table. How many is that?\n\n[7]',
    'A: (0, 1)\nQ: (7, 1)\n[7]',
    'Q: How many at first?\nAnswer: 6\nQ: And then?\nAnswer: 7\n#### 7',
  ];
  assertPaid(replies, '7');
  assertPaid(['Question 1: [6]\nQuestion 2: [7]'], '6, 7', ['6', '6, 7']);
});
