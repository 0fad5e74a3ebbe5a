import assert from 'node:assert/strict';
import { test } from 'node:test';
import { goldProblem, gradeMath } from '../../../dist/grade/math.js';

// Each line is `reply  ==  gold` or `reply  !=  gold`.
const CASES = {
  numbers: String.raw`
    016  ==  16
    27  ==  27.0
    \text{13}  ==  13
    **73**  ==  73
    −５  ==  -5
    twelve  ==  12
    1,200  ==  1200
    1200  ==  1,\!200
    1{,}200.50  ==  \$1200.5
    1\,000\,000  ==  10^6
    1 000 000  ==  1000000
    1.2 \text{ million}  ==  1,200,000
    5 \text{ million}  !=  5
    4.5 \times 10^{33}  ==  4.5e33
    4.5 × 10⁻³  ==  0.0045
    4.5e33  !=  4.5e32
    12 13  !=  1213
    12 13  !=  156
    12,13  !=  1213
    0, 1  !=  1,000
    \pm 2021  !=  2021
    9007199254740993  !=  9007199254740992
    52  ==  52_8
    -37_{8}  ==  -37_8
    52_9  !=  52_8
    42  !=  52_8`,
  fractions: String.raw`
    0.5  ==  \frac12
    ½  ==  \dfrac{2}{4}
    \frac{9}{5}  ==  1\frac{4}{5}
    -1 4/5  ==  -1.8
    \frac{4}{5}  !=  1\frac{4}{5}
    2\frac{\pi}{3}  ==  \frac{2\pi}{3}
    0.1\overline{6}  ==  \frac16
    0.333333  !=  \frac13
    \frac13  ==  0.3333333333333333
    \frac13  !=  0.33
    1/2^{99}  !=  1/2^{98}
    2^{-99}  ==  \frac{1}{2^{99}}
    2^{1009}+1  !=  2^{1009}
    4^{1000}  ==  2^{2000}
    \frac{1}{0}  !=  \frac{2}{0}
    \binom{10}{3}  ==  5!
    {2n \choose n}  ==  \frac{(2n)!}{(n!)^2}
    6:8  ==  \frac34
    4:3  !=  3:4`,
  irrationals: String.raw`
    \frac{1}{\sqrt2}  ==  \frac{\sqrt{2}}{2}
    \sqrt{3+2\sqrt2}  ==  1+\sqrt2
    2√3  ==  sqrt(12)
    \sqrt[3]{-8}  ==  -2
    \sqrt{2}\sqrt{3}-\sqrt{6}  ==  0
    3.14159265358979  !=  \pi
    \pi+10^{-40}  !=  \pi
    \pi+10^{-400}  !=  \pi
    e^{-1000}  !=  0
    pi/4  ==  \tan^{-1} 1
    \arccos(-1/2)  ==  \frac{2\pi}{3}
    \cos 36^\circ  ==  \frac{1+\sqrt5}{4}
    \sin 2^\circ  !=  \sin 2
    \log_2 8  ==  3
    \log 100  ==  2
    \log 4  ==  2\ln 2
    \lfloor \sqrt{2}^2 \rfloor  ==  2
    (1+i)^2  ==  2i
    e^{i\pi/3}  ==  \frac12+\frac{\sqrt3}{2}i
    \sqrt{-4}  ==  2i
    \sin(i)  ==  i\frac{e-1/e}{2}
    6+5i  !=  6-5i
    +\infty  ==  \infty
    -\infty  !=  \infty`,
  algebra: String.raw`
    (x+1)^2  ==  x^2+2x+1
    x**2 + 2*x + 1  ==  (x+1)^2
    (x+1)^2  !=  x^2+1
    ab+2a+5b+10  ==  (a+5)(b+2)
    q-p  !=  p-q
    y+1  !=  x+1
    \frac{\cos x}{\sin x}  ==  \cot x
    2\sin x\cos x  ==  \sin 2x
    |x|  !=  x
    \lfloor (n+1)/2 \rfloor  ==  \lceil n/2 \rceil
    \lfloor n/2 \rfloor  !=  n/2
    \lfloor x \rfloor  !=  x
    2r\sqrt{\pi G}  ==  \sqrt{4 \pi G r^{2}}
    g \cdot 2m  ==  2mg
    0  !=  I(0)
    \frac12  !=  \frac{1}{2} abc
    \frac{x}{t}  !=  \frac{dx}{dt}`,
  equations: String.raw`
    x = 5  ==  5
    5  ==  x=5
    y = 3  !=  x = 3
    2+2+2=6  ==  6
    12 = 13  !=  12
    \frac13 \approx 0.33  ==  \frac13
    12 \approx 13  !=  12
    2x - y + 3 = 0  ==  y = 2x + 3
    -10x+14y=8  ==  5x - 7y + 4 = 0
    0  !=  5x - 7y + 4 = 0
    0 = 0  !=  5x - 7y + 4 = 0
    x = x  !=  y = 2x
    x^2 - 1 = 0  !=  0
    f(x) = x+1  ==  $f(z)=z+1$
    a=2, b=1  !=  a=1, b=2
    b=6, c=5  ==  (6,5)
    y - x > 0  ==  x < y
    x > y  !=  x < y`,
  collections: String.raw`
    -2, 1  ==  1,-2
    x = 1 \text{ or } x = -2  ==  1,-2
    84, 69  ==  $69$,$84$
    200, 100  ==  100,200
    1  !=  1,-2
    1, -2, 3  !=  1,-2
    1+\sqrt{19}, 1-\sqrt{19}  ==  1 \pm \sqrt{19}
    -2, 1-\sqrt5, 1+\sqrt5  ==  \{1\pm\sqrt{5},-2\}
    (2, 251, 252)  ==  (2,251,252)
    (2,1)  !=  (1,2)
    (3,2) \text{ and } (1,1)  ==  (1,1), (3,2)
    k\pi, k \in \mathbb{Z}  ==  \pi k
    \text{No solutions}  ==  \emptyset
    \begin{bmatrix} 0.2 \\ -3.6 \end{bmatrix}  ==  \begin{pmatrix} 1/5 \\ -18/5 \end{pmatrix}
    \frac15\begin{pmatrix} 1 \\ -18 \end{pmatrix}  ==  \begin{pmatrix} 1/5 \\ -18/5 \end{pmatrix}
    (1, 2, 3)  ==  \begin{pmatrix} 1 \\ 2 \\ 3 \end{pmatrix}
    \left[\begin{array}{cc} 1 & 2 \\ 3 & 4 \end{array}\right]  ==  \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}
    \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}  !=  \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}
    \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}  !=  \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}`,
  intervals: String.raw`
    (3,4)  !=  (3,4]
    3 < x \le 4  ==  (3,4]
    4 \ge x > 3  ==  (3,4]
    3 \le x \le 4  !=  (3,4]
    [-2, 7]  ==  x \in [-2,7]
    [2, +\infty)  ==  k \geqslant 2
    2  !=  k \geqslant 2
    (3,\infty) \cup (-\infty,2)  ==  (-\infty, 2) \cup (3, \infty)
    x < 2 \text{ or } x > 3  ==  (-\infty, 2) \cup (3, \infty)
    \{x \mid x \ne 2\}  ==  (-\infty, 2) \cup (2, \infty)
    \mathbb{R} \setminus \{2\}  ==  (-\infty, 2) \cup (2, \infty)
    \text{all real numbers}  ==  (-\infty,\infty)`,
  units: String.raw`
    15  ==  15\mbox{ cm}^2
    15 square centimeters  ==  15\mbox{ cm}^2
    15 \text{ m}^2  !=  15\mbox{ cm}^2
    15 \text{ cm}  !=  15\mbox{ cm}^2
    5 m  ==  5
    5m  !=  5
    5  !=  5 m
    3 \, \mathrm{m/s^2}  ==  3
    5 \text{ or more}  !=  5
    5 \text{ and a half}  !=  5
    62.5  ==  62.5%
    0.625  ==  62.5\%
    25 percent  ==  \frac14
    33\frac13\%  ==  \frac13
    0.25\%  !=  25\%
    90  ==  90^\circ
    90 degrees  ==  90^{\circ}
    \frac{\pi}{2}  ==  90°
    \frac{270}{7}^\circ  ==  \frac{270}7\text{ degrees}
    -40^\circ C  ==  -40
    12:00  !=  1:00
    4:30  !=  2:15
    2:20  !=  1:10
    2:15  ==  \frac{2}{15}
    04:30pm  ==  4:30
    4:30 PM  ==  \text{4:30 p.m.}
    4:30 AM  !=  \text{4:30 p.m.}`,
  notations: String.raw`
    {x+1 \over 2}  ==  \frac{x+1}{2}
    1 \over 2  ==  0.5
    {x+1 \over 2}  !=  x+\frac12
    \color{red}{12}  ==  12
    \large 12  ==  12
    \text{Total cost} = \$12  ==  12
    Area = 12  ==  12
    \text{not area} = 12  !=  12
    \text{Area} = 12 \text{ or } 13  !=  12
    12^{\text{th}}  ==  12
    12\,\mu\text{m}  ==  12
    12\,\mu\text{m}  !=  12\text{ m}
    twenty-five  ==  25
    ninety  ==  90
    twenty twelve  !=  32
    [[1,2],[3,4]]  ==  \begin{pmatrix}1&2\\3&4\end{pmatrix}
    [[1,3],[2,4]]  !=  \begin{pmatrix}1&2\\3&4\end{pmatrix}
    \begin{cases}x=1\\y=2\end{cases}  ==  (1,2)
    \begin{cases}x=2\\y=1\end{cases}  !=  (1,2)
    (-oo,1) U (2,oo)  ==  (-\infty,1)\cup(2,\infty)
    x\in\{1,2\}  ==  2, 1
    x\in\{1,2\}  !=  1
    x\in\{1,2\}  !=  (1,2)
    x>2 \text{ and } x\le5  ==  (2,5]
    x<5 and x\ge2  ==  [2,5)
    x>2 \text{ or } x<5  !=  (2,5)
    x>2 \text{ and } y<5  !=  (2,5)`,
  words: String.raw`
    East  ==  \text{east}
    seat  !=  \text{east}
    \textbf{(C)}  ==  C
    C  ==  \text{(C)}
    \textbf{(C)}\ 12  ==  C
    \textbf{(C)}\ 12  ==  12
    (C) or (D)  !=  C
    (C) (D)  !=  C
    A, B, C, D  !=  A
    0 is wrong  !=  0`,
};

for (const [topic, lines] of Object.entries(CASES)) {
  test(`equivalence: ${topic}`, () => {
    const misjudged = lines
      .trim()
      .split('\n')
      .filter((line) => {
        const [reply, relation, gold] = line.trim().split(/ {2}([=!]=) {2}/);
        assert.equal(goldProblem(gold), null, gold);
        return gradeMath(`\\boxed{${reply}}`, gold, 'strict').correct !== (relation === '==');
      });
    assert.deepEqual(misjudged, []);
  });
}

test('an unusable gold is named, and pays nothing even for a copy of itself', () => {
  const problems = [
    ['', /empty/],
    ['$ $', /empty/],
    ['\\text{}', /empty/],
    ['NaN', /placeholder/],
    ['\\frac{1}{2', /unbalanced/],
    ['\\frac{1}', /middle of a formula/],
    ['3 +', /middle of a formula/],
    ['???', /neither maths nor words/],
    ['1'.repeat(1001), /longer than/],
  ];
  for (const [gold, cause] of problems) {
    assert.match(goldProblem(gold) ?? 'usable', cause, gold);
    assert.equal(gradeMath(`#### ${gold}`, gold, 'lenient').correct, false, gold);
  }
});
