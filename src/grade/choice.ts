// Grades completions to multiple-choice questions.
import { CONCLUSION, CORRECTION, FOREIGN_ANSWER_CUE } from './cues.js';
import { lastDeclared, stripReasoning, withoutRunOn } from './final-answer.js';
import type { Span } from './final-answer.js';
import { halfWidth, inRange, letterAt, lettersDeclared, MENTION, namedLetter, opensWithOption } from './options.js';
import { DENIAL, labelOf, optionWithText, textOfOption, undress } from './options.js';
import { noAnswer } from './types.js';
import type { Extraction, Verdict } from './types.js';

/** A final answer stands near the end, and a bound keeps the patterns fast on any completion. */
const TAIL = 4000;
const MOST_DECLARATIONS = 20;

/** After a cue: the rest of its line, and the next. */
const SAID = String.raw`[*_\s]{0,8}(?=(?<said>.{1,500})(?<gap>\s{0,4})(?<next>.{0,500}))`;
const DECLARATIONS = [
  /\\(?:boxed|fbox)\s*\{(?<said>(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}(?=(?<next>.{0,100}))/g,
  /<answer>(?<said>[^<]{0,500})<\/answer>/gi,
  new RegExp(String.raw`^#+ \**(?:final )?answer\**(?= *\r?\n)${SAID}`, 'gim'),
  new RegExp(`^####(?!#)(?!\\s*\\n)${SAID}`, 'gm'),
  new RegExp(
    String.raw`\b(?:ans(?:wer)?(?: here| to (?:the|this) question)?|(?:correct|right|best|my) (?:option|choice))[*_" ]{0,4}(?:(?:is|(?:would|should|must|seems to) be)\b[*_ ]{0,4}:?|:|=)${SAID}`,
    'gi',
  ),
  new RegExp(`(?:${FOREIGN_ANSWER_CUE}|[故应]选|^选|正确的?选项[是为]|正解は)[*_ ]{0,4}:?${SAID}`, 'gi'),
];
/** These may be thinking aloud, so they count where nothing above does, or where they correct it. */
const ASIDES = [
  new RegExp(
    String.raw`(?:\bI (?:think|believe)(?: that)? it(?: is|['’]s)|\bI(?: would| will|['’]d|['’]ll)? (?:choose|pick|select|say|go with)|(?<=^|[.,:!] |\b(?:[Ss]o|[Aa]ctually) )[Ii]t(?: is|['’]s| must be| should be)(?: actually)?)` +
      String.raw`(?= [*]*(?:[Oo]ption )?(?:\([A-Z]\)|[A-Z]\**(?:$|[.,)!]| (?:because|or)\b)))${SAID}`,
    'gm',
  ),
  /(?<=^|[.,:!] |\b(?:[Ss]o|I think|I believe) )(?<!\b[A-Z], )\**(?:[Oo]ption |[Cc]hoice )?(?<said>\(?[A-Z]\)?)(?: \([^()]{1,80}\))?\** is (?:(?:also )?correct|the (?:correct |right |best )?(?:answer|option|choice))(?=$|[.,!*]| (?:because|since|too|as well)\b)/gm,
  new RegExp(String.raw`\bcorrect (?<plural>answers|options|choices) are\b:?${SAID}`, 'g'),
  /(?<=\b(?:[Ww]ait|[Nn]o|[Aa]ctually|[Ss]orry), |应该是)(?<said>\(?[A-Z]\)?)(?=[.!]?\s*$)/g,
];

/** Before a declaration: it is somebody else's, or is ruled out. */
const DISOWNED =
  /(?:\b(?:wrong|incorrect|tempting|each|rather than|instead of|, not)|错误的?)[ $*]*$|(?:\b(?:wrong|incorrect) \w+|eliminate|rule out):\s*$|(?:(?:not|n['’]t) (?:think|believe)|\bI doubt|\b(?:some|many|students|people) (?:would |might |may )?(?:say|think))(?: that)?,? (?:the )?$/i;
/** Before a declaration: its sentence is about another case. */
const SUPPOSED = /(?:^|[.:!?] |\n)(?:if|for(?! th(?:is|at|ese) )|had|otherwise)\b[^.\n]*$/i;

/** "Wait," and "That is wrong.", but not "Incorrect options:". */
const TAKES_BACK = new RegExp(`(?:${CORRECTION.source}|on reflection)(?:[,.!]| (?:it|I)\\b|\\s*$)`, 'i');
/** After an option in a list: this is the one. */
const TICK = /^[\s(:,.–—-]*(?:correct\b|yes\b|is also correct|[✓✔✅])/i;
const HEADING = /[:?]\**\s*$/;
const OTHERS = /\b(?:others?|remaining|rest)\b.*[:?]\**\s*$/i;
/** A question's last line, its options and `Answer:`. */
const QUIZ = /^(?!Let\b).{1,500}(?<!:)\n+(?<options>\(?A[.)] .+\n(?:\(?[B-J][.)] .+\n){1,9})\s*Answer:/m;

interface Declared extends Span {
  letters: string[];
}

const leadOf = (text: string, start: number): string => text.slice(Math.max(0, start - 200), start);

/** Whether `text` takes the options in turn, each under a line written like the first's. */
function walksThrough(text: string, choices?: readonly string[]): boolean {
  const lines = text.match(/\S.*/g) ?? [];
  const labels = lines.map((line) => labelOf(line, choices));
  const second = labels.findIndex((label, at) => label && at > 0);
  if (labels[0]?.letter !== 'A' || labels[second]?.letter !== 'B') return false;
  const isHeading = (at: number): boolean => HEADING.test(lines[at]!);
  const isAlike = labels[0].form === labels[second].form && isHeading(0) === isHeading(second);
  return isAlike && !(second > 1 && (isHeading(second - 1) || /^#|^\*\*.*\*\*\s*$/.test(lines[second - 1]!)));
}

function declaredBy(patterns: readonly RegExp[], text: string, choices?: readonly string[]): Declared[] {
  const matches = patterns.flatMap((pattern) => [...text.matchAll(pattern)]).sort((a, b) => a.index - b.index);
  return matches.slice(-MOST_DECLARATIONS).flatMap(({ 0: cue, index: start, groups }) => {
    const { said, plural, gap = '', next = '' } = groups!;
    // Without the options' texts, a paragraph on the other options looks like the rest of a list.
    const isApart = !choices && !cue.includes('\n') && gap.includes('\n\n') && labelOf(next)?.form === 'words';
    const letters = DISOWNED.test(leadOf(text, start)) ? [] : lettersDeclared(said!, choices, isApart ? '' : next);
    const end = start + cue.length;
    if (letters.length === 1 && cue.includes('\n') && walksThrough(text.slice(end), choices)) return [];
    return letters.length > (plural ? 1 : 0) ? { start, end, letters } : [];
  });
}

/** Options that open the completion, or end it on a line of their own. Those on the lines between make it a list. */
function standingAlone(text: string, choices?: readonly string[]): Declared[] {
  const lines = [...text.matchAll(/\S.*/g)];
  const labels = lines.map(([line]) => labelOf(line, choices));
  const declaredAt = (at: number): Declared => {
    const { 0: line, index: start } = lines[at]!;
    return { start, end: start + line.length, letters: lettersDeclared(line, choices, lines[at + 1]?.[0]) };
  };
  const isBare = (at: number): boolean =>
    (labels[at] && labels[at].form !== 'words') || Boolean(namedLetter(lines[at]![0], choices));
  const opens = lines.length > 0 && opensWithOption(lines[0]![0], choices);
  // A completion that goes through the options has not chosen the first, unless it sets that one apart.
  const second = labels.findIndex((label) => label && label.letter !== labels[0]?.letter);
  if (opens && second > 0) {
    const isApart = /^\S.*\n\s*\n/.test(text.trimStart()) && labels[0]!.form !== 'words' && !isBare(second);
    const isHeaded = second > 1 && (isBare(0) ? HEADING : OTHERS).test(lines[second - 1]![0]);
    const rival = labels.find((label) => label && label.letter !== labels[0]!.letter && TICK.test(label.after));
    if (rival || !(isApart || isHeaded || isBare(second)))
      return [{ ...declaredAt(0), letters: [labels[0]!.letter, (rival ?? labels[second]!).letter] }];
  }
  const bare = [...lines.keys()].filter(isBare);
  if (!opens && (bare.at(-1) !== lines.length - 1 || DISOWNED.test(leadOf(text, lines.at(-1)!.index)))) return [];
  const found = [...new Set([...(opens ? [0] : []), ...bare])].map(declaredAt);
  const [before, last] = [found.at(-2), found.at(-1)!];
  const isCorrected =
    found.length === 2 && CORRECTION.test(text.slice(before!.end, last.start).trim().split('\n').at(-1)!);
  const letters = isCorrected ? last.letters : found.flatMap((one) => one.letters);
  return letters.length > 0 ? [{ ...last, letters }] : [];
}

/** The options that are the completion's last word. */
function lastWord(text: string, extraction: Extraction, choices?: readonly string[]): string[] {
  const [stated, aloud] = [declaredBy(DECLARATIONS, text, choices), declaredBy(ASIDES, text, choices)];
  const alone = standingAlone(text, choices);
  // Once it has answered, a completion may say what the answer would be to another question.
  const isSupposed = ({ start }: Declared): boolean =>
    [...stated, ...alone].some((one) => one.start < start && one.letters.length === 1) &&
    SUPPOSED.test(leadOf(text, start));
  const formal = stated.filter((one) => !(text.slice(one.start, one.end).includes('would') && isSupposed(one)));
  const asides = [...aloud.filter((one) => !isSupposed(one)), ...alone].sort((a, b) => a.end - b.end);
  const from = formal.at(-1)?.end;
  const corrects = ({ start, letters }: Declared): boolean =>
    new Set(letters).size === 1 && TAKES_BACK.test(text.slice(Math.max(from!, start - 40), start));
  const widens = ({ start, letters }: Declared): boolean =>
    text.startsWith('correct ', start) && letters.includes(formal.at(-1)!.letters[0]!);
  const declared =
    from === undefined
      ? asides
      : [...formal, ...asides.filter((one) => one.start > from && (corrects(one) || widens(one)))];
  if (declared.length === 0) return [optionWithText(text, choices) ?? []].flat();
  const { last, standing } = lastDeclared(text, declared, extraction);
  // One `Option A is correct` does not replace another, unless it is drawn as the conclusion.
  const isCalledCorrect = ({ end }: Declared): boolean => text.endsWith('is correct', end);
  const final = last.at(-1)!;
  const sentences = leadOf(text, final.start).split(/[.!?]\s|\n/);
  const concludes = CONCLUSION.test(sentences.at(-1)!) && !/^\** because/.test(text.slice(final.end));
  const rivals = isCalledCorrect(final) && !concludes ? standing.filter(isCalledCorrect) : [];
  const chosen = text.endsWith('also correct', final.end) ? standing : [...rivals, ...last];
  return [...new Set(chosen.flatMap(({ letters }) => letters))];
}

function lastMention(text: string, choices?: readonly string[]): string | undefined {
  if (lettersDeclared(text, choices).length > 1) return undefined;
  const opening = /^\(?([A-Z])(?:[).:]|\n)/.exec(text.trimStart())?.[1];
  const listsOptions = (text.match(/^\(?[A-Z][).:]/gm)?.length ?? 0) > 1;
  if (!listsOptions && inRange(opening, choices)) return opening;
  const mentions = [...undress(text).matchAll(MENTION)]
    .filter(({ 0: mention, index, input }) => !DENIAL.test(input.slice(index + mention.length)))
    .map((match) => inRange(match[1] ?? match[2] ?? match[3], choices, match[3] === undefined));
  const wordsOf = (words: string): string =>
    ` ${undress(words)
      .toLowerCase()
      .replace(/[.,!](?!\d)/g, '')} `;
  const lastLine = wordsOf(text.trim().split('\n').at(-1)!);
  const quoted = (choices ?? []).flatMap((option, at) => (lastLine.includes(wordsOf(option)) ? letterAt(at) : []));
  return mentions.findLast(Boolean) ?? (quoted.length === 1 ? quoted[0] : undefined);
}

/** `gold` is a letter, an option's text, or an index from 0, tried in that order. */
export function goldLetter(gold: string, choices?: readonly string[]): string | undefined {
  const indexed = /^1?\d$/.test(gold.trim()) ? inRange(letterAt(Number(gold)), choices) : undefined;
  return namedLetter(gold, choices) ?? optionWithText(gold, choices) ?? indexed;
}

/** A completion that opens with an option has answered, so a question that follows is its own. */
function withoutOwnQuestions(completion: string, choices?: readonly string[]): string {
  const cue = opensWithOption(/\S.{0,500}/.exec(completion)?.[0] ?? '', choices) ? 'The answer is ' : '';
  const text = withoutRunOn(cue + completion).slice(cue.length);
  const quiz = QUIZ.exec(text);
  if (!quiz || CORRECTION.test(quiz[0].split('\n')[0]!)) return text;
  const before = text.slice(0, quiz.index);
  const isRestated = quiz.groups!.options!.split('\n').some((line) => labelOf(line, choices)?.hasText);
  return !isRestated && lastWord(halfWidth(before.slice(-TAIL)), 'strict', choices).length === 1 ? before : text;
}

export function gradeChoice(
  completion: string,
  gold: string,
  extraction: Extraction,
  choices?: readonly string[],
): Verdict {
  const wanted = goldLetter(gold, choices);
  if (!wanted) return noAnswer('the gold answer names no option');
  const visible = stripReasoning(completion);
  if (visible === null) return noAnswer('the reasoning is never closed');
  const text = halfWidth(withoutOwnQuestions(visible, choices).slice(-TAIL)).replaceAll('__', '**');

  const declared = lastWord(text, extraction, choices);
  if (declared.length > 1) return noAnswer(`several options are given: ${declared.join(', ')}`);
  const extracted = declared[0] ?? (extraction === 'lenient' ? lastMention(text, choices) : undefined);
  if (!extracted)
    return noAnswer(extraction === 'strict' ? 'no option is declared as the answer' : 'no option is named');
  // Some questions offer the same text twice.
  const textOf = (letter: string): string => textOfOption(letter, choices) ?? letter;
  const correct = textOf(extracted) === textOf(wanted);
  return { correct, extracted, reason: correct ? 'the right option' : `option ${extracted}, not ${wanted}` };
}
