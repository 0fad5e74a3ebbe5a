import { populationDeviation } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import type { ScoredRollout } from '../seams.js';
import { totalReward } from '../shared/batch/total.js';
import { zScores } from '../shared/mixture/normalise.js';
import { requireReward } from '../shared/preflight.js';

const standardised = (scores: readonly number[]): number[] => zScores(scores, populationDeviation);

export default definePart({
  seam: 'advantage',
  type: 'subproblems',
  summary:
    "Compares the rollouts that were set subproblems on each subproblem in turn, and credits only that one's tokens. " +
    'The rest of the group are compared with each other, by their rewards.',
  formula: 'A = (score - mean) / population standard deviation, or 0 where all are equal',
  source: 'From Reasoning Chains to Verifiable Subproblems (2026)',
  options: Options({
    reward: Type.String({ default: 'subproblems', description: 'The name of a reward of the type `subproblems`.' }),
  }),
  create({ reward }) {
    const spansOf = ({ scores }: ScoredRollout) =>
      (scores[reward]!.steps ?? []).flatMap(({ tokens: end, value }, at, steps) =>
        value === null ? [] : { start: steps[at - 1]?.tokens ?? 0, end, value },
      );
    return {
      reads: ['reward', 'token-rewards', `steps:${reward}`],
      preflight: ({ rewards }) => requireReward(rewards, reward, 'advantage.reward'),
      estimate: (groups) =>
        groups.flatMap((group) => {
          const members = group.map((rollout) => ({
            rollout,
            spans: spansOf(rollout),
            advantages: new Float32Array(rollout.tokens.length),
          }));
          const plain = members.filter(({ spans }) => spans.length === 0);
          standardised(plain.map(({ rollout }) => totalReward(rollout)!)).forEach((advantage, index) =>
            plain[index]!.advantages.fill(advantage),
          );
          for (let at = 0; members.some(({ spans }) => at < spans.length); at++) {
            const rivals = members.filter(({ spans }) => at < spans.length);
            standardised(rivals.map(({ spans }) => spans[at]!.value)).forEach((advantage, index) => {
              const { spans, advantages } = rivals[index]!;
              advantages.fill(advantage, spans[at]!.start, spans[at]!.end);
            });
          }
          return members.map(({ advantages }) => advantages);
        }),
    };
  },
});
