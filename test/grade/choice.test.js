import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeChoice } from '../../dist/grade/choice.js';

const OPTIONS = ['A car', '12 km', 'vitamin D', 'None of these'];

// completion, then what strict and lenient extraction read
const REPLIES = [
  ['B', 'B'],
  ['(b)', 'B'],
  ['B) 12 km', 'B'],
  ['12 km.', 'B'],
  ['So the answer is **B**.', 'B'],
  ['**Answer:** (C) vitamin D', 'C'],
  ['The correct option is D because A and B fail.', 'D'],
  ['The answer is B. A is too small, and C is too large.', 'B'],
  ['The answer is B, since A and C are not lengths.', 'B'],
  ['The final answer is $\\boxed{\\text{(B)}}$.', 'B'],
  ['<answer> D </answer>', 'D'],
  ['Working.\n#### C', 'C'],
  ['The answer is:\n\nB', 'B'],
  ['The answer is A car.', 'A'],
  ['The answer is vitamin D.', 'C'],
  ['The answer is A. No, wait: the answer is C.', 'C'],
  ['<think>The answer is A.</think>B', 'B'],
  ['Thinking it over.\n\nD', 'D'],
  ['The answer is a length.', null],
  ['The answer is E.', null],
  ['The answer is A or B.', null],
  ['Answer: A, B, C, D', null],
  ['The answer is (A) or (C)', null],
  ['\\boxed{A} \\boxed{B}', null],
  ['A\nB\nC\nD', null],
  ['<think>The answer is B.', null],
  ['', null],
  // An option, and then why.
  ['B. 12 km\n\nExplanation: the others are not lengths.', 'B'],
  ['**B) 12 km**\n\nA. A car: no length.\nC. vitamin D: no length.', 'B'],
  ['(B) 12 km, because A and C are no lengths.', 'B'],
  ['B\nOnly that is a length, unlike C.', 'B'],
  ['A. A car\nNo length.\nB. 12 km\nA length.', null],
  ['A. A car B. 12 km C. vitamin D D. None of these', null],
  ['B. 12 km\nOr maybe C.', null],
  // Full-width forms, and other languages.
  ['Answer：Ｂ', 'B'],
  ['答案是（B）。', 'B'],
  ['综上，故选B。', 'B'],
  ['答案：【B】', 'B'],
  ['正确答案是选项A，因为B不对。', 'A'],
  ['答えはBです。', 'B'],
  ['정답은 B입니다.', 'B'],
  ['La respuesta correcta es la B.', 'B'],
  ['Réponse : B', 'B'],
  ['Die Antwort ist A, weil B falsch ist.', 'A'],
  ['Ответ: B', 'B'],
  ['答案：B或C', null],
  ['答案：B、C', null],
  ['答案：B和C', null],
  ['Antwort: B oder C', null],
  // Softer words.
  ['Answer: I think it is B', 'B'],
  ["I believe it's **B**.", 'B'],
  ['Comparing them, option B is correct.', 'B'],
  ['__Answer__: __B__', 'B'],
  ['The answer is most likely (B).', 'B'],
  ['The answer is B, not C.', 'B'],
  ['The answer is B. Option C might tempt some.', 'B'],
  ['I think it is B or C.', null],
  ['The answer is B. Or maybe C.', null],
  ['The answer is (B) 12 km or (C) vitamin D', null],
  ['The answer is B. Alternatively, the answer is C.', null],
  ['Answer: A\nAnswer: C\nAnswer: B', null],
  // Articles.
  ['I think it is A length.', null],
  ['Answer: A Roman mile', null],
  ['The answer is a (long) way.', null],
  // Corrections, and a question of its own.
  ['\\boxed{A}. Wait, that is no length: \\boxed{B}', 'B'],
  ['The answer is B. Wait, it is C.', 'C'],
  ['The answer is C. Actually it is B.', 'B'],
  ['The answer is B.\nIncorrect option:\nA', 'B'],
  ['C. vitamin D\n\nSorry, I misread. The answer is B.', 'B'],
  ['B\n\nQuestion: Which is red?\nA. sky\nB. grass\nC. blood\nAnswer: C', 'B'],
  ['D. None of these, because not one is a mass.\n\nQuestion: Which is green?\nAnswer: B', 'D'],
  // Going through the options, and lists.
  ['B. 12 km - too far\nC. vitamin D - fits', null],
  ['B) 12 km, which is far.\nWhy?\nC) vitamin D, which fits.', null],
  ['Answer:\nB. 12 km is far\nC. vitamin D fits', null],
  ['Answer:\n- B\n- C', null],
  ['Answer: B; C; D', null],
  ['\\boxed{B \\quad C}', null],
  ['Answer: B or vitamin D', null],
  ['Answer: B. C is also correct.', null],
  ['Answer: B. A, C, and D are incorrect.', 'B'],
  // Ruled out, taken back, or about another case.
  ['Answer: B is wrong.', null],
  ['答案：B不对，应该是C', 'C'],
  ['\\boxed{C} rather than \\boxed{B}', 'C'],
  ['The answer is B. Wait, no, C.', 'C'],
  ['The answer is C. A common wrong answer is B.', 'C'],
  ['C. vitamin D\n\nExplanation: for lengths, it is B.', 'C'],
  ['The answer is B. For food, the answer would be C.', 'B'],
  ['For a length, the answer would be B.', 'B'],
  ['Answer: C\n\nThe sky is\nA. red\nB. blue\nAnswer: B', 'C'],
  ['Answer: C\n\nWhich is a length?\nA. A car\nB. 12 km\nWait, it is B.', 'B'],
  // More ways to give one.
  ['B. 12 km is meant, since it is a length.', 'B'],
  ['B (12 km)', 'B'],
  ['Option B', 'B'],
  ['{"answer": "B"}', 'B'],
  ['<answer>The answer is B</answer>', 'B'],
  ['A runner covers that, so I would pick B here', null, 'B'],
  ['C. It is made in the skin, unlike (A).', null, 'C'],
  ['The distance comes to 12 km in all.', null, 'B'],
];

for (const [reply, strict, lenient = strict] of REPLIES) {
  test(`reads ${JSON.stringify(reply)}`, () => {
    for (const [extraction, expected] of Object.entries({ strict, lenient })) {
      const { extracted, correct } = gradeChoice(reply, 'B', extraction, OPTIONS);
      assert.deepEqual(
        { extraction, extracted, correct },
        { extraction, extracted: expected, correct: expected === 'B' },
      );
    }
  });
}

test('the gold may be a letter, a text or an index', () => {
  for (const gold of ['B', '(b)', '12 km', '1']) assert.ok(gradeChoice('B', gold, 'strict', OPTIONS).correct, gold);
  assert.ok(gradeChoice('The answer is (B).', 'B', 'strict').correct);
  assert.match(gradeChoice('B', '7', 'strict', OPTIONS).reason, /gold answer names no option/);
});

test('options that differ only in letter case stay apart', () => {
  const genes = ['AA', 'Aa', 'aa'];
  assert.equal(gradeChoice('The answer is aa.', 'C', 'strict', genes).correct, true);
  assert.equal(gradeChoice('The answer is aa.', 'A', 'strict', genes).correct, false);
});

test('where only the prompt lists the options, they may run past J', () => {
  for (const reply of ['(Q)', 'Q', 'So the answer is (Q).', '(Q) sixteen\n\nI counted.'])
    assert.ok(gradeChoice(reply, '(Q)', 'strict').correct, reply);
  for (const reply of ['The answer is (B) or (Q).', '(B) two (C) three\n(D) four', 'A. one B. two C. three'])
    assert.equal(gradeChoice(reply, '(B)', 'strict').extracted, null, reply);
  assert.ok(gradeChoice('Answer: B\nC: wrong.', '(B)', 'strict').correct);
  assert.ok(gradeChoice('The answer is (B) X and Y.', '(B)', 'strict').correct);
});
