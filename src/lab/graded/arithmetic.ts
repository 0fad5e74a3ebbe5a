// Expressions over some numbers, with the working that leads to them. Every step gives a positive whole number.
import type { Random } from '../../util/random.js';

export interface Worked {
  value: number;
  text: string;
  /** Its last operation; absent for a number. */
  sign?: string;
  /** A line for each operation. */
  lines: string[];
}

const SIGNS = ['+', '-', '*', '/'] as const;

export const given = (value: number): Worked => ({ value, text: String(value), lines: [] });

export const resultsOf = (a: number, b: number) => ({ '+': a + b, '-': a - b, '*': a * b, '/': a / b });

function combine(a: Worked, sign: (typeof SIGNS)[number], b: Worked): Worked | undefined {
  const value = resultsOf(a.value, b.value)[sign];
  if (!Number.isInteger(value) || value <= 0) return undefined;
  const isSum = (term: Worked): boolean => term.sign === '+' || term.sign === '-';
  const left = isSum(a) && '*/'.includes(sign) ? `(${a.text})` : a.text;
  const right = (isSum(b) && sign !== '+') || (b.sign && sign === '/') ? `(${b.text})` : b.text;
  const lines = [...a.lines, ...b.lines, `${a.value}${sign}${b.value}=${value}`];
  return { value, text: `${left}${sign}${right}`, sign, lines };
}

/** Every way to replace two of the terms by their result. */
function* reductions(terms: readonly Worked[]): Generator<Worked[]> {
  for (const sign of SIGNS)
    for (const [first, a] of terms.entries())
      for (const [second, b] of terms.entries()) {
        const repeats = second < first && (sign === '+' || sign === '*');
        const made = first !== second && !repeats && combine(a, sign, b);
        if (made) yield [made, ...terms.filter((_, at) => at !== first && at !== second)];
      }
}

export function solve(terms: readonly Worked[], target: number): Worked | undefined {
  if (terms.length === 1) return terms[0]!.value === target ? terms[0] : undefined;
  for (const fewer of reductions(terms)) {
    const found = solve(fewer, target);
    if (found) return found;
  }
  return undefined;
}

export function anyExpression(terms: readonly Worked[], random: Random): Worked {
  return terms.length === 1 ? terms[0]! : anyExpression(random.pick([...reductions(terms)]), random);
}

export const referenceCompletion = ({ lines, text }: Worked, terse: boolean): string =>
  [...lines, terse ? `A:${text}` : `The answer is ${text}`].join('\n');

export const EXPRESSION_RULES =
  'Use each of them exactly once, with + - * / and brackets.\nEnd your reply with "The answer is <expression>".';
