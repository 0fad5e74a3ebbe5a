import assert from 'node:assert/strict';
import { test } from 'node:test';
import { extractAnswer, gradeMath } from '../../../dist/grade/math.js';

// Each line is `reply  ==  gold` or `reply  !=  gold`. `[[7]]` stands for a box, and `⏎` for a new line.
const CASES = {
  'a unit in brackets': String.raw`
    [[6]]  ==  6 (pears)
    [[6 \text{ (pears)}]]  ==  6
    The answer is 6 pears.  ==  6 (pears)
    [[7]]  !=  6 (pears)
    [[2.5]]  ==  2.5 (m)
    [[2.5 km]]  !=  2.5 (m)
    [[40 ft^2]]  ==  40 (sq. ft)
    [[12]]  ==  12 (third graders)
    [[12 t-shirts]]  ==  12 (t-shirts)
    [[12 DVDs]]  ==  12 (DVDs)
    [[4, 9]]  ==  4 (CDs); 9 (km/hour)
    [[3]]  ==  3 (dozen)
    [[6]]  ==  6（个）
    [[4]]  ==  4 (five-cent coins)
    [[4 five-cent coins]]  ==  4 (five-cent coins)
    [[4]]  ==  4 (halves)
    [[2]]  !=  2 (a-b)
    [[2]]  !=  2 (x)
    [[2m]]  ==  2(m)
    [[2 (or three)]]  !=  2
    [[2 (million)]]  !=  2`,
  'other languages': String.raw`
    La respuesta es 21 días.  ==  21
    La réponse finale est 21 ans.  ==  21
    Die Antwort lautet: 21 Stück.  ==  21
    Ответ: 21 рубль.  ==  21
    Ответ — 21.  ==  21
    答：小红还有21本书。  ==  21
    答案是21，因为3×7=21。  ==  21
    答えは21個です。  ==  21
    정답은 21개입니다.  ==  21
    คำตอบคือ ๒๑ บาท  ==  21
    Jibu ni mayai 21.  ==  21
    উত্তর হল ২১টি।  ==  21
    సమాధానం 21 రోజులు.  ==  21
    Die Antwort ist 1.200,50 €.  ==  1200.5
    La réponse est 2,5.  ==  2.5
    La réponse est 2,5.  !=  2
    La respuesta es 3.141.  ==  3.141
    La respuesta es 1,200.  ==  1200
    [[2{,}5]]  ==  2.5
    [[21\text{ Prozent}]]  ==  0.21
    [[21\text{千克}]]  ==  21 kg
    [[21\text{厘米}]]  !=  21 m
    答案是21或22。  !=  21
    答案是不到21个。  !=  21
    答案是21个半。  !=  21
    Ответ: не 21.  !=  21
    La respuesta es 21 o 22.  !=  21
    La respuesta es menos 21.  !=  21
    答えは21ではありません。  !=  21
    정답은 21 이하입니다.  !=  21
    答案是21的三倍。  !=  21
    答案是大约21个。  ==  21
    Het antwoord is minder dan 21.  !=  21
    Die Antwort ist kleiner als 21 Euro.  !=  21
    Réponse : inférieure à 21 ans  !=  21
    Réponse : Elle a 21 ans.  ==  21
    Antwort: Die Summe ist 21.  ==  21
    La réponse est environ 21.  ==  21
    [[2\alpha]]  !=  2`,
  'words that multiply': String.raw`
    [[3 dozen eggs]]  !=  3
    [[3 dozen eggs]]  ==  36
    [[3 hundred thousand]]  ==  300000
    [[3 eighths]]  !=  3
    答案是3万元。  !=  3
    答案是3万元。  ==  30000
    Ответ: 3 тысячи.  ==  3000
    Đáp án là 3 triệu.  ==  3000000
    Jawabannya adalah 3 ribu.  !=  3
    [[3 \text{ k}]]  !=  3
    [[3 \text{ K}]]  ==  3
    [[3 gross]]  !=  3
    La respuesta es 3 docenas.  !=  3`,
  'prose around the number': String.raw`
    The answer is 48, the count of seats in one hall.  ==  48
    The answer is 48 seats; the rest stand.  ==  48
    The answer is $48$ — the product of 6 and 8.  ==  48
    The answer is 48 seats in 6 rows.  ==  48
    The answer is 48, not 47.  ==  48
    The answer is 48, not 47.  !=  47
    The answer is 48 (6 x 8).  ==  48
    The answer is 48 (6 rows of 8).  ==  48
    The answer is 120 minutes (2 hours).  ==  120
    The answer is 48 (47).  !=  48
    The answer is 48 (47).  !=  47
    The answer is 48 (49 if he stays).  !=  48
    The answer is 48, though it might be 49.  !=  48
    The answer is 48, plus the driver.  !=  48
    The answer is 48, and 49.  !=  48
    The answer is 48, then 49, then 50.  !=  48
    The answer is 48, along with 49 and 50.  !=  48
    The answer is 48, with 49 equally likely.  !=  48
    The answer is 48, times 3.  !=  48
    The answer is 48, with a remainder of 2.  !=  48
    The answer is 48 (in millions).  !=  48
    The answer is 48 parts in 50.  !=  48
    The answer is 48, with equality at $x = 2$.  ==  48
    The answer is 4.85 (rounded to 2 decimal places).  ==  4.85
    The answer is a divisor of 48.  !=  48
    The answer is a loss of $48.  ==  48
    The answer is the inverse of 48.  !=  48
    The answer is 48 (see step 2).  ==  48
    The answer is a total of 48.  ==  48
    Answer: Her bill comes to $48.  ==  48
    The answer is x = 4, the only root.  ==  4
    Answer: There are 7 values of $k$.  ==  7
    The answer is 2 (x + 1).  ==  2x+2
    The answer is 2 - sqrt(3).  !=  2
    The answer is 3 in 10.  !=  3
    The answer is 2 hours and 30 minutes.  !=  2
    Answer: The least $k$ for which $k^2 > 40$ is 7.  ==  7
    Answer: The sum of the first 3 terms is $\frac72$.  ==  3.5
    Answer: The least $k$ is 7 or 8.  !=  7
    Answer: The least $k$ is not 7.  !=  7`,
  bullets: String.raw`
    **Answer:**⏎⏎- 5 cats  ==  5
    Answer:⏎- 5 cats  !=  -5
    Answer:⏎• -5  ==  -5
    Answer:⏎-5  ==  -5
    Answer: - 5  ==  -5
    <answer>⏎- 5⏎</answer>  ==  -5
    <answer>⏎- \frac{2}{7}⏎</answer>  !=  2/7
    <answer>⏎- y + 2⏎</answer>  ==  2-y
    <answer>⏎- 5 cats⏎</answer>  ==  5
    <answer>⏎- 5⏎- 6⏎</answer>  ==  5, 6
    Answer:⏎- \sqrt{2}  ==  -\sqrt2
    Answer:⏎- 5⏎- 6  !=  5
    Answer:⏎- 5⏎- Then 6  !=  5
    <answer>5⏎It is 6</answer>  !=  5
    Answer:⏎- 5⏎- 6  ==  5, 6`,
  'grouped digits': String.raw`
    The answer is 12 500 bricks.  ==  12500
    [[x = 12\ 500]]  ==  12500
    [[12'500]]  ==  12500
    [[1,25,000]]  ==  125000
    The answer is 12 500.  !=  12`,
  'printed doubles': String.raw`
    [[0.14285714285714285]]  ==  \frac17
    [[-1.4142135623730951]]  ==  -\sqrt2
    [[0.30000000000000004]]  ==  0.3
    [[(66.66666666666667\%, 1)]]  ==  (2/3, 1)
    [[0.142857142857]]  !=  \frac17
    [[0.14285714285724285]]  !=  \frac17
    [[1000000000000000.5]]  !=  10^{15}`,
  'false equations': String.raw`
    [[8 = 9]]  !=  9
    [[8.5 = 9]]  !=  9
    [[x = 8 = 9]]  !=  x = 9
    [[2 \times 4 = 9]]  !=  9
    [[8 \approx 9]]  !=  9
    [[8 = 9, 1]]  !=  1, 9
    [[e = 0.5]]  ==  0.5
    [[2/3 = 0.67]]  ==  0.67
    [[2/3 = 66.7\%]]  ==  66.7\%
    [[8.6 \approx 9]]  ==  9
    [[1234 \approx 1200]]  ==  1200`,
};

for (const [kind, lines] of Object.entries(CASES)) {
  test(`wording: ${kind}`, () => {
    const misjudged = lines
      .trim()
      .split(/\n */)
      .filter((line) => {
        const [written, relation, gold] = line.split(/ {2}([=!]=) {2}/);
        const reply = written.replace(/\[\[(.*)\]\]/, '\\boxed{$1}').replaceAll('⏎', '\n');
        return ['strict', 'lenient'].some((mode) => gradeMath(reply, gold, mode).correct !== (relation === '=='));
      });
    assert.deepEqual(misjudged, []);
  });
}

test('a tolerance is a share of the gold, and holds for each number of an answer', () => {
  const accepts = ([reply, gold], tolerance) => gradeMath(`\\boxed{${reply}}`, gold, 'strict', tolerance).correct;
  const near = [
    ['4.47 \\times 10^{33}', '4.5e33'],
    ['-2.01e-13', '-2e-13'],
    ['v = \\sqrt{2} \\text{ m/s}', '1.41'],
    ['(0.333, 2)', '(1/3, 2)'],
    ['41.9^\\circ', '41.8'],
  ];
  const far = [
    ['101', '100'],
    ['3e-13', '2e-13'],
    ['0.001', '0'],
    ['-1.41', '1.41'],
    ['1.41, 1.42', '1.41'],
    ['1.41 km', '1.41 cm'],
    ['1.001x', 'x'],
  ];
  assert.deepEqual(
    [...near, ...far].filter((pair) => accepts(pair, 0.01)),
    near,
  );
  assert.ok(!near.some((pair) => accepts(pair, 0)));
});

test('an answer in words keeps what the maths grader takes for a remark', () => {
  assert.equal(extractAnswer('The answer is 10 Downing Street, London.', 'strict'), '10 Downing Street, London');
  assert.equal(extractAnswer('答案是公元1949年。', 'strict'), '公元1949年');
});
