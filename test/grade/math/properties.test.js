import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { goldFromSolution, goldProblem, gradeMath } from '../../../dist/grade/math.js';
import { constantValue } from '../../../dist/grade/math/evaluate.js';
import { parse } from '../../../dist/grade/math/parse.js';
import { HOSTILE } from './hostile.js';

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 20_240_229, numRuns });
const matches = (answer, gold) => gradeMath(`\\boxed{${answer}}`, gold, 'strict').correct;

const PIECES =
  String.raw`0 1 2 12 000 .5 1e9 x y n e i A f(x) + - * / ^ _ ! % = < , : | ( ) [ ] { } \{ \} & \\ $ ° ' . \pm \le \in
  \cup \infty \pi \frac \sqrt \binom \log \sin \max \lfloor \rfloor \approx \text{ \overline \begin{pmatrix} \end{pmatrix} or cm`.split(
    /\s+/,
  );
const CUES = ['\\boxed{', '####', '\nA:', 'answer is ', '<answer>', '</answer>', '<think>', '</think>', '\n', ' '];
const joined = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((parts) => parts.join(' '));
const noise = fc.oneof(joined([...PIECES, ...CUES], 30), fc.string({ unit: 'binary' }));

const { expression } = fc.letrec((tie) => {
  const combine = (write) => fc.tuple(tie('expression'), tie('expression')).map(([a, b]) => write(a, b));
  return {
    expression: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('1', '2', '7', '0.25', 'x', 'y', '\\pi', '\\sqrt{3}'),
      combine((a, b) => `(${a}+${b})`),
      combine((a, b) => `(${a})\\cdot(${b})`),
      combine((a, b) => `\\frac{${a}}{${b}}`),
    ),
  };
});

test('nothing throws, and lenient accepts whatever strict does', () => {
  check(1500, noise, fc.oneof(noise, fc.constant('12')), (reply, gold) => {
    goldFromSolution(reply);
    const [strict, lenient] = ['strict', 'lenient'].map((extraction) => gradeMath(reply, gold, extraction));
    assert.ok(lenient.correct || !strict.correct);
  });
  check(2500, joined(PIECES, 6), joined(PIECES, 4), (answer, gold) => typeof matches(answer, gold) === 'boolean');
});

test('every usable gold matches itself', () => {
  const braceless = PIECES.filter((piece) => !/[{}]/.test(piece));
  check(
    3000,
    fc.oneof(joined(braceless, 6), expression),
    (gold) => matches(gold, gold) === (goldProblem(gold) === null),
  );
});

test('an identity of algebra is accepted, and a tiny change to it is not', () => {
  check(300, expression, expression, (a, b) => {
    const gold = `(${a}+${b})^2`;
    const expanded = `(${a})^2+2(${a})(${b})+(${b})^2`;
    assert.ok(matches(expanded, gold));
    assert.ok(!matches(`${expanded}+10^{-30}`, gold));
  });
});

test('fractions match exactly when their cross products do', () => {
  const term = fc.bigInt({ min: 1n, max: 10n ** 60n });
  check(300, term, term, term, fc.constantFrom(0n, 1n), (top, bottom, scale, error) => {
    assert.equal(matches(`\\frac{${top * scale + error}}{${bottom * scale}}`, `${top}/${bottom}`), error === 0n);
  });
});

test("functions agree with JavaScript's Math", () => {
  const peers = {
    sin: Math.sin,
    cos: Math.cos,
    arctan: Math.atan,
    exp: Math.exp,
    ln: Math.log,
    sqrt: Math.sqrt,
    log: Math.log10,
    tanh: Math.tanh,
  };
  check(600, fc.constantFrom(...Object.keys(peers)), fc.integer({ min: 1, max: 40_000 }), (name, steps) => {
    const { top, bottom } = constantValue(parse(`\\${name}{${steps}/1024}`));
    const expected = peers[name](steps / 1024);
    assert.ok(
      Math.abs(Number((top << 100n) / bottom) / 2 ** 100 - expected) <= 1e-14 * Math.max(1, Math.abs(expected)),
    );
  });
});

test('hostile completions get a verdict, and it is no', () => {
  for (const { name, reply, gold } of HOSTILE) {
    assert.equal(goldProblem(gold), null, name);
    assert.equal(gradeMath(reply, gold, 'strict').correct, false, name);
  }
});

test('work is bounded by a budget, which is whole again for the next verdict', () => {
  const { reply, gold } = HOSTILE.find(({ name }) => name === 'long lists');
  assert.match(gradeMath(reply, gold, 'strict').reason, /too large/);
  assert.ok(matches('\\ln 4', '2\\ln 2'));
  check(200, fc.array(fc.integer({ min: 7, max: 999 }), { minLength: 4, maxLength: 30 }), (tower) => {
    assert.ok(!matches(tower.join('^'), '7'));
    assert.ok(matches(`(${tower.join('^')})`, tower.join('^')));
  });
});
