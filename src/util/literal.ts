// JSON as Python and people write it. Both are JavaScript, which Acorn parses. Nothing is run, and nothing is repaired.
import { createRequire } from 'node:module';
import type * as Acorn from 'acorn';

const MISSING = /^-?(NaN|Infinity)$/;
const MAY_NOT_BE_PLAIN = /[:,[]\s*-?(\d{16}|NaN)/;

const isEntry = (node: Acorn.AnyNode): node is Acorn.Property => node.type === 'Property' && !node.computed;

let acorn: typeof Acorn | undefined;

/** `scalar` reads the text of anything but a list or an object. An error's `pos` is its place in the text. */
export function parseLiteral(text: string, scalar: (source: string, value: unknown) => unknown): unknown {
  function valueOf(node: Acorn.AnyNode): unknown {
    if (node.type === 'ArrayExpression' && !node.elements.includes(null))
      return node.elements.map((item) => valueOf(item!));
    if (node.type === 'ObjectExpression' && node.properties.every(isEntry))
      return Object.fromEntries(node.properties.map(({ key, value }) => [valueOf(key) as string, valueOf(value)]));
    try {
      return scalar(text.slice(node.start, node.end), node.type === 'Literal' ? node.value : undefined);
    } catch (error) {
      throw Object.assign(error as Error, { pos: node.start });
    }
  }
  acorn ??= createRequire(import.meta.url)('acorn') as typeof Acorn;
  const whole = acorn.parseExpressionAt(text, 0, { ecmaVersion: 2020, preserveParens: true });
  if (text.slice(whole.end).trim()) throw new SyntaxError('Unexpected text after the end');
  return valueOf(whole);
}

/** Allows trailing commas and comments. NaN is a missing value, and a whole number too long for a double is its digits. */
export function parseJson(text: string): { value: unknown; strict: string } {
  try {
    if (!MAY_NOT_BE_PLAIN.test(text)) return { value: JSON.parse(text), strict: text };
  } catch {
    // Few rows need the slower parser.
  }
  const value = parseLiteral(text, (source) => {
    if (MISSING.test(source)) return null;
    const value: unknown = JSON.parse(source);
    return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
  });
  return { value, strict: JSON.stringify(value) };
}

const CONSTANTS = new Map([
  ['None', null],
  ['nan', null],
  ['True', true],
  ['False', false],
]);
const BEFORE_ITEM = /('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\})(\s+(?=['"{]))?/g;
const PRINTED_ESCAPE = /\\([\\'"nrt]|x[\da-f]{2}|u[\da-f]{4})?/g;

/** A list as Python or NumPy prints it, which is how pandas writes one to CSV. Any other text comes back as it is. */
export function parsePython(text: string): unknown {
  // People type lists of options too, where \times and \right are LaTeX.
  const typed = !text.includes("{'");
  const source = text
    .replace(BEFORE_ITEM, (_, item: string, gap?: string) => (gap ? `${item},` : item))
    .replace(PRINTED_ESCAPE, (escape, code: string | undefined, at: number, all: string) =>
      !code || (typed && /^[rt][a-z]/.test(all.slice(at + 1, at + 3))) ? `\\${escape}` : escape,
    );
  try {
    return parseLiteral(source, (word, value) =>
      typeof value === 'string' ? value : CONSTANTS.has(word) ? CONSTANTS.get(word) : JSON.parse(word),
    );
  } catch {
    return text;
  }
}
