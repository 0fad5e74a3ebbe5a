// Splits tidied text (see tidy.ts) into tokens, and walks through them.
import { isFunctionName } from './functions.js';

export interface Token {
  /** A `command` is a name after a backslash, or a bare function name; a `mark` is any other character. */
  type: 'number' | 'letter' | 'command' | 'prose' | 'mark' | 'end';
  text: string;
}

// Made once: most text answers pass through here, and a stack would cost more than the parse.
export const notMaths = new Error('not maths');
export const cutShort = new Error('cut short');

const MAX_DEPTH = 40;
const END: Token = { type: 'end', text: '' };
const TOKEN = /(\d+\.?\d*(?:[eE][+-]?\d+)?|\.\d+(?:[eE][+-]?\d+)?)|\\([a-zA-Z]+)|([a-zA-Z]+)|(\S)/gu;
const SHORT_WORDS = /^(?:is|it|if|in|no|not|to|of|the|but|for|all|any|are|was|yes|odd|try|one|two|six|ten)$/i;

/** `apples` is a word, so it is not a product of six variables; `abcd` and `nRT` are products. */
export function isWord(letters: string): boolean {
  if (SHORT_WORDS.test(letters)) return true;
  return /^[A-Z]?[a-z]{3,}$/.test(letters) && letters.length > 3 && [...letters].sort().join('') !== letters;
}

function tokenise(text: string): Token[] {
  const tokens: Token[] = [];
  for (const [, digits, command, letters, mark] of text.matchAll(TOKEN)) {
    if (digits) tokens.push({ type: 'number', text: digits });
    else if (command) tokens.push({ type: 'command', text: command });
    else if (mark) tokens.push({ type: /\p{Script=Greek}/u.test(mark) ? 'letter' : 'mark', text: mark });
    else if (letters === 'sqrt' || isFunctionName(letters!)) tokens.push({ type: 'command', text: letters });
    else if (isWord(letters!)) tokens.push({ type: 'prose', text: letters! });
    else for (const letter of letters!) tokens.push({ type: 'letter', text: letter });
  }
  return tokens;
}

export class Cursor {
  private readonly tokens: Token[];
  private position = 0;
  private depth = 0;

  constructor(text: string) {
    this.tokens = tokenise(text);
  }

  peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? END;
  }

  next(): Token {
    if (this.peek() === END) throw cutShort;
    return this.tokens[this.position++]!;
  }

  take(text: string): boolean {
    if (this.peek().text !== text) return false;
    this.position++;
    return true;
  }

  expect(text: string): void {
    if (this.next().text !== text) throw notMaths;
  }

  /** One digit of the number ahead, as `\frac12` needs. */
  nextDigit(): string {
    const token = this.peek();
    if (token.text.length === 1) this.position++;
    else this.tokens[this.position] = { ...token, text: token.text.slice(1) };
    if (!/^\d(?:\d|$)/.test(token.text)) throw notMaths;
    return token.text[0]!;
  }

  /** The unparsed text of a `{...}` group, or of one token. */
  rawGroup(): string {
    if (!this.take('{')) return this.next().text;
    let text = '';
    for (let open = 1; ;) {
      const part = this.next().text;
      if (part === '{') open++;
      else if (part !== '}') text += part;
      else if (--open === 0) return text;
    }
  }

  nested<T>(parse: () => T): T {
    if (++this.depth > MAX_DEPTH) throw notMaths;
    const result = parse();
    this.depth--;
    return result;
  }
}
