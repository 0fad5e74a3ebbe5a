import { groupBy, range } from '../../util/collections.js';
import { Count, definePart, Options, Type } from '../define.js';
import { gradeEach } from '../shared/rewards/scoring.js';
import { wordsOf } from '../shared/rewards/size.js';

// Ten each for planning, checking, changing course and inferring.
const REASONING_PHRASES = [
  'i need to|we need to|let me first|the plan is|to begin|first, |second, |next, |then, |finally, ',
  'wait|let me check|let me verify|double-check|to confirm|not correct|a mistake|try again|make sure|plug it back',
  "alternatively|let's try|another way|another approach|instead|what if|on the other hand|suppose|perhaps|go back",
  'we know that|since we |given that|because|therefore|thus|hence|it follows|which means|this implies',
].flatMap((kind) => kind.split('|'));

/** The n-grams of words that occur more than once, each counted once, as a share of all n-grams. */
function repeatedShare(text: string, size: number): number {
  const words = wordsOf(text);
  const grams = range(Math.max(0, words.length - size + 1)).map((at) => words.slice(at, at + size).join(' '));
  const repeated = [...groupBy(grams, (gram) => gram).values()].filter(({ length }) => length > 1);
  return repeated.length / Math.max(1, grams.length);
}

export default definePart({
  seam: 'reward',
  type: 'phrases',
  summary: 'Pays for using different phrases from a list, in any letter case, whether the answer is right or wrong.',
  formula: 'max(0, min(1, phrases found / enough) - repeated n-grams / all n-grams)',
  source: 'The Climb Carves Wisdom Deeper Than the Summit (2025)',
  options: Options({
    phrases: Type.Optional(
      Type.Array(Type.String({ minLength: 1 }), {
        minItems: 1,
        description: 'By default, 40 English phrases of reasoning, such as "let me check" and "therefore".',
      }),
    ),
    enough: Count(20, 'How many different phrases earn all of it.'),
    ngram: Count(20, 'The words in a run whose repeats are penalised.'),
  }),
  create({ phrases = REASONING_PHRASES, enough, ngram }) {
    const sought = [...new Set(phrases.map((phrase) => phrase.toLowerCase()))];
    return gradeEach([0, 1], ({ text }) => {
      const lower = text.toLowerCase();
      const { length: found } = sought.filter((phrase) => lower.includes(phrase));
      const value = Math.max(0, Math.min(1, found / enough) - repeatedShare(lower, ngram));
      return { value, reason: `uses ${found} of the phrases` };
    });
  },
});
