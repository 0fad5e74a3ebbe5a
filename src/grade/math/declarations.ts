// Finds the places where a completion declares its answer.
import { anyOf, COMMA_LANGUAGE_ANSWER, CORRECTION, DOUBT, FOREIGN_ANSWER_CUE, IS } from '../cues.js';
import { withoutAsides } from '../final-answer.js';
import { openingAnswer } from './prose.js';
import { MAX_ANSWER_LENGTH } from './read.js';

export interface Declaration {
  /** `line` is `#### ...` or a closing `A: ...`; `final` is a phrase with the words "final answer". */
  form: 'box' | 'tags' | 'line' | 'final' | 'phrase';
  answer: string;
  /** Several lines, joined by commas. */
  isList?: boolean;
  /** Declared in a language that writes one and a half as `1,5`. */
  hasDecimalComma?: boolean;
  /** Words that rlr cannot read stand before its value, and may change it. */
  isUnread?: boolean;
  start: number;
  end: number;
}

/** Of each form, only this many from the end are read. */
const MAX_DECLARATIONS = 24;
/** One more than an answer may have, so that a longer one is refused and not cut down to size. */
const LOOKAHEAD = MAX_ANSWER_LENGTH + 1;
const DISPLAYED = String.raw`\$\$[^$]{1,200}\$\$|\\\[[^\]]{1,200}\\\]`;
const VALUE_LINE = String.raw`\*{0,2}(?:[a-z] ?= ?)?-?(?!\d+[.)] )[$\\\d].{0,60}`;
const FAREWELL = String.raw`\s{1,8}(?:(?:I )?hope|let me know)\b\D{0,80}`;
/** After the word of a heading `### Answer`: a lone number, or a last formula or short line that opens with a value. */
const UNDER_HEADING = String.raw`(?<=# \*{0,2}answer\*{0,2})(?= {0,2}\r?\n\s{0,4}(?:[-*$]{0,4}\d[\d.,/*$]{0,30}\r?\n|(?:${DISPLAYED}|${VALUE_LINE})(?:${FAREWELL})?\s{0,8}$))`;
const PHRASE = new RegExp(
  String.raw`\b(final )?answers?(?: to (?:the|this) (?:question|problem))?\*{0,2}(?: (?:is|are|would be|will be|must be|should be)\b|[ \t]?[:=]|(?<=final answer\*{0,2})(?=\r?\n)|${UNDER_HEADING})|${FOREIGN_ANSWER_CUE}`,
  'gi',
);
/** A dash that opens a line, and has a space after it, is no minus, unless bare LaTeX follows. */
const BULLET = /\n[ \t]{0,8}(?:[+*•]|[-–](?! +\\(?:[dt]?frac|sqrt|pi|infty))) +/g;
const BULLETED = new RegExp(String.raw`^[\s:*]{0,8}?(?:\n?${BULLET.source}\S.*){1,24}`);
const ITEM_NUMBER = /(?:^:?|\n)[ \t*]{0,8}\d{1,2}[.)]\*{0,2} +/;
const itemLine = (number: number): string => String.raw`\n[ \t*]{0,8}${number}[.)]\*{0,2} +`;
/** Items 1 and 2, or a lone item that opens with a value. On the cue's own line, the list's next item must follow. */
const NUMBERED = new RegExp(
  String.raw`^(?:[\s:*]{0,8}${itemLine(1)}(?:\S[^]*${itemLine(2)}|[-*$]{0,4}\d)|:?[ *]{0,8}1[.)] +\S.*[\r\n]{0,3}${itemLine(2)})[^]*`,
);
/** "About", "therefore" and "in all" leave a value as it is. */
const HARMLESS =
  anyOf(`de, environ, etwa, aproximadamente, примерно, 大约, donc, also, daher, somit, entonces, portanto,
  quindi, dus, всего, insgesamt`);
const WORDS_FIRST = new RegExp(String.raw`^[\s:*]*(?!${HARMLESS} ?\d)(?:[\p{L}\p{M}]{2}|\p{Lo}|\p{L} \p{L})`, 'u');
/** A whole sentence after a colon: a capital, or a script that has none, and then "is" or a number of things. */
const SENTENCE = new RegExp(
  String.raw`^[:：][\s*]*[\p{Lu}\p{Lo}][^\d\n]+(?:(?: ${IS} |[是为])[$*]*\d|\d[\d.,]*[$*]* ?[\p{L}\p{Sc}%])`,
  'u',
);
const AFTERTHOUGHT =
  /^([^\d?]{0,80}?\b(?:(?:it|that)(?:'s| is| (?:should|must|could|might|may)(?: also)? be)|(?:correct|right) \w+ is|actually|wait|correction|maybe|perhaps|make that|I meant?)[ ,:$*]+)(-?\d(?:[\d.,/]*\d)?)[$*]*(?: [a-z]+)?(?:[.!?)](?!\d)|\n|$)/i;
const IN_COMMA_LANGUAGE = new RegExp(`^${COMMA_LANGUAGE_ANSWER}`, 'i');

const lastMatches = (text: string, pattern: RegExp): RegExpExecArray[] =>
  [...text.matchAll(pattern)].slice(-MAX_DECLARATIONS);

function closingBrace(text: string, from: number): number {
  for (let index = from, depth = 1; index < text.length; index++) {
    if (text[index] === '\\') index++;
    else if (text[index] === '{') depth++;
    else if (text[index] === '}' && --depth === 0) return index;
  }
  return -1;
}

/** Every closed, non-empty box that is not inside another. */
export function boxes(text: string): Declaration[] {
  const found: Declaration[] = [];
  const opening = /\\(?:boxed|fbox|framebox)(?: ?(\{)| ([^\s${]+))/g;
  for (let match, unclosed = 0; unclosed < 4 && (match = opening.exec(text));) {
    const close = match[1] ? closingBrace(text, opening.lastIndex) : opening.lastIndex;
    if (close < 0) {
      unclosed++;
      continue;
    }
    const answer = (match[2] ?? text.slice(opening.lastIndex, close)).trim();
    opening.lastIndex = match[1] ? close + 1 : close;
    if (!/^$|^\\phantom\{[^{}]*\}$/.test(answer))
      found.push({ form: 'box', answer, start: match.index, end: opening.lastIndex });
  }
  return found;
}

function opening(form: Declaration['form'], text: string, match: RegExpExecArray): Declaration {
  const end = match.index + match[0].length;
  const rest = text.slice(end, end + LOOKAHEAD);
  // All the items of a list count, so that none hides a second guess.
  const items = (BULLETED.exec(rest)?.[0].split(BULLET) ?? NUMBERED.exec(rest)?.[0].split(ITEM_NUMBER))?.slice(1) ?? [
    rest,
  ];
  const [isList, hasDecimalComma] = [items.length > 1, IN_COMMA_LANGUAGE.test(match[0])];
  // Swahili puts a noun before its number.
  const isForeign = !/^(?:final|answer|####|jibu)/i.test(match[0]);
  const isUnread = isForeign && WORDS_FIRST.test(rest) && !SENTENCE.test(match[0].at(-1)! + rest);
  const answer = items.map((item) => openingAnswer(item, isUnread)).join(', ');
  return { form, answer, isList, hasDecimalComma, isUnread, start: match.index, end };
}

/** A box's `\boxed{12} or 13` is a second guess. */
function alternatives(text: string, box: Declaration): Declaration[] {
  const rest = text.slice(box.end, box.end + 200);
  const joiner = /^(?:[\s$,.(]|\\[)\]]|\\text\{)*or\b(?: maybe| perhaps| possibly)?[ }]*(?=(?:\$|\\\()?[-\d])/i.exec(
    rest,
  );
  if (!joiner) return [];
  // Less the bracket that closes `(or 0.75)`.
  const said = rest.slice(joiner[0].length).replace(/^((?:\\.|\([^()]*\)|[^()\\\n])*)\)/, '$1');
  return [{ ...box, answer: openingAnswer(said), start: box.end }];
}

/** A number that closely follows the last declaration, as a correction or a second guess: `Wait, it should be 13.` */
export function afterthought(text: string, last: Declaration): Declaration[] {
  const isCue = last.form !== 'box' && last.form !== 'tags';
  const at = isCue ? text.indexOf(last.answer, last.start) : last.end;
  const from = isCue ? at + last.answer.length : at;
  const [, lead = '', answer] = (at >= 0 && AFTERTHOUGHT.exec(text.slice(from, from + 200))) || [];
  const start = from + lead.length;
  const counts = answer && (CORRECTION.test(lead) || DOUBT.test(lead)) && !/check|verif/i.test(lead);
  return counts ? [{ form: 'phrase', answer, start, end: start + answer.length }] : [];
}

function tagged(text: string): Declaration[] {
  return lastMatches(text, /<answer>((?:(?!<answer>)[^])*?)<\/answer>/gi).map((match) => {
    // Tags hold no Markdown, so the dash of a lone formula is its minus.
    const isFormula =
      match[1]!.match(BULLET)?.length === 1 && /\n\s{0,8}[-–] +(?![-*$]|\\\(|.*(?<![\\a-z])[a-z]{4})/i.test(match[1]!);
    const content = (isFormula ? match[1]! : match[1]!.replace(BULLET, '\n')).trim();
    const span = { form: 'tags' as const, start: match.index, end: match.index + match[0].length };
    if (content.length > MAX_ANSWER_LENGTH) return { ...span, answer: content };
    const stated = phrases(content).at(-1)?.answer;
    if (stated !== undefined) return { ...span, answer: stated };
    // Everything in the tags counts, so that a second guess cannot hide on another line.
    const lines = content.replace(/\\\[\s+|\s+\\\]|\$\$\s*/g, '$').split(/(?<!\\\\\s?)\n+/);
    const isList = lines.length > 1;
    return { ...span, answer: isList ? lines.join(', ') : openingAnswer(lines[0]!), isList };
  });
}

/** `####` also starts a Markdown heading, which has words and is followed by more text. */
export function hashLines(text: string): Declaration[] {
  const end = text.trimEnd().length;
  return lastMatches(text, /(?<!#)####(?!#)(?=([^\n]{0,80}))/g)
    .filter((match) => {
      const line = match[1]!.trim();
      const isLast = match.index + 4 + match[1]!.length >= end;
      return !/answer/i.test(line) && (isLast || !/^[*\s]*(?:[A-Za-z]{2}|\d+[.):][*\s]+[A-Za-z])/.test(line));
    })
    .map((match) => opening('line', text, match));
}

function closingLines(text: string): Declaration[] {
  const found: Declaration[] = [];
  for (let end = text.trimEnd().length; end > 0 && found.length < MAX_DECLARATIONS;) {
    const start = text.lastIndexOf('\n', end - 1) + 1;
    const line = text.slice(start, Math.min(end, start + LOOKAHEAD + 8)).trim();
    if (!line.startsWith('A:')) break;
    // A whole completion may follow `A:`, in the style of `Q: ... A: ...`; its own "the answer is" then speaks for it.
    if (line.search(PHRASE) < 0) found.unshift({ form: 'line', answer: openingAnswer(line.slice(2)), start, end });
    end = text.slice(0, start).trimEnd().length;
  }
  return found;
}

function phrases(text: string): Declaration[] {
  return lastMatches(text, PHRASE)
    .map((match) => opening(match[1] ? 'final' : 'phrase', text, match))
    .filter(({ answer }) => answer.search(PHRASE) < 0 || !/^\D*answer/i.test(answer));
}

const hasValue = ({ answer }: Declaration): boolean => /\p{Nd}|\\[a-z]|^\(?[A-J]\)?$/u.test(answer);
const isBareValue = ({ answer }: Declaration): boolean => /^[-$\d.,/]+$/.test(answer);

/**
 * The declarations that count, in order. Boxes, tags and answer lines outrank the phrases before them, which are often
 * thinking aloud; a later phrase counts if it plainly states a number, or corrects them.
 */
export function declarations(text: string): Declaration[] {
  const boxed = boxes(text);
  const holdsNoBox = ({ answer }: Declaration): boolean => answer !== '' && !/\\(?:boxed|fbox|framebox)/.test(answer);
  const tags = tagged(text).filter(({ start, end }) => !boxed.some((box) => box.start > start && box.start < end));
  const formal = [
    ...boxed,
    ...boxed
      .slice(-MAX_DECLARATIONS)
      .flatMap((box) => alternatives(text, box))
      .filter(holdsNoBox),
    ...[...tags, ...hashLines(text), ...closingLines(text)].filter(holdsNoBox),
  ].sort((a, b) => a.start - b.start);
  const spoken = phrases(text).filter(holdsNoBox);
  const last = formal.at(-1);
  if (last) {
    const corrects = (phrase: Declaration): boolean =>
      /^[-$]*\d|^\W*\\[a-z]/.test(phrase.answer) && CORRECTION.test(text.slice(last.end, phrase.start));
    const later = spoken.filter(({ start }) => start >= last.end);
    return withoutAsides(text, [...formal, ...later.filter((phrase) => isBareValue(phrase) || corrects(phrase))]);
  }
  const valued = spoken.filter(hasValue);
  const candidates = withoutAsides(text, valued.length > 0 ? valued : spoken);
  return candidates.slice(
    Math.max(
      0,
      candidates.findIndex(({ form }) => form === 'final'),
    ),
  );
}
