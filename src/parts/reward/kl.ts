import { sum } from '../../util/numbers.js';
import { definePart, Options } from '../define.js';
import type { Completion, Rollout } from '../seams.js';
import { klEstimates, klOptions } from '../shared/losses/divergence.js';
import { missing } from '../shared/rewards/scoring.js';

const isSampled = (completion: Completion): completion is Rollout => completion.logProbs !== undefined;

export default definePart({
  seam: 'reward',
  type: 'kl',
  summary:
    "A completion's divergence from the reference, for a negative weight or a formula. The shaper `kl` charges each token instead.",
  formula: "the sum over its tokens of the estimate that the shaper uses; missing for a file's text",
  options: Options({ estimator: klOptions(0, 'k1').estimator }),
  onHeldOut: false,
  create({ estimator }) {
    let temperature = 1;
    return {
      range: [estimator === 'k1' ? -Infinity : 0, Infinity],
      models: ['reference'],
      preflight: ({ rollout }) => void (temperature = rollout!.temperature),
      async score(completions, context) {
        if (!completions.every(isSampled))
          return completions.map(() => missing('only a sampled completion has a divergence'));
        const scoredBy = async (name: string) =>
          (await context.model(name)).score(completions, { temperature, signal: context.signal });
        // The generator's own log-probabilities would be at another temperature, where that has a schedule.
        const [policy, reference] = [await scoredBy('policy'), await scoredBy('reference')];
        return completions.map(({ written }, index) =>
          sum(klEstimates(policy[index]!.logProbs, reference[index]!.logProbs, estimator, written)),
        );
      },
    };
  },
});
