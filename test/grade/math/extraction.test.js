import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extractAnswer, goldFromSolution, gradeMath, stripReasoning } from '../../../dist/grade/math.js';

const r = String.raw;

/** Rows are [completion, gold]; the failure lists every row that was judged otherwise. */
function assertVerdicts(rows, expected) {
  const misjudged = rows.filter(([reply, gold]) =>
    Object.entries(expected).some(([extraction, correct]) => gradeMath(reply, gold, extraction).correct !== correct),
  );
  assert.deepEqual(misjudged, []);
}

test('a declared answer is paid in both modes', () => {
  assertVerdicts(
    [
      ['47+5=52\n52-9=43\nA:43', '43'],
      ['A: -7\n', '-7'],
      ['A: Tom had 5 and got 7. The answer is 12.', '12'],
      ['5 + 7 = 12\n#### 12', '12'],
      ['#### Step 1\nAdd.\n#### 2. Check\nFine.\n#### Final Answer\n12', '12'],
      ['The answer is 12 apples.', '12'],
      ['The answer is 12 apples. Tom had 5 before.', '12'],
      ['The answer is that Tom has 12 apples left.', '12'],
      ['The answer is 12, because 5 + 7 = 12.', '12'],
      ['The answer is 12!', '12'],
      ['The answer is $12!$.', '479001600'],
      ['The answer is **6** such numbers.', '6'],
      ['**Answer: 6** apples', '6'],
      ['The answer is approximately 3.5 hours.', '3.5'],
      ['The final answer is: **$1,200**.', '1200'],
      ['**Answer:** $18.50 per day', '18.5'],
      ['**Final Answer**\n\n$$\n\\frac{1}{2}\n$$', '0.5'],
      [r`Final Answer: The final answer is $16\pi$. I hope it is correct.`, r`16\pi`],
      [r`The answer is \(x^2 + 1\).`, '1+x^2'],
      ['The answers are $1$ and $-2$.', '-2,1'],
      ['The correct answer is (B).', 'B'],
      ['The answer is B. It has 4 sides.', 'B'],
      ['The answer is Sunday.', r`\text{Sunday}`],
      ['The answer is 12. Yes, the answer is correct.', '12'],
      ['Perhaps the answer is 11. No. The final answer is 12.', '12'],
      ['<think>maybe \\boxed{11}</think> <answer> 12 </answer>', '12'],
      ['<answer>\nTom has 12 apples.\n</answer>', '12'],
      ['<answer>So \\boxed{12}</answer>', '12'],
      [r`I will use \boxed{}. So $\boxed{\frac{1}{\sqrt{2}}}$.`, r`\frac{\sqrt2}2`],
      [r`$\boxed 9$`, '9'],
      [r`\boxed{0.5}, that is \boxed{\frac12}`, '1/2'],
      [r`$\boxed{\frac12}$ or $0.5$`, '1/2'],
      [r`One root is \boxed{1}. The other root is \boxed{-2}.`, '1,-2'],
      [r`First \boxed{1}, then \boxed{-2}. Together: \boxed{1, -2}`, '1,-2'],
    ],
    { strict: true, lenient: true },
  );
});

test('a list of guesses, a hedge or unfinished reasoning is paid in neither mode', () => {
  const replies = [
    'The answer is 12 or 13.',
    'The answer is 12 (or 13).',
    'The answer is 12. Or maybe 13.',
    'The answer is 12 apples or 13 apples.',
    'The answer is 12, which could also be 13.',
    'The answer is between 12 and 13.',
    'The answer is not 12.',
    'The answer is less than 13.',
    'The answer is at least 12.',
    'A:12 13',
    'A:12,13',
    'A:12\nA:13',
    '#### 12\n#### 13',
    '<answer>12</answer><answer>13</answer>',
    '<answer>12\n13</answer>',
    '<answer>12. 13.</answer>',
    r`\boxed{12, 13}`,
    r`\boxed{12 \text{ or } 13}`,
    r`\boxed{12} \boxed{13}`,
    r`$\boxed{12}$ or $\boxed{13}$`,
    r`$\boxed{12}$ or 13`,
    r`\boxed{12.5 \pm 0.5}`,
    'It is 12 or 13',
    'It could be 11, 12, 13',
    r`<think>The answer is \boxed{12}`,
    r`<think>hm</think><think>\boxed{12}`,
    r`<think>\boxed{12}</think>`,
  ];
  const rows = replies.flatMap((reply) => ['12', '13'].map((gold) => [reply, gold]));
  assertVerdicts(rows, { strict: false, lenient: false });
});

test('only lenient pays an undeclared answer, an unexplained change of mind or a copied sum', () => {
  assertVerdicts(
    [
      ['5 + 7 = 12', '12'],
      ['On day 3, 12 remain.', '12'],
      ['She has 5, so she pays $1,200.50 in all.', '1200.5'],
      ['It costs $5 and then $12 more', '12'],
      [r`Hence $x = \frac{3}{4}$ is the value of $x$.`, '0.75'],
      ['so 10-12 is -2.', '-2'],
      ['The point is (3, 4).', '(3,4)'],
      [r`So \boxed{12`, '12'],
      ['The answer is 11. The answer is 12.', '12'],
      ['A:47+5-9', '43'],
    ],
    { strict: false, lenient: true },
  );
});

test('the verdict carries the answer as written and a reason', () => {
  const verdict = (reply) => gradeMath(reply, '5\\text{ cm}', 'strict');
  assert.deepEqual(verdict(r`\boxed{\frac{10}2}`), {
    correct: true,
    extracted: r`\frac{10}2`,
    reason: 'equivalent to the gold answer',
  });
  assert.deepEqual(verdict('It is 5'), { correct: false, extracted: null, reason: 'no declared final answer' });
  assert.match(verdict(r`\boxed{5} \boxed{6}`).reason, /several/);
  assert.match(verdict('#### 5 km').reason, /unit/);
  assert.match(verdict('<think>').reason, /never closed/);
  assert.equal(extractAnswer('The final answer is: **$1,200**.', 'strict'), '$1,200');
  assert.equal(extractAnswer('I do not know.', 'lenient'), null);
});

test('stripReasoning keeps what follows the reasoning', () => {
  assert.equal(stripReasoning('plain'), 'plain');
  assert.equal(stripReasoning('<think>a</think>b'), 'b');
  assert.equal(stripReasoning('opened by the template</think>b'), 'b');
  assert.equal(stripReasoning('<think>a'), null);
});

test('goldFromSolution reads a hash line or the last box', () => {
  assert.equal(goldFromSolution('5+7=<<5+7=12>>12\n#### 1,200'), '1,200');
  assert.equal(goldFromSolution(r`\boxed{1} then \boxed{\{2\}}`), r`\{2\}`);
  assert.equal(goldFromSolution('#### Solution\nSo \\boxed{3}.'), '3');
  assert.equal(goldFromSolution('The total is 12.'), null);
});
