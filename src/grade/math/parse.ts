// A recursive-descent parser for tidied LaTeX and plain text. It never backtracks, and reads all of the text or fails.
import { isFunctionName, type FunctionName } from './functions.js';
import { Cursor, notMaths } from './tokens.js';
import { apply, contains, identical, isScalar, isVariable, number, symbol, EMPTY_SET, REALS } from './tree.js';
import type { Comparison, Tree } from './tree.js';

const MINUS_ONE = apply('negate', number('1'));
const ACCENTS = /^(?:d?dot|hat|bar|tilde|overline|widehat|angle|triangle)$/;

const isComparison = (text: string): text is Comparison => /^[=≈≠<≤>≥∈]$/.test(text);
const isWhole = (tree: Tree): boolean => tree.kind === 'number' && /^\d+$/.test(tree.digits);
const isNumericFraction = (tree: Tree): boolean =>
  tree.kind === 'apply' && tree.operator === 'divide' && tree.items.every(isWhole);
const signed = (sign: string, tree: Tree): Tree =>
  sign === '+' ? tree : sign === '±' ? apply('plusMinus', tree) : negated(sign === '∓' ? signed('±', tree) : tree);

function negated(tree: Tree): Tree {
  if (tree.kind === 'based' && !tree.digits.startsWith('-')) return { ...tree, digits: `-${tree.digits}` };
  return tree.kind === 'matrix' ? product([MINUS_ONE, tree]) : apply('negate', tree);
}

function product(factors: Tree[]): Tree {
  const last = factors.at(-1)!;
  if (factors.length === 1) return last;
  if (last.kind !== 'matrix') return apply('multiply', ...factors);
  return { ...last, items: last.items.map((item) => apply('multiply', ...factors.slice(0, -1), item)) };
}

class Parser {
  private insideBars = false;

  constructor(private readonly cursor: Cursor) {}

  list(): Tree {
    return this.series('list', ',', () => this.relation());
  }

  /** TeX's `\over` and `\choose` split the whole of the group that they stand in. */
  group(): Tree {
    const tree = this.list();
    if (this.cursor.take('over')) return apply('divide', tree, this.sum());
    return this.cursor.take('choose') ? apply('binomial', tree, this.sum()) : tree;
  }

  private separated(separator: string, item: () => Tree): Tree[] {
    const items = [item()];
    while (this.cursor.take(separator)) items.push(item());
    return items;
  }

  private series(kind: 'list' | 'union' | 'without' | 'ratio', separator: string, item: () => Tree): Tree {
    const items = this.separated(separator, item);
    return items.length === 1 ? items[0]! : { kind, items };
  }

  private relation(): Tree {
    const ratio = (): Tree => this.series('ratio', ':', () => this.sum());
    const side = (): Tree => this.series('union', '∪', () => this.series('without', '∖', ratio));
    const items = [side()];
    const comparisons: Comparison[] = [];
    while (isComparison(this.cursor.peek().text)) {
      comparisons.push(this.cursor.next().text as Comparison);
      items.push(side());
    }
    return items.length === 1 ? items[0]! : { kind: 'relation', comparisons, items };
  }

  private atSign(): boolean {
    return /^[-+±∓]$/.test(this.cursor.peek().text);
  }

  private sum(): Tree {
    const terms: Tree[] = [];
    do terms.push(signed(this.atSign() ? this.cursor.next().text : '+', this.term()));
    while (this.atSign());
    return terms.length === 1 ? terms[0]! : apply('add', ...terms);
  }

  /** Left to right, so `1/2x` is half of x. */
  private term(): Tree {
    const factors = [this.factor()];
    for (;;) {
      if (this.cursor.take('*')) factors.push(this.factor());
      else if (this.cursor.take('/')) factors.push(apply('divide', factors.pop()!, this.factor()));
      else if (this.atFactor()) factors.push(this.factor());
      else return product(factors);
    }
  }

  /** Whether an unwritten multiplication comes next. `12 13` and `x 2` are not products; `(n-2) 2^n` is. */
  private atFactor(): boolean {
    const { type, text } = this.cursor.peek();
    if (type === 'number')
      return this.cursor.peek(1).text === '^'
        ? this.cursor.peek(-1).type !== 'number'
        : /^[)}]$/.test(this.cursor.peek(-1).text);
    if (type === 'command') return !['end', 'choose', 'over'].includes(text);
    return type === 'letter' || /^[([{⌊⌈∞]$/.test(text) || (text === '|' && !this.insideBars);
  }

  private factor(): Tree {
    const { cursor } = this;
    return cursor.nested(() => {
      if (this.atSign()) return signed(cursor.next().text, this.factor());
      let tree = this.primary();
      if (cursor.take('!')) tree = apply('factorial', tree);
      if (cursor.take('^')) tree = apply('power', tree, this.exponent());
      if (cursor.take('°')) tree = apply('degrees', tree);
      else if (cursor.take('%')) tree = apply('percent', tree);
      return tree;
    });
  }

  /** `2^10` is read as people mean it, not as TeX sets it. */
  private exponent(): Tree {
    const { cursor } = this;
    return cursor.nested(() => {
      if (this.atSign()) return signed(cursor.next().text, this.exponent());
      const tree = ['number', 'letter'].includes(cursor.peek().type) ? this.atom() : this.primary();
      return cursor.take('^') ? apply('power', tree, this.exponent()) : tree;
    });
  }

  private atom(): Tree {
    const { type, text } = this.cursor.next();
    return type === 'number' ? number(text) : symbol(text);
  }

  /** An argument of `\frac` and the like: a group, or a single character. */
  private argument(): Tree {
    const { type } = this.cursor.peek();
    if (type === 'number') return number(this.cursor.nextDigit());
    return type === 'letter' ? this.atom() : this.cursor.nested(() => this.primary());
  }

  private enclosed(close: string): Tree {
    const wasInside = this.insideBars;
    this.insideBars = close === '|';
    const tree = this.group();
    this.cursor.expect(close);
    this.insideBars = wasInside;
    return tree;
  }

  private primary(): Tree {
    const { type, text } = this.cursor.next();
    if (type === 'number') return this.numeral(text);
    if (type === 'letter') return this.name(text);
    if (type === 'command') return this.command(text);
    if (text === '(' || text === '[') return this.brackets(text);
    if (text === '{') return this.enclosed('}');
    if (text === '⦃') return this.set();
    if (text === '|') return apply('abs', this.enclosed('|'));
    if (text === '⌊') return apply('floor', this.enclosed('⌋'));
    if (text === '⌈') return apply('ceil', this.enclosed('⌉'));
    if (text === '∞') return symbol(text);
    if (text === 'ℝ') return REALS;
    if (text === '∅') return EMPTY_SET;
    throw notMaths;
  }

  private numeral(digits: string): Tree {
    const { cursor } = this;
    if (cursor.take('_')) return { kind: 'based', digits, base: cursor.rawGroup() };
    const integer = number(digits);
    if (!isWhole(integer) || cursor.peek().text !== 'frac') return integer;
    const fraction = cursor.nested(() => this.primary());
    if (cursor.take('^')) return apply('multiply', integer, apply('power', fraction, this.exponent()));
    return apply(isNumericFraction(fraction) ? 'add' : 'multiply', integer, fraction);
  }

  private name(name: string): Tree {
    const { cursor } = this;
    while (/^['_]$/.test(cursor.peek().text)) name += cursor.take("'") ? "'" : cursor.next().text + cursor.rawGroup();
    const [open, argument, close] = [cursor.peek(), cursor.peek(1), cursor.peek(2)];
    const isCall =
      open.text === '(' && close.text === ')' && (argument.type === 'letter' || argument.type === 'number');
    if (isCall && isVariable(symbol(name))) name += cursor.next().text + cursor.next().text + cursor.next().text;
    return symbol(name);
  }

  private brackets(open: string): Tree {
    const wasInside = this.insideBars;
    this.insideBars = false;
    const items = this.separated(',', () => this.relation());
    this.insideBars = wasInside;
    const close = this.cursor.next().text;
    if (items.length === 1 && ['()', '[]'].includes(open + close)) return items[0]!;
    if (items.length === 1 || (close !== ')' && close !== ']')) throw notMaths;
    return { kind: 'brackets', open, close, items };
  }

  private set(): Tree {
    const { cursor } = this;
    if (cursor.take('⦄')) return EMPTY_SET;
    // `{x | x > 2}` and `{x ∈ ℝ : x > 2}` stand for their condition.
    const head = cursor.peek(1).text === '∈' && cursor.peek(2).text === 'ℝ' ? 3 : 1;
    const isBuilder = cursor.peek().type === 'letter' && /^[|:]$/.test(cursor.peek(head).text);
    if (isBuilder) for (let skipped = 0; skipped <= head; skipped++) cursor.next();
    const inner = this.enclosed('⦄');
    return isBuilder ? inner : { kind: 'set', items: inner.kind === 'list' ? inner.items : [inner] };
  }

  private command(name: string): Tree {
    const { cursor } = this;
    if (name === 'frac') return apply('divide', this.argument(), this.argument());
    if (name === 'binom') return apply('binomial', this.argument(), this.argument());
    if (name === 'begin') return this.matrix();
    if (name === 'sqrt') {
      const index = cursor.take('[') ? this.enclosed(']') : number('2');
      const radicand = cursor.peek().type === 'number' ? this.atom() : this.argument();
      return apply('power', radicand, apply('divide', number('1'), index));
    }
    if (isFunctionName(name)) return this.call(name);
    if (ACCENTS.test(name)) return this.name(name + cursor.rawGroup());
    if (name === 'hbar' || name === 'ell') return this.name(name);
    throw notMaths;
  }

  private call(name: FunctionName): Tree {
    const { cursor } = this;
    const base = name === 'log' && cursor.take('_') ? [this.argument()] : [];
    const exponent = cursor.take('^') ? (cursor.peek().type === 'number' ? this.argument() : this.exponent()) : null;
    const isDelimited = /^[({[]$/.test(cursor.peek().text);
    const factors = [isDelimited ? this.primary() : this.factor()];
    // `\sin 2x \cos x`: a bare argument runs over letters, up to the next function.
    while (!isDelimited && cursor.peek().type === 'letter') factors.push(this.factor());
    const argument = product(factors);
    if ((name === 'min' || name === 'max') && argument.kind === 'brackets') return apply(name, ...argument.items);
    if (name === 'binomial') throw notMaths;
    const inverse = `arc${name}`;
    if (exponent && identical(exponent, MINUS_ONE) && isFunctionName(inverse)) return apply(inverse, argument);
    const value = apply(name, argument, ...base);
    return exponent ? apply('power', value, exponent) : value;
  }

  private matrix(): Tree {
    const { cursor } = this;
    const environment = cursor.rawGroup();
    if (!/^(?:[pbB]?matrix|smallmatrix|array)$/.test(environment)) throw notMaths;
    if (environment === 'array') cursor.rawGroup();
    const rows: Tree[][] = [];
    do rows.push(this.separated('&', () => this.sum()));
    while (cursor.take('⏎') && cursor.peek().text !== 'end');
    cursor.expect('end');
    const columns = rows[0]!.length;
    if (cursor.rawGroup() !== environment || rows.some((row) => row.length !== columns)) throw notMaths;
    return { kind: 'matrix', columns, items: rows.flat() };
  }
}

/** Throws `notMaths` or `cutShort` unless the whole text is maths. */
export function parse(tidied: string): Tree {
  const cursor = new Cursor(tidied);
  const tree = new Parser(cursor).group();
  if (cursor.peek().type !== 'end') throw notMaths;
  if (contains(tree, (node) => node.kind === 'apply' && !node.items.every(isScalar))) throw notMaths;
  return tree;
}
