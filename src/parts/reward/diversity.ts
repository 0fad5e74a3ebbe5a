import { bleu, gramsOf } from '../../util/bleu.js';
import { breathe } from '../../util/breathe.js';
import { mean } from '../../util/numbers.js';
import { Choice, Count, definePart, Options } from '../define.js';
import type { Completion } from '../scores.js';
import { byGroup } from '../shared/generation/slots.js';
import { wordsOf } from '../shared/rewards/size.js';

const GRAM_WEIGHTS = [0.02, 0.1, 0.15, 0.25, 0.38];
const EQUATION = /\\\[(.+?)\\\]|\\\((.+?)\\\)|\$\$(.+?)\$\$|\$([^$]+)\$/gs;

const equationsOf = (text: string): Set<string> =>
  new Set([...text.matchAll(EQUATION)].map((match) => match.slice(1).join('').trim()));

const without = <T>(items: readonly T[], index: number): T[] => items.toSpliced(index, 1);

/** Each gives the diversity of the text at an index, among at least two. */
const MEASURES = {
  text(texts: readonly string[]) {
    const grams = texts.map((text) => gramsOf(wordsOf(text), GRAM_WEIGHTS.length));
    return (index: number): number => {
      const own = grams[index]!;
      const likeness = without(grams, index).flatMap((other) => [
        bleu(own, other, GRAM_WEIGHTS),
        bleu(other, own, GRAM_WEIGHTS),
      ]);
      return 1 - mean(likeness);
    };
  },
  equations(texts: readonly string[]) {
    const sets = texts.map(equationsOf);
    return (index: number): number => {
      const [own, others] = [[...sets[index]!], without(sets, index)];
      return own.filter((equation) => !others.some((set) => set.has(equation))).length / (own.length || 1);
    };
  },
};

export default definePart({
  seam: 'reward',
  type: 'diversity',
  summary:
    'How unlike the others of its group a completion is, from 0 to 1. Pay it only `when: outcome > 0`, or rambling wins. ' +
    'A completion with no others gets 0.',
  formula:
    'text = 1 - its mean BLEU with each other, both ways, over runs of 1 to 5 words; equations = the share of its ' +
    'LaTeX equations that no other has',
  source: 'Diversity-Incentivized Exploration for Versatile Reasoning (Hu et al. 2025)',
  options: Options({
    measure: Choice(['text', 'equations'], { default: 'text', description: 'What is compared.' }),
    characters: Count(1000, 'How much of each completion is read, from its start.'),
  }),
  onHeldOut: false,
  create: ({ measure, characters }) => ({
    range: [0, 1],
    async score(completions, { signal }) {
      const scores = new Map<Completion, number>();
      for (const members of byGroup(completions)) {
        const diversityOf = MEASURES[measure](members.map(({ text }) => text.slice(0, characters)));
        for (const [index, member] of members.entries()) {
          await breathe(signal);
          scores.set(member, members.length > 1 ? diversityOf(index) : 0);
        }
      }
      return completions.map((completion) => scores.get(completion)!);
    },
  }),
});
