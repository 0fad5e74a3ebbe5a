// Which part of a completion speaks for it, and which of its declared answers are its last word. The gold plays no part in
// this, so a completion gains nothing by naming more candidates.
import { ALTERNATIVE, CONCLUSION, CORRECTION, DOUBT, FOREIGN_ANSWER_CUE, QUESTION_LABEL } from './cues.js';
import type { Extraction } from './types.js';

/** Only the end of a very long completion is searched. */
export const SEARCHED_LENGTH = 50_000;
const MOST_QUESTIONS = 20;

/** `Question:`, `**Problem 2.**` or `[Question]`, or a new turn. */
const NEW_QUESTION = new RegExp(
  String.raw`^(?<marks>[#* ]{0,8})(?:${QUESTION_LABEL}(?: ?(?<number>\d+)\*{0,2}[.:：]|\*{0,2} ?[:：]|\*{0,2}$)|\[${QUESTION_LABEL}\])` +
    String.raw`|(?<=[.$}\d] ?)(?:Human|Question|Q):|<\|(?:im_start|endoftext|user|start_header_id)\|>`,
  'gm',
);
/** A line that asks and is followed by `Answer:`, or a word problem. Those are slow to find, so their ends come first. */
const ASKS = /[?？]\s{1,4}(?:A|Answer|Solution):|\. (?:How|What) [^.?\n]{1,200}\?$/m;
const ANY_QUESTION = new RegExp(
  String.raw`${NEW_QUESTION.source}|(?<=\n\n)(?!Let|Wait|But|Hmm|Now|So\b|We\b|I\b).{20,1000}(?:${ASKS.source})`,
  'gm',
);
/** What follows "the answer is" where that is only talk about the answer. */
const STATED = String.raw`(?=[\s*]{0,8}[^\s*])(?! (?:right|correct|in|as|given|we|to)\b)`;
const FORMAL_ANSWER = new RegExp(
  String.raw`\\boxed ?\{[^}]|</answer>|#### ?[-$]?\d(?:[\d,./]{0,30}\d)?(?: [a-z]+)?$|\b(?:the|final) answer(?: is\b|\**:)${STATED}`,
  'im',
);
const ANY_ANSWER = new RegExp(
  String.raw`(?:\banswer\**(?: is\b|:)|^ ?A:|${FOREIGN_ANSWER_CUE})${STATED}|^#### ?\S+$`,
  'im',
);
/** An answer that gives a value outright, unlike `The answer is an integer`, `Maybe the answer is 3` and `Okay`. */
const FIRM_ANSWER = new RegExp(
  String.raw`\\boxed ?\{[^}]|</answer>|^#### ?\S+$|(?:\b[Aa]nswer(?<!(?:[Mm]aybe|[Pp]erhaps|think|guess) the answer)\**(?: is|:)|^ ?A:|${FOREIGN_ANSWER_CUE})[\s:*]{0,8}(?:[-$\\\p{Nd}]|\(?[A-Z])|(?<![^])\W{0,4}(?:\d\S*|[A-J]\W?)(?![^])`,
  'mu',
);
/** A completion of a word or a few, or one that ends on the result of a sum. */
const BARE_ANSWER =
  /^(?!Solution|Sure)(?:[^\s:#*]+(?: [^\s:=]+){0,4}(?<![.!,])|[^\s:!#*]+)$|[-+*/x×] ?\$?[\d.,]+ ?= ?\$?\d[^\n=]*(?:\n[^\n]*\d[^\n]*)?$/;

/** The text after a closed `<think>` block, or all of it if there is none; null when the block is never closed. */
export function stripReasoning(completion: string): string | null {
  const rest = completion.split('</think>').at(-1)!;
  return rest.includes('<think>') ? null : rest;
}

/** Having answered, a base model goes on to a question of its own. A question before any answer is a restatement. */
export function withoutRunOn(text: string): string {
  const ending = text.slice(-SEARCHED_LENGTH);
  const questions = [...ending.matchAll(ASKS.test(ending) ? ANY_QUESTION : NEW_QUESTION)].slice(0, MOST_QUESTIONS);
  const runOn = questions.find(({ index, groups }, at) => {
    const [before, line] = [ending.slice(0, index).trim(), ending.slice(index, index + 1000).split('\n', 1)[0]!];
    // `Q: (3, 4)` names a point, and `Problem: I forgot the carry` asks nothing.
    if (/^\W*Q:[^a-z?]*$/.test(line) && /\d/.test(line)) return false;
    if (CORRECTION.test(line.slice(0, 30)) && !/\d.*[?？]/.test(line)) return false;
    if (/^\W*\w+\W+(?:this|that|did (?:I|we)) /.test(line)) return false;
    if (/\\boxed ?\{|<answer>|final answer is/.test(ending.slice(index)) && !FIRM_ANSWER.test(before)) return false;
    // A completion that has asked before may be working through the parts of one question.
    if (at > 0) return !(groups!.number && questions[0]!.groups!.number) && FORMAL_ANSWER.test(before);
    const isBare = groups!.marks === '' && ending.endsWith('\n\n', index) && BARE_ANSWER.test(before.slice(-300));
    return isBare || FORMAL_ANSWER.test(before) || ANY_ANSWER.test(before);
  });
  return runOn ? text.slice(0, text.length - ending.length + runOn.index) : text;
}

/** The part of a completion in which to look for its answer; null when its reasoning is never closed. */
export function answeringPart(completion: string): string | null {
  const text = stripReasoning(completion);
  return text === null ? null : withoutRunOn(text);
}

/** Where in a text an answer is declared: the whole of a box, or a cue such as "answer is". */
export interface Span {
  start: number;
  end: number;
}

const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}]{2}|[\p{L}\p{M}]{2,}/gu;
const proseOf = (text: string): string => text.replace(/\\[a-zA-Z]+|[{}]/g, ' ');

/** The sentence that leads up to `declared`, from `from` at the earliest. */
function leadIn(text: string, from: number, declared: Span): string {
  const sentences = proseOf(text.slice(Math.max(from, declared.start - 300), declared.start + 1)).split(
    /[.!?](?=\s)|[。\n]/,
  );
  return sentences.findLast((sentence) => /\p{L}\p{L}|或| o /u.test(sentence))?.trimStart() ?? '';
}

/** After a declaration, in its sentence: `\boxed{2} is also possible`. */
const WEAKENED =
  /^[$\\)\]*]*\?|^[^.\n\d]{0,30}?\b(?:also|too|as well|possible|(?:is|be) (?:wrong|incorrect|not|rejected))\b/;
/** Opens another case, or another reading of the question. */
const BRANCH =
  /\b(?:alternatively|otherwise|assuming|(?:case|interpretation|scenario|possibility) (?:\d|[A-D]\b|two|II))/i;
const RECHECK = /\b(?:again|re-?(?:check|comput|calculat|count|do|consider|examin|evaluat)|double-check|verif)/i;
/** Just before a declaration that the completion only mentions. */
const DISOWNED =
  /\b(?:(?:instead of|rather than|(?<!if )not(?: equal to| be)?|(?:cannot|can't) be)[ $\\([*]*|(?:I doubt|don't think|not (?:think|true)|suppose|whether|if|(?:mistake|error) is to say)(?: that)? the |(?:wrong|incorrect) )$/i;

/** Leaves out what a completion names only to reject it, and what the answer `would be` to another question. */
export function withoutAsides<T extends Span>(text: string, declared: readonly T[]): T[] {
  return declared.filter((one, at) => {
    if (DISOWNED.test(text.slice(Math.max(0, one.start - 30), one.start))) return false;
    if (at === 0 || !text.endsWith(' would be', one.end)) return true;
    const from = declared[at - 1]!.end;
    const lead = leadIn(text, from, one);
    return DOUBT.test(lead) || CONCLUSION.test(lead) || CORRECTION.test(text.slice(from, one.start));
  });
}

/** How the declaration at `at` stands to the one before it. It joins that one, unless there is a sign that it replaces it. */
function relation(text: string, declared: readonly Span[], at: number, extraction: Extraction) {
  const [earlier, later] = [declared[at - 1]!, declared[at]!];
  const gap = proseOf(text.slice(earlier.end, later.start));
  const lead = leadIn(text, earlier.end, later);
  const corrects = CORRECTION.test(gap);
  if (WEAKENED.test(text.slice(later.end, later.end + 60))) return 'joins';
  // `Wait, we may have missed one, so ...` is no hedge.
  if (DOUBT.test(lead) && !(corrects && CONCLUSION.test(lead.slice(lead.search(DOUBT))))) return 'joins';
  if (ALTERNATIVE.test(lead)) {
    const clause = lead.split(/[,:;](?=.*\p{L}\p{L})|\bso\b/u).at(-1)!;
    return corrects && !ALTERNATIVE.test(clause.replace(/\bif\b/, '')) ? 'follows' : 'joins';
  }
  if (corrects) return 'corrects';
  const isFinal = /\bfinal/i.test(lead + text.slice(later.start + 1, later.start + 5));
  if (/^[^\p{L}.\n]*(?:if|when)\b/u.test(gap) && !CONCLUSION.test(lead)) return 'joins';
  if (BRANCH.test(isFinal || /\btotal\b/i.test(lead) ? lead : gap)) return 'joins';
  const count = gap.match(WORD)?.length ?? 0;
  if (extraction === 'lenient') return count > 0 ? 'follows' : 'joins';
  // The items of a list are introduced in the same words, with no working between them.
  const pattern = (words: string): string => words.toLowerCase().replace(/\P{L}/gu, '');
  const earlierLead = leadIn(text, declared[at - 2]?.end ?? 0, earlier);
  if (count < 8 && pattern(lead) === pattern(earlierLead)) return 'joins';
  // Two cases may each end in a `so` of their own.
  const concludes =
    count < 15 && CONCLUSION.test(earlierLead) && !/answer/i.test(lead)
      ? lead.search(CONCLUSION) === 0
      : CONCLUSION.test(lead);
  // After some working, `The answer is` opens a sentence, so nothing qualifies it.
  const isPlain =
    text[later.start] === '\\'
      ? /^\W*(?:the |our )?answer/i.test(lead)
      : /[.!?。\n]\W*(?:the\W+)?$/i.test(text.slice(Math.max(0, later.start - 12), later.start));
  return concludes || (count >= 3 && (isFinal || isPlain || RECHECK.test(gap))) ? 'follows' : 'joins';
}

/**
 * `declared` is in the order of `text`. `last` is the last of them, with those that it only joins, as in `\boxed{1} or
 * \boxed{2}`: where they disagree, the completion is a hedge or has several parts. `standing` is all since the last correction.
 */
export function lastDeclared<T extends Span>(
  text: string,
  declared: readonly T[],
  extraction: Extraction = 'strict',
): { last: T[]; standing: T[] } {
  let last: T[] | undefined;
  let at = declared.length - 1;
  for (; at > 0; at--) {
    const stands = relation(text, declared, at, extraction);
    if (stands !== 'joins') last ??= declared.slice(at);
    if (stands === 'corrects') break;
  }
  return { last: last ?? [...declared], standing: declared.slice(Math.max(0, at)) };
}
