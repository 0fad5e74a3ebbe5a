// Prompt templates: {column} or {{column}} is filled in, and braces that belong to LaTeX are not.

const PLAIN_NAME = /^[\p{L}_](?:[\p{L}\p{N}_. -]*[\p{L}\p{N}_])?$/u;
// A column is found whatever its spacing and closing colon, but `{ answer }` and `{answer:}` are not placeholders.
const NAME = String.raw`(?!\s)[^{}\n]*[^{}\s:*]`;
// `\boxed{answer}` must never give the gold away. A lone \n or \t is a mistyped escape, not a command.
const LATEX = String.raw`(?:\\(?![nt]\{)[a-zA-Z]+|[\^_])(?:\{\{[^{}]*\}\}|\{[^{}]*\})+`;
const TOKEN = new RegExp(String.raw`${LATEX}|\{\{\s*(${NAME})\s*\}\}|\{(${NAME})\}`, 'gu');

/** A name with signs in it counts only where a column has it: `{Order No.}` may be one, and `{yes/no}` only text. */
export function placeholdersOf(template: string, isColumn?: (name: string) => boolean): string[] {
  const names = [...template.matchAll(TOKEN)].flatMap(([, doubled, single]) => doubled ?? single ?? []);
  return names.filter((name) => PLAIN_NAME.test(name) || isColumn?.(name));
}

/** Templates written for Python's str.format spell \boxed{} as \boxed{{}}. */
const undoubled = (latex: string): string => latex.replace(/\{(\{[^{}]*\})\}/g, '$1');

/**
 * A name for which `valueOf` gives undefined is left as it stands. Filled-in text is never scanned again.
 * `inLatex` may change a command with its braces, and is also given the text before it.
 */
export function fillTemplate(
  template: string,
  valueOf: (name: string) => string | undefined,
  inLatex?: (latex: string, before: string) => string,
): string {
  return template.replace(TOKEN, (token, doubled: string | undefined, single: string | undefined, at: number) => {
    const name = doubled ?? single;
    if (name !== undefined) return valueOf(name) ?? token;
    return inLatex?.(undoubled(token), template.slice(0, at)) ?? undoubled(token);
  });
}
