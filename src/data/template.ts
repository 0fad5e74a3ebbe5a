// Prompt templates: {column} or {{column}} is filled in, and braces that belong to LaTeX are not.

const NAME = String.raw`[\p{L}_](?:[\p{L}\p{N}_. -]*[\p{L}\p{N}_])?`;
// `\boxed{answer}` must never give the gold away. A lone \n or \t is a mistyped escape, not a command.
const LATEX = String.raw`(?:\\(?![nt]\{)[a-zA-Z]+|[\^_])(?:\{\{[^{}]*\}\}|\{[^{}]*\})+`;
const TOKEN = new RegExp(String.raw`${LATEX}|\{\{\s*(${NAME})\s*\}\}|\{(${NAME})\}`, 'gu');

export function placeholdersOf(template: string): string[] {
  return [...template.matchAll(TOKEN)].flatMap(([, doubled, single]) => doubled ?? single ?? []);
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
