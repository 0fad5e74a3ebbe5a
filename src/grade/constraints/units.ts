// Counting the units of a text. Every pattern here takes time linear in the completion.

export const WORD_CHARACTER = String.raw`[\p{L}\p{N}_]`;

export function countMatches(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** Runs of letters and digits: "don't" is two, as in IFEval. */
export function countWords(text: string): number {
  return countMatches(text, /[\p{L}\p{N}_][\p{L}\p{M}\p{N}_]*/gu);
}

export const isUpperCase = (text: string): boolean => /\p{Lu}/u.test(text) && !/[\p{Ll}\p{Lt}]/u.test(text);
export const isLowerCase = (text: string): boolean => /\p{Ll}/u.test(text) && !/[\p{Lu}\p{Lt}]/u.test(text);

/** Words as the Penn Treebank cuts them: "WELL-KNOWN" and "U.S." are one, and "DON'T" is two. */
export function countCapitalWords(text: string): number {
  const words = text.split(/[\s,;:!?()[\]{}<>"“”‘’«»`*@#$%&]|--|\.\.|(?=n't\b|'(?:s|m|d|ll|re|ve)\b)/i);
  return words.filter(isUpperCase).length;
}

const ABBREVIATIONS = new Set(
  `mr mrs ms dr prof sr jr st mt gen col lt sen rep inc corp co ltd bros vs ave ft
   jan feb aug sep sept oct nov dec a.m p.m u.s u.k u.n d.c ph.d`.split(/\s+/),
);
const CLOSERS = `"')]}”’*`;

function endsSentence(word: string, next: string): boolean {
  let end = word.length;
  while (end > 0 && CLOSERS.includes(word[end - 1]!)) end--;
  const mark = word[end - 1];
  if (mark === '?' || mark === '!') return true;
  if (mark !== '.' || word[end - 2] === '.') return false;
  const stem = word.slice(0, end - 1).replace(/^["'([{*]+/, '');
  if (ABBREVIATIONS.has(stem.toLowerCase())) return false;
  if (/^\p{L}$/u.test(stem)) return !/^\p{L}/u.test(next);
  return !(/^\d[\d,.-]*$/.test(stem) && /^\p{Ll}/u.test(next));
}

/** A full stop, "?" or "!" before a space ends a sentence, except after an abbreviation or an initial. A line break does not. */
export function countSentences(text: string): number {
  const words = text.split(/\s+/).filter(Boolean);
  return words.filter((word, index) => index === words.length - 1 || endsSentence(word, words[index + 1]!)).length;
}

/** The pieces between dividers, or null if one in the middle is blank. A divider may open or close the text. */
export function piecesBetween(text: string, divider: string): string[] | null {
  const pieces = text.split(divider).map((piece) => piece.trim());
  return pieces.slice(1, -1).includes('') ? null : pieces.filter(Boolean);
}
