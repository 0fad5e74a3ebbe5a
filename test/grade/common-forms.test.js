import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gradeChoice } from '../../dist/grade/choice.js';
import { gradeMath } from '../../dist/grade/math.js';

const METALS = ['iron', 'copper', 'zinc', 'gold'];

// completion, and the option that it chooses
const CHOICES = [
  ['The answer is C. Explanation:\nA. iron rusts.', 'C'],
  ["The answer is (C). Here's why:\n\n- A. iron - rusts.\n- B. copper - soft.", 'C'],
  ["The correct answer is C. Let's go through each option:\n\nA) iron: rusts.\nB) copper: soft.", 'C'],
  ['The answer is C. Or maybe:\nA. iron rusts.', null],
  ['The answer is C. Why the other options fail:\nA. iron rusts.', 'C'],
  ['Answer: C. zinc coats.\nA. iron rusts.', null],
  ['The correct answer is:\n\\[ \\text{(a) 4:1, (b) 1:4} \\]\n\nThe answer is (C).', 'C'],
  ['The answer is (a) because 2 is even, unlike (b) here.', 'A'],
  ['Option (C) is correct because it is a metal.', 'C'],
  ['Option (C) is correct because it is a metal.\n\nTherefore, the correct answers are (A) and (C).', null],
  ['Option (A) is correct because the iron is a metal.\nOption (C) is correct because it is a metal.', null],
  ['Option (A) is correct because it is hard. Wait, that is wrong.\nOption (C) is correct because it coats.', 'C'],
  ['Option (A) is correct because it is hard.\nOption (C) is correct because it coats.\nThe answer is (C).', 'C'],
  ['Option C is correct because it coats. Option D is also correct because it shines.', null],
  ['Option A is correct because it rusts. Option C is correct.', null],
  ['Option A is correct, since it rusts. Option C is correct, since it coats.', null],
  ['Option C is correct. Option D is correct too.', null],
  ['Option A is correct because it rusts, but we want the coating. Therefore, option C is correct.', 'C'],
  ['Answer: C\n\nThe correct answers are C and D.', null],
  ['Answer: C\n\nIt is the false one. The correct options are A and B.', 'C'],
  [
    'Let us look at each answer:\n\n**A. iron:**\nIt rusts.\n\n**B. copper:**\nIt is soft.\n\nOption C is correct.',
    'C',
  ],
  ['Answer:\nA. iron\n- rusts\nB. copper\n- soft\nC. zinc\n- correct', null],
  ['Answer:\nA. Consider iron:\nB. Consider copper:\nC. Consider zinc: works.', null],
  ['Answer:\nA. iron\n\nThe others:\nB. copper\n- soft\nC. zinc\n- brittle', 'A'],
  ['Answer:\n**A. iron**\n\nIt is hard.\n\nB. copper is soft.', 'A'],
  ['### Answer\n**C. zinc**\n\n### Explanation\nIt coats iron.', 'C'],
  ['### Answer\nA metal that coats iron is needed.\nOption C is correct.', 'C'],
];

test('an explanation is no second option, and two options argued for are no choice', () => {
  for (const [reply, option] of CHOICES)
    assert.equal(gradeChoice(reply, 'C', 'strict', METALS).extracted, option, reply);
});

// completion, gold, and whether it is paid
const MATHS = [
  ['**Final Answer:** She makes $18 a day.', '18', true],
  ['The answer is $18 an hour.', '18', true],
  ['The answer is 18 each week.', '18', true],
  ['The answer is $18 every month.', '18', true],
  ['The answer is 18 a', '18', false],
  ['**Final Answer:** 12 ✅', '12', true],
  ['Final Answer: $\\frac12$ ✔️', '0.5', true],
  ['**Final Answer:** 12 ❌', '12', false],
  ['**Answer:** $\\frac{3}{4}$ (or 0.75)', '3/4', true],
  ['**Answer:** $\\frac{3}{4}$ (or 0.7)', '3/4', false],
  ['**Answer:** $\\frac{3}{4}$ (or 0.7)', '0.7', false],
  ['### Answer\n12', '12', true],
  ['## **Answer**\n\n**12**\n\nShe has that many left.', '12', true],
  ['### Answer\n12 or 13', '12', false],
  ['### Answer\n16 eggs are laid.\nShe sells some.', '16', false],
  ['**Answer:**\n1. She has 16 eggs.\n2. She makes $18.', '1', false],
  ['**Answer:**\n1. She has 16 eggs.\n2. She makes $18.', '16', false],
  ['**Answer:**\n1. That is the only root.', '1', true],
  ['The answer is 1. The steps:\n1. Add.\n2. Halve.', '1', true],
  ['Answer: 1. Tom has 5 apples.\n2. He buys 7.\n3. He has 12 apples.', '1', false],
  ['Final Answer:\n1. **12 apples**', '1', false],
  ['Final Answer:\n1. **12 apples**', '12', true],
  ['$\\boxed{\\frac{3}{4}}$ (or 0.75).', '3/4', true],
  ['$\\boxed{\\frac{3}{4}}$ (or $0.75$)', '3/4', true],
  ['$\\boxed{\\frac{3}{4}}$ (or \\(0.75\\)).', '3/4', true],
  ['$\\boxed{\\frac{3}{4}}$ (or 0.7).', '3/4', false],
  ['$\\boxed{\\frac{3}{4}}$ (or 0.75) or 13', '3/4', false],
  ['### Answer\n$$\n12\n$$', '12', true],
  ['### Answer\n\\[\n12\n\\]', '12', true],
  ['### Answer\nx = 12', '12', true],
  ['### Answer\n12 apples.\n\nHope this helps!', '12', true],
  ['### Answer\r\n12\r\n\r\nShe has that many left.', '12', true],
  ['### Answer\n$$\n12\n$$\nThen add 1.', '12', false],
];

test('rates, ticks, restatements, headings and numbered lists', () => {
  for (const [reply, gold, isPaid] of MATHS) assert.equal(gradeMath(reply, gold, 'strict').correct, isPaid, reply);
});
