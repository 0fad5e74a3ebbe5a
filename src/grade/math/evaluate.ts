// Decides whether two expressions are equal by calculating both, at fixed sample points if they have variables.
import { deriveSeed } from '../../util/random.js';
import { attempt, incalculable, spend } from './budget.js';
import * as complex from './complex.js';
import type { Complex } from './complex.js';
import { FUNCTIONS } from './functions.js';
import * as real from './real.js';
import { apply, contains, identical, isVariable, number, rewrite, symbol, uses, type Tree } from './tree.js';

type Point = (variable: string) => Complex;

const CONSTANTS = new Map(Object.entries({ π: complex.PI, e: complex.E, i: complex.I }));
const TEN = complex.of(real.whole(10));
/** A few roundings of a double, as a share of its value. */
const DOUBLE_ERROR = 1e-15;
const SMOOTH_POINTS = 4;
/** Enough consecutive integers to meet every remainder of a small divisor. */
const STEPWISE_POINTS = 12;

function evaluate(tree: Tree, point: Point): Complex {
  spend(1);
  if (tree.kind === 'number') return complex.of(real.decimal(tree.digits));
  if (tree.kind === 'symbol' && tree.name !== '∞') return CONSTANTS.get(tree.name) ?? point(tree.name);
  if (tree.kind !== 'apply') throw incalculable;
  const values = tree.items.map((item) => evaluate(item, point));
  const [first, second] = values as [Complex, Complex];
  switch (tree.operator) {
    case 'add':
    case 'multiply':
    case 'divide':
    case 'power':
      return values.reduce(complex[tree.operator]);
    case 'negate':
      return complex.negate(first);
    case 'percent':
      return complex.divide(first, complex.of(real.whole(100)));
    case 'degrees':
      return complex.multiply(first, complex.divide(complex.PI, complex.of(real.whole(180))));
    case 'log':
      return FUNCTIONS.log(first, values.length > 1 ? second : TEN);
    case 'plusMinus':
      throw incalculable;
    default:
      return (FUNCTIONS[tree.operator] as (...values: Complex[]) => Complex)(...values);
  }
}

const isSignPower = (node: Tree): boolean =>
  node.kind === 'apply' && node.operator === 'power' && identical(node.items[0]!, apply('negate', number('1')));

/**
 * Variables are positive, as lengths and masses are, unless an absolute value shows that signs matter. Beside a floor
 * or a factorial, the usual names of counts take whole values.
 */
function samplePoints(both: Tree): Point[] {
  if (!contains(both, isVariable)) return [() => complex.ZERO];
  const needsIntegers = uses(both, 'factorial', 'binomial');
  const isStepwise = needsIntegers || uses(both, 'floor', 'ceil', 'min', 'max') || contains(both, isSignPower);
  const isSigned = uses(both, 'abs');
  return Array.from({ length: isStepwise || isSigned ? STEPWISE_POINTS : SMOOTH_POINTS }, (_, index) => (variable) => {
    spend(2);
    const draw = deriveSeed(variable, index);
    if (needsIntegers || (isStepwise && /^[jkmnKMN]$/.test(variable))) {
      return complex.of(real.whole(index < 8 && variable === 'n' ? 8 + index : 2 + (draw % (index < 8 ? 11 : 97))));
    }
    const scale = isStepwise || isSigned ? 3 ** (index % 4) : 1 + (index % 2);
    const sign = isSigned && Math.floor(draw / 2 ** 40) % 2 ? -1 : 1;
    return complex.of(real.fraction(BigInt(sign * scale * (200_000 + (draw % 1_500_007))), 1_000_003n));
  });
}

/** Whether `accept` holds at every point where both have a value, and there are enough of those. */
function holdsThroughout(a: Tree, b: Tree, accept: (x: Complex, y: Complex) => boolean): boolean {
  const points = samplePoints(apply('add', a, b));
  let agreed = 0;
  for (const point of points) {
    const accepted = attempt(() => accept(evaluate(a, point), evaluate(b, point)));
    if (accepted === false) return false;
    if (accepted) agreed++;
  }
  return agreed >= Math.min(3, points.length);
}

/** `25%` without its sign, `-30°` without its degrees; null if there is no such mark on the whole value. */
function withoutMark(tree: Tree): Tree | null {
  if (tree.kind !== 'apply') return null;
  if (tree.operator === 'percent' || tree.operator === 'degrees') return tree.items[0]!;
  if (!['negate', 'multiply', 'divide', 'add'].includes(tree.operator)) return null;
  const last = withoutMark(tree.items.at(-1)!);
  return last && { ...tree, items: [...tree.items.slice(0, -1), last] };
}

/** `\frac12\%` and `1/2\%` both mark the whole fraction. */
function withMarkOutside(tree: Tree): Tree {
  const bare = withoutMark(tree);
  const isFraction = tree.kind === 'apply' && tree.operator === 'divide';
  return bare && isFraction ? apply(uses(tree, 'percent') ? 'percent' : 'degrees', bare) : tree;
}

const withNaturalLog = (tree: Tree): Tree =>
  rewrite(tree, (node) =>
    node.kind === 'apply' && node.operator === 'log' && node.items.length === 1
      ? apply('log', node.items[0]!, symbol('e'))
      : node,
  );

export function constantValue(tree: Tree): real.Real | null {
  return contains(tree, isVariable) ? null : attempt(() => complex.asReal(evaluate(tree, () => complex.ZERO)));
}

/** A decimal such as 0.3333333333333333 is a printed double, and means no more than its first 15 digits. */
const isPrintedDouble = (node: Tree): boolean =>
  node.kind === 'number' &&
  /\.\d{3}/.test(node.digits) &&
  /^\d{13,}[1-9]$/.test(node.digits.replace(/^[0.]+|\.|e.*/gi, ''));

function isWithin(tolerance: number, completion: Tree, gold: Tree): boolean {
  const error = constantValue(
    apply('abs', apply('add', apply('divide', completion, gold), apply('negate', number('1')))),
  );
  return error !== null && real.isLess(error, real.decimal(String(tolerance)));
}

/** Two constants may differ by less than `tolerance`, as a share of the gold. */
export function equalExpressions(completion: Tree, gold: Tree, tolerance = 0): boolean {
  if (identical(completion, gold)) return true;
  const allowed = Math.max(tolerance, contains(apply('add', completion, gold), isPrintedDouble) ? DOUBLE_ERROR : 0);
  const agree = (a: Tree, b: Tree): boolean =>
    holdsThroughout(a, b, complex.equal) || (allowed > 0 && isWithin(allowed, a, b));
  if (agree(withMarkOutside(completion), withMarkOutside(gold))) return true;
  const [bareReply, bareGold] = [withoutMark(completion), withoutMark(gold)];
  if (!bareReply !== !bareGold && agree(bareReply ?? completion, bareGold ?? gold)) return true;
  return uses(completion, 'log') !== uses(gold, 'log') && agree(withNaturalLog(completion), withNaturalLog(gold));
}

/** Whether `a` is a fixed non-zero multiple of `b`, as the sides of one equation written two ways are. */
export function proportional(a: Tree, b: Tree, mustBePositive: boolean): boolean {
  if (!contains(a, isVariable) || !contains(b, isVariable)) return false;
  let first: Complex | undefined;
  return holdsThroughout(a, b, (x, y) => {
    const ratio = complex.divide(x, y);
    first ??= ratio;
    return !complex.isZero(ratio) && complex.equal(ratio, first) && !(mustBePositive && real.isNegative(ratio.re));
  });
}
