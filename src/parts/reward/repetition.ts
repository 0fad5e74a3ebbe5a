import { Choice, Count, definePart, Options } from '../define.js';
import { gradeEach } from '../shared/rewards/scoring.js';
import { wordsOf } from '../shared/rewards/size.js';

export default definePart({
  seam: 'reward',
  type: 'repetition',
  summary: 'Penalises a completion by the share of its n-grams that repeat an earlier one.',
  formula: 'distinct n-grams / n-grams − 1; 0 for a completion shorter than n',
  source: "Demystifying Long Chain-of-Thought Reasoning (arXiv:2502.03373), as TRL's get_repetition_penalty_reward",
  options: Options({
    ngram: Count(3, 'The length n of the runs that are compared.'),
    unit: Choice(['tokens', 'words'], {
      default: 'tokens',
      description: 'What a run is made of. Words ignore case; text from a file has no tokens, and always uses words.',
    }),
  }),
  create: ({ ngram, unit }) =>
    gradeEach([-1, 0], ({ text, tokens }) => {
      const items = unit === 'tokens' && tokens ? tokens : wordsOf(text.toLowerCase());
      const total = Math.max(0, items.length - ngram + 1);
      const distinct = new Set<string>();
      for (let start = 0; start < total; start++) distinct.add(items.slice(start, start + ngram).join(' '));
      return {
        value: total === 0 ? 0 : distinct.size / total - 1,
        reason: `${total - distinct.size} of ${total} runs of ${ngram} ${items === tokens ? 'tokens' : 'words'} repeat`,
      };
    }),
});
