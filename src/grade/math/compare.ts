// Whether a completion's answer means the same as the gold. Some allowances run one way, so the order of arguments matters.
import { spend } from './budget.js';
import { claims, difference, isEquation, isFalseEquation, type Relation } from './equations.js';
import { equalExpressions, proportional } from './evaluate.js';
import type { Answer } from './read.js';
import { isPlainlyRegion, regionOf, type Piece } from './regions.js';
import { apply, contains, identical, isScalar, isVariable, number, rewrite, symbol, uses } from './tree.js';
import type { Tree, TreeOf } from './tree.js';

const isCollection = (tree: Tree): tree is TreeOf<'list' | 'set'> => tree.kind === 'list' || tree.kind === 'set';

/** `x`, `f(x)`, `AB`, `\angle ABC` or `(a, b)`: a left side that only names the answer. */
function isName(tree: Tree): boolean {
  if (tree.kind === 'symbol') return true;
  return (
    (tree.kind === 'brackets' || (tree.kind === 'apply' && tree.operator === 'multiply')) && tree.items.every(isName)
  );
}

/** `x ∈ {1, 2}`, which says no more than its set. */
function withoutMembership(tree: Tree): Tree {
  if (tree.kind !== 'relation' || tree.comparisons.join() !== '∈') return tree;
  const [name, set] = tree.items as [Tree, Tree];
  return isName(name) && set.kind === 'set' ? set : tree;
}

function inOrder(a: Tree[], b: Tree[]): boolean {
  return a.length === b.length && a.every((item, index) => same(item, b[index]!));
}

function inAnyOrder<T>(a: T[], b: T[], match: (x: T, y: T) => boolean): boolean {
  const unmatched = [...b];
  return (
    a.length === b.length &&
    a.every((item) => {
      const index = unmatched.findIndex((other) => match(item, other));
      return index >= 0 && unmatched.splice(index, 1).length > 0;
    })
  );
}

/** The members of a list or set, with each `±` taken both ways. */
function members(tree: Tree): Tree[] {
  return (isCollection(tree) ? tree.items : [tree]).flatMap((item) => {
    if (isCollection(item) || !uses(item, 'plusMinus')) return [item];
    const signs = [(term: Tree) => term, (term: Tree) => apply('negate', term)];
    return signs.map((sign) =>
      rewrite(item, (node) => (node.kind === 'apply' && node.operator === 'plusMinus' ? sign(node.items[0]!) : node)),
    );
  });
}

/** How many values an answer holds: the members of a list or set, or the coordinates of a point. */
export const countParts = (tree: Tree): number => Math.max(coordinates(tree)?.length ?? 1, members(tree).length);

/** `f(z) = z` as `f(x) = x`. */
function withStandardParameter(equation: Relation): Tree {
  const name = equation.items[0]!;
  const parameter = name.kind === 'symbol' ? /\((\D)\)$/.exec(name.name)?.[1] : undefined;
  return rewrite(equation.items.at(-1)!, (node) =>
    node.kind === 'symbol' && node.name === parameter ? symbol('·') : node,
  );
}

function sameEquation(completion: Relation, gold: Relation, isAlone: boolean): boolean {
  const [replyName, goldName] = [completion.items[0]!, gold.items[0]!];
  const [replyValue, goldValue] = [completion.items.at(-1)!, gold.items.at(-1)!];
  if (isName(replyName) && isName(goldName)) {
    // A lone unknown may go by any name, but the lines x = 3 and y = 3 differ.
    const isAxis = (name: Tree): boolean => name.kind === 'symbol' && /^[xyz]$/.test(name.name);
    const stem = (name: Tree): string => JSON.stringify(name).replace(/\(\D\)/, '');
    if (stem(replyName) === stem(goldName) || (isAlone && !(isAxis(replyName) && isAxis(goldName)))) {
      if (claims(completion).some((claim) => same(claim, goldValue))) return true;
      if (same(withStandardParameter(completion), withStandardParameter(gold))) return true;
    }
  }
  if (same(replyName, goldName) && same(replyValue, goldValue)) return true;
  return proportional(difference(replyName, replyValue), difference(goldName, goldValue), false);
}

function sameInequality(completion: Relation, gold: Relation): boolean {
  if (completion.comparisons.join() === gold.comparisons.join() && inOrder(completion.items, gold.items)) return true;
  if (![completion, gold].every(({ comparisons }) => /^[<≤>≥≠]$/.test(comparisons.join()))) return false;
  const [a, b] = [completion, gold].map(({ items, comparisons: [comparison] }) => {
    const [left, right] = items as [Tree, Tree];
    const excess = '<≤'.includes(comparison!) ? difference(right, left) : difference(left, right);
    return { excess, sign: comparison!.replace('<', '>').replace('≤', '≥') };
  });
  return a!.sign === b!.sign && proportional(a!.excess, b!.excess, a!.sign !== '≠');
}

function samePiece(a: Piece, b: Piece): boolean {
  return a.hasLow === b.hasLow && a.hasHigh === b.hasHigh && same(a.low, b.low) && same(a.high, b.high);
}

/** The coordinates of a tuple or vector, or of a bare list such as `x = 1, y = 2`. */
function coordinates(tree: Tree): Tree[] | null {
  if (tree.kind === 'matrix') return tree.columns === 1 || tree.columns === tree.items.length ? tree.items : null;
  if (tree.kind === 'brackets') return tree.open === '(' && tree.close === ')' ? tree.items : null;
  if (tree.kind !== 'list') return null;
  const names = tree.items.filter(isEquation).map(({ items }) => JSON.stringify(items[0]));
  return new Set(names).size === names.length ? tree.items : null;
}

function sameCollection(completion: Tree, gold: Tree): boolean {
  const [a, b] = [members(completion), members(gold)];
  if (completion.kind !== 'set' && gold.kind !== 'set') return inAnyOrder(a, b, (x, y) => same(x, y));
  return b.every((y) => a.some((x) => same(x, y))) && a.every((x) => b.some((y) => same(x, y)));
}

const isClockTime = ({ items }: { items: Tree[] }): boolean =>
  items.slice(1).every((item) => item.kind === 'number' && /^[0-5]\d$/.test(item.digits));
const asFraction = (tree: Tree): Tree =>
  tree.kind === 'ratio' && tree.items.length === 2 ? apply('divide', ...tree.items) : tree;
const asNumber = (tree: Tree): Tree => (tree.kind === 'based' ? number(tree.digits) : tree);

function sameStructure(completion: Tree, gold: Tree): boolean {
  if (completion.kind === 'brackets' && gold.kind === 'brackets') {
    // Brackets round three or more items cannot be an interval's, so their shape says nothing.
    return (
      (completion.items.length > 2 || completion.open + completion.close === gold.open + gold.close) &&
      inOrder(completion.items, gold.items)
    );
  }
  if (completion.kind === 'matrix' && gold.kind === 'matrix')
    return completion.columns === gold.columns && inOrder(completion.items, gold.items);
  if (completion.kind === 'ratio' && gold.kind === 'ratio') {
    // The time 4:30 is not the time 2:15.
    if (isClockTime(completion) && isClockTime(gold)) return inOrder(completion.items, gold.items);
    const shares = ({ items }: typeof completion): Tree[] => items.map((item) => apply('divide', item, items[0]!));
    return inOrder(shares(completion), shares(gold));
  }
  if (completion.kind === 'based' && gold.kind === 'based' && completion.base !== gold.base) return false;
  const [a, b] = [asNumber(asFraction(completion)), asNumber(asFraction(gold))];
  return isScalar(a) && isScalar(b) && equalExpressions(a, b);
}

function same(completion: Tree, gold: Tree, isAlone = false): boolean {
  if (completion.kind === 'number' && gold.kind === 'number' && completion.digits === gold.digits) return true;
  spend(10 + (JSON.stringify(completion).length + JSON.stringify(gold).length) / 30);
  if (identical(completion, gold)) return true;
  if (isPlainlyRegion(completion) || isPlainlyRegion(gold)) {
    const [a, b] = [regionOf(completion), regionOf(gold)];
    if (a && b) return inAnyOrder(a, b, samePiece);
  }
  if (completion.kind !== gold.kind) {
    const [a, b] = [coordinates(completion), coordinates(gold)];
    if (a && b && inOrder(a, b)) return true;
  }
  if ([completion, gold].some((tree) => isCollection(tree) || uses(tree, 'plusMinus')))
    return sameCollection(completion, gold);
  if (completion.kind === 'relation' && gold.kind === 'relation') {
    return [completion, gold].every(isEquation)
      ? sameEquation(completion, gold, isAlone)
      : sameInequality(completion, gold);
  }
  if (isEquation(gold)) return isName(gold.items[0]!) && same(completion, gold.items.at(-1)!);
  if (isEquation(completion)) {
    // `x^2 - 1 = 0` is an unsolved equation, not the answer 0.
    const [left, right] = [completion.items[0]!, completion.items.at(-1)!];
    if (identical(right, number('0')) && !isName(left) && contains(left, isVariable)) return false;
    return claims(completion).some((claim) => same(claim, gold));
  }

  return sameStructure(completion, gold);
}

/** The terms of a list, a tuple or an equation, each on its own. Those of a ratio or a time stay together. */
function mapTerms(tree: Tree, change: (term: Tree) => Tree): Tree {
  if (isScalar(tree)) return change(tree);
  return 'items' in tree && tree.kind !== 'ratio'
    ? { ...tree, items: tree.items.map((item) => mapTerms(item, change)) }
    : tree;
}

/** The completion, with each value that is within `tolerance` of one of the gold's replaced by that. */
function roundedTo(gold: Tree, completion: Tree, tolerance: number): Tree {
  const values: Tree[] = [];
  mapTerms(gold, (term) => (values.push(term), term));
  return mapTerms(completion, (term) => values.find((value) => equalExpressions(term, value, tolerance)) ?? term);
}

export type Outcome = 'same' | 'equivalent' | 'other unit' | 'different';

/** Spends from the current budget. */
export function compareAnswers(completion: Answer, gold: Answer, tolerance = 0): Outcome {
  if (completion.spelling === gold.spelling) return 'same';
  let outcome: Outcome = 'different';
  for (const a of completion.readings) {
    for (const b of gold.readings) {
      const [given, wanted] = [withoutMembership(a.tree), withoutMembership(b.tree)];
      const matches =
        same(given, wanted, true) || (tolerance > 0 && same(roundedTo(wanted, given, tolerance), wanted, true));
      if (!matches || contains(given, isFalseEquation)) continue;
      if (!a.units || !b.units || a.units === b.units) return 'equivalent';
      outcome = 'other unit';
    }
  }
  return outcome;
}

/** Whether `part` says nothing beyond `whole`: it is equivalent, or one of the members listed there. */
export function isCoveredBy(part: Answer, whole: Answer): boolean {
  if (/same|equivalent/.test(compareAnswers(part, whole) + compareAnswers(whole, part))) return true;
  const [item, list] = [part.readings[0]?.tree, whole.readings[0]?.tree];
  return item !== undefined && list?.kind === 'list' && list.items.some((member) => same(item, member));
}
