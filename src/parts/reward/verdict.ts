import { Count, definePart, Options } from '../define.js';
import { scoreAgainstGold } from '../shared/rewards/scoring.js';

const MARKED = /\bverdict[*_]{0,3}:[\s*_"'`[(]*(?:response[ _])?([\p{L}\p{N}]+)|\[\[([\p{L}\p{N}]+)\]\]/giu;

export default definePart({
  seam: 'reward',
  type: 'verdict',
  summary:
    'Pays a judge in training for ending on the gold verdict, as `Verdict: A` or `[[A]]`, with no other beside it.',
  formula: '1 if every verdict among the last characters is the gold answer, and there is one; else 0',
  source: 'RM-R1 (Chen et al. 2025)',
  options: Options({ last: Count(80, 'The characters that it reads.') }),
  create: ({ last }) =>
    scoreAgainstGold(({ text }, gold) => {
      const found = [...text.slice(-last).matchAll(MARKED)].map(([, cued, tagged]) => (cued ?? tagged)!);
      const distinct = new Set(found.map((verdict) => verdict.toLowerCase()));
      if (distinct.size !== 1) {
        const reason = `${distinct.size === 0 ? 'no verdict' : 'several verdicts'} in the last ${last} characters`;
        return { value: 0, extracted: null, reason };
      }
      const right = distinct.has(gold.trim().toLowerCase());
      return { value: Number(right), extracted: found[0]!, reason: right ? 'equal' : 'another verdict' };
    }),
});
