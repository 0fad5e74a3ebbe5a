import { Choice, definePart, OptionalCount, Options, Type } from '../define.js';
import type { DetailedScore } from '../scores.js';
import { extractOption, missing, rangeOf } from '../shared/rewards/scoring.js';
import { NO_TOKEN_LIMIT, sizeOf } from '../shared/rewards/size.js';
import choice from './choice.js';
import exact from './exact.js';
import math from './math.js';

export default definePart({
  seam: 'reward',
  type: 'cosine-length',
  summary: 'Pays a right answer more when it is short, and penalises a wrong one less when it is long.',
  formula: 'long + (short − long) × (1 + cos(π × min(1, length / max_tokens))) / 2',
  source: "Demystifying Long Chain-of-Thought Reasoning (arXiv:2502.03373), as TRL's get_cosine_scaled_reward",
  options: Options({
    grader: Choice(['math', 'exact', 'choice'], {
      default: 'math',
      description: 'The reward that decides whether the answer is right.',
    }),
    extract: extractOption('How that reward reads the answer.'),
    max_tokens: OptionalCount("The length that counts as long. The rollouts' limit unless this is set."),
    correct_short: Type.Number({ default: 1, description: 'For a right answer of no length.' }),
    correct_long: Type.Number({ default: 0.5, description: 'For a right answer at the limit.' }),
    wrong_short: Type.Number({ default: -1, description: 'For a wrong answer of no length.' }),
    wrong_long: Type.Number({ default: -0.5, description: 'For a wrong answer at the limit.' }),
  }),
  async create(options, part) {
    const grader = await { math, exact, choice }[options.grader].create(
      { extract: options.extract, ignore_case: true },
      part,
    );
    return {
      range: rangeOf([options.correct_short, options.correct_long, options.wrong_short, options.wrong_long]),
      async score(completions, context) {
        const limit = options.max_tokens ?? context.maxTokens;
        if (limit === undefined) return completions.map(() => missing(NO_TOKEN_LIMIT));
        const verdicts = (await grader.score(completions, context)) as DetailedScore[];
        return verdicts.map((verdict, index) => {
          if (verdict.value === null) return verdict;
          const { count, label } = sizeOf(completions[index]!, 'tokens');
          const [short, long] = verdict.value
            ? [options.correct_short, options.correct_long]
            : [options.wrong_short, options.wrong_long];
          const shortness = (1 + Math.cos(Math.PI * Math.min(1, count / limit))) / 2;
          return {
            value: long + (short - long) * shortness,
            extracted: verdict.extracted,
            reason: `${verdict.reason}; ${label} of ${limit}`,
          };
        });
      },
    };
  },
});
