// What HotpotQA's supporting facts give besides an answer: a reference episode, and the steps that a solution needs.
import { groupBy } from '../util/collections.js';
import type { Values } from './types.js';

interface Question {
  question: string;
  answer: string;
  supporting_facts: [title: string, sentence: number][];
  context: [title: string, sentences: string[]][];
}

const searchFor = (title: string): string => title.replace(/ \(.*\)$/, '');

export function hotpotColumns(values: Values): Values {
  const { question, answer, supporting_facts: facts, context } = values as unknown as Question;
  const sentencesOf = new Map(context);
  const isNamed = (title: string): number => Number(question.includes(searchFor(title)));
  // An article that the question names comes first: it leads to the other.
  const articles = [...groupBy(facts, ([title]) => title)].sort(([a], [b]) => isNamed(b) - isNamed(a));
  const searches = articles.map(([title, own]) => {
    const found = own.map(([, at]) => sentencesOf.get(title)?.[at]?.trim() ?? '').join(' ');
    return `<search>${searchFor(title)}</search>\n\n<information>${title}: ${found}</information>\n\n`;
  });
  return {
    completion: `${searches.join('')}<answer>${answer}</answer>`,
    reference_steps: articles.map(([title]) => `Find the article "${title}"`),
  };
}
