// Checks an expression that must use given numbers, each once, to make a target: Countdown and the 24-point game.
import { extractAnswer, stripReasoning } from './math.js';
import { noAnswer } from './types.js';
import type { Extraction, Verdict } from './types.js';

const LONGEST_EXPRESSION = 200;

export interface Puzzle {
  numbers: number[];
  target: number;
}

export interface ExpressionVerdict extends Verdict {
  /** `numbers`: it is arithmetic, but on other numbers. */
  outcome: 'right' | 'wrong' | 'numbers' | 'illegal';
}

type Fraction = [top: bigint, bottom: bigint];

const OPERATIONS: Record<string, (a: Fraction, b: Fraction) => Fraction> = {
  '+': ([a, b], [c, d]) => [a * d + c * b, b * d],
  '-': ([a, b], [c, d]) => [a * d - c * b, b * d],
  '*': ([a, b], [c, d]) => [a * c, b * d],
  '/': ([a, b], [c, d]) => [a * d, d === 0n ? 0n : b * c],
};

/** Exact. Undefined for anything but whole numbers, the four operations and brackets; a zero `bottom` divided by 0. */
function evaluate(tokens: readonly string[]): Fraction | undefined {
  let at = 0;
  const chain = (signs: string, operand: () => Fraction | undefined) => (): Fraction | undefined => {
    let left = operand();
    while (left && signs.includes(tokens[at] ?? '?')) {
      const [sign, right] = [tokens[at++]!, operand()];
      left = right && OPERATIONS[sign]!(left, right);
    }
    return left;
  };
  const total = chain('+-', chain('*/', atom));
  function atom(): Fraction | undefined {
    const token = tokens[at++] ?? '';
    if (/^\d+$/.test(token)) return [BigInt(token), 1n];
    const inner = token === '(' ? total() : undefined;
    return tokens[at++] === ')' ? inner : undefined;
  }
  const value = total();
  return at === tokens.length ? value : undefined;
}

const plain = (expression: string): string =>
  expression
    .replace(/\\(?:times|cdot)|[×·]/g, '*')
    .replace(/\\div|÷/g, '/')
    .replace(/\\d?frac\{([^{}]*)\}\{([^{}]*)\}/g, '(($1)/($2))')
    .replace(/\\left|\\right|[$`]/g, '')
    .replaceAll('−', '-')
    .replace(/=\s*-?\d+\.?\s*$|\.\s*$/, '');

function lastArithmetic(completion: string): string | null {
  const runs = plain(stripReasoning(completion)?.slice(-2 * LONGEST_EXPRESSION) ?? '').match(/[\d+*/() -]+/g) ?? [];
  return runs.findLast((run) => /[\d)] *[+*/-] *[\d(]/.test(run))?.trim() ?? null;
}

/** From the columns `numbers` (or `nums`) and `target`. A CSV cell may hold the list as JSON. */
export function puzzleOf({ numbers, nums, target }: Record<string, unknown>): Puzzle | undefined {
  const listed = numbers ?? nums;
  const items: unknown = typeof listed === 'string' ? listed.split(/[\s,[\]]+/).filter(Boolean) : listed;
  const whole = (value: unknown): boolean => /^-?\d{1,15}$/.test(String(value));
  if (!Array.isArray(items) || items.length === 0 || ![...(items as unknown[]), target].every(whole)) return undefined;
  return { numbers: items.map(Number), target: Number(target) };
}

export const NO_PUZZLE = 'the row needs whole numbers in the columns "numbers" and "target"';

export function gradeExpression(
  completion: string,
  { numbers, target }: Puzzle,
  extraction: Extraction,
): ExpressionVerdict {
  const extracted =
    extractAnswer(completion, 'strict') ?? (extraction === 'lenient' ? lastArithmetic(completion) : null);
  const verdict = (outcome: ExpressionVerdict['outcome'], reason: string): ExpressionVerdict => ({
    correct: outcome === 'right',
    extracted,
    reason,
    outcome,
  });
  if (extracted === null) return verdict('illegal', 'no declared final answer');
  const tokens = extracted.length > LONGEST_EXPRESSION ? [] : (plain(extracted).match(/\d+|\S/g) ?? []);
  const value = evaluate(tokens);
  if (!value) return verdict('illegal', 'not an expression of whole numbers with + - * / and brackets');
  const sorted = (values: number[]): string => values.toSorted((a, b) => a - b).join();
  if (sorted(tokens.filter((token) => /\d/.test(token)).map(Number)) !== sorted(numbers))
    return verdict('numbers', `does not use each of ${numbers.join(', ')} once`);
  const [top, bottom] = value;
  if (bottom === 0n) return verdict('illegal', 'divides by zero');
  return top === BigInt(target) * bottom
    ? verdict('right', `makes ${target}`)
    : verdict('wrong', `does not make ${target}`);
}

export function checkExpression(
  completion: string,
  row: { columns: Record<string, unknown> },
  extraction: Extraction,
): Verdict {
  const puzzle = puzzleOf(row.columns);
  return puzzle ? gradeExpression(completion, puzzle, extraction) : noAnswer(NO_PUZZLE);
}
