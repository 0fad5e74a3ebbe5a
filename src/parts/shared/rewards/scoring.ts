// What the built-in rewards have in common.
import type { Verdict } from '../../../grade/types.js';
import { breathe } from '../../../util/breathe.js';
import { Choice } from '../../options.js';
import type { Completion, DetailedScore, Reward, RewardContext } from '../../seams.js';

export const missing = (reason: string): DetailedScore => ({ value: null, reason });

export const missingGold = (reason: string): DetailedScore => ({ ...missing(reason), lacksGold: true });

export const UNCLOSED_REASONING: DetailedScore = {
  value: 0,
  extracted: null,
  reason: 'the reasoning was never closed',
};

export function fromVerdict({ correct, extracted, reason }: Verdict): DetailedScore {
  return { value: Number(correct), extracted, reason };
}

export function extractOption(description: string) {
  return Choice(['strict', 'lenient'], { default: 'strict', description });
}

/** A reward that scores each completion alone. */
export function scoreEach(scoreOne: (completion: Completion, context: RewardContext) => DetailedScore): Reward {
  return {
    writes: [],
    async score(completions, context) {
      const scores: DetailedScore[] = [];
      for (const completion of completions) {
        await breathe(context.signal);
        scores.push(scoreOne(completion, context));
      }
      return scores;
    },
  };
}

export const gradeEach = (range: Reward['range'], scoreOne: Parameters<typeof scoreEach>[0]): Reward => ({
  ...scoreEach(scoreOne),
  range,
});

export const rangeOf = (values: readonly number[]): Reward['range'] => [Math.min(...values), Math.max(...values)];

/** As `scoreEach`, taking the best score over the gold answer and its aliases. Missing where there is no gold. */
export function scoreAgainstGold(
  scoreOne: (completion: Completion, gold: string, context: RewardContext) => DetailedScore,
): Reward {
  return scoreEach((completion, context) => {
    const { answer, aliases = [] } = completion.problem;
    if (!answer?.trim()) return missingGold('the row has no gold answer');
    return [answer, ...aliases]
      .map((gold) => scoreOne(completion, gold, context))
      .reduce((best, score) => ((score.value ?? 0) > (best.value ?? 0) ? score : best));
  });
}
