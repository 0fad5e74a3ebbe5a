// The 25 instructions. Where a description leaves room, they read it as published IFEval scores do.
import { jsonIn } from '../../util/json.js';
import { literalPattern } from '../../util/text.js';
import type { Arguments } from './arguments.js';
import { languageTest } from './language.js';
import {
  countCapitalWords,
  countMatches,
  countSentences,
  countWords,
  isLowerCase,
  isUpperCase,
  piecesBetween,
  WORD_CHARACTER,
} from './units.js';

export type Check = (completion: string) => boolean;

function counted(within: (found: number) => boolean, count: (completion: string) => number): Check {
  return (completion) => within(count(completion));
}

function atLeast(limit: number, count: (completion: string) => number): Check {
  return (completion) => count(completion) >= limit;
}

function countHighlights(completion: string): number {
  const spans = [/\*[^\n*]*\*/g, /\*\*[^\n*]*\*\*/g].flatMap((pattern) => completion.match(pattern) ?? []);
  return spans.filter((span) => /[^\s*]/.test(span)).length;
}

function hasTitle(line: string): boolean {
  const open = line.indexOf('<<');
  const close = line.lastIndexOf('>>');
  return open >= 0 && close > open && /[^\s<>]/.test(line.slice(open, close));
}

const isJson = (completion: string): boolean =>
  jsonIn(completion.trim().replace(/^```(?:json)?|```$/gi, '')) !== undefined;

const withoutClosingQuotes = (text: string): string => text.replace(/(?<!")"+$/, '');

export const instructions: Record<string, (args: Arguments) => Check> = {
  'keywords:existence': (args) => {
    const keywords = args.texts('keywords').map((keyword) => keyword.toLowerCase());
    return (completion) => keywords.every((keyword) => completion.toLowerCase().includes(keyword));
  },
  'keywords:frequency': (args) => {
    const keyword = new RegExp(literalPattern(args.text('keyword')), 'giu');
    return counted(args.bound('relation', 'frequency'), (completion) => countMatches(completion, keyword));
  },
  'keywords:forbidden_words': (args) => {
    const words = args.texts('forbidden_words').map(literalPattern).join('|');
    const forbidden = new RegExp(`(?<!${WORD_CHARACTER})(?:${words})(?!${WORD_CHARACTER})`, 'iu');
    return (completion) => !forbidden.test(completion);
  },
  'keywords:letter_frequency': (args) => {
    const letter = args.text('letter').toLowerCase();
    return counted(
      args.bound('let_relation', 'let_frequency'),
      (completion) => completion.toLowerCase().split(letter).length - 1,
    );
  },

  'language:response_language': (args) => languageTest(args.text('language')),

  'length_constraints:number_sentences': (args) => counted(args.bound('relation', 'num_sentences'), countSentences),
  'length_constraints:number_words': (args) => counted(args.bound('relation', 'num_words'), countWords),
  'length_constraints:number_paragraphs': (args) => {
    const wanted = args.count('num_paragraphs');
    return (completion) => piecesBetween(completion, '***')?.length === wanted;
  },
  'length_constraints:nth_paragraph_first_word': (args) => {
    const wanted = args.count('num_paragraphs');
    const position = args.count('nth_paragraph');
    const word = args.text('first_word').toLowerCase();
    return (completion) => {
      const paragraphs = completion.split('\n\n').map((paragraph) => paragraph.trim());
      const first = /^['"]*([^\s.,?!'"]*)/.exec(paragraphs[position - 1] ?? '')![1]!;
      return paragraphs.filter(Boolean).length === wanted && first.toLowerCase() === word;
    };
  },

  'detectable_content:number_placeholders': (args) =>
    atLeast(args.count('num_placeholders'), (completion) => countMatches(completion, /\[[^[\]\n]*\]/g)),
  'detectable_content:postscript': (args) => {
    // "P. S." counts as "P.S.".
    const marker = new RegExp(literalPattern(args.text('postscript_marker')).replace(/\\\.(?!$)/g, '\\.\\s?'), 'iu');
    return (completion) => marker.test(completion);
  },

  'detectable_format:number_bullet_lists': (args) => {
    const wanted = args.count('num_bullets');
    return (completion) => completion.split('\n').filter((line) => /^\s*(?:-|\*[^*])/.test(line)).length === wanted;
  },
  'detectable_format:constrained_response': () => (completion) => /My answer is (?:yes|no|maybe)\./.test(completion),
  'detectable_format:number_highlighted_sections': (args) => atLeast(args.count('num_highlights'), countHighlights),
  'detectable_format:multiple_sections': (args) => {
    const heading = new RegExp(`${literalPattern(args.text('section_spliter'))}\\s?\\p{Nd}`, 'gu');
    return atLeast(args.count('num_sections'), (completion) => countMatches(completion, heading));
  },
  'detectable_format:json_format': () => isJson,
  'detectable_format:title': () => (completion) => completion.split('\n').some(hasTitle),

  'combination:two_responses': () => (completion) => {
    const responses = piecesBetween(completion, '******');
    return responses?.length === 2 && responses[0] !== responses[1];
  },
  'combination:repeat_prompt': (args) => {
    const request = args.text('prompt_to_repeat').toLowerCase();
    return (completion) => completion.trim().toLowerCase().startsWith(request);
  },

  'startend:end_checker': (args) => {
    const phrase = args.text('end_phrase').toLowerCase();
    return (completion) => withoutClosingQuotes(completion.trim()).toLowerCase().endsWith(phrase);
  },
  'startend:quotation': () => (completion) => /^".*"$/s.test(completion.trim()),

  'change_case:capital_word_frequency': (args) =>
    counted(args.bound('capital_relation', 'capital_frequency'), countCapitalWords),
  'change_case:english_capital': () => (completion) => isUpperCase(completion) && languageTest('en')(completion),
  'change_case:english_lowercase': () => (completion) => isLowerCase(completion) && languageTest('en')(completion),

  'punctuation:no_comma': () => (completion) => !completion.includes(','),
};
