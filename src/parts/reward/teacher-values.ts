import type { TokenOutputs } from '../../model/types.js';
import { sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Type } from '../define.js';
import { requireTeacher } from '../shared/preflight.js';
import { inTraining } from '../shared/rewards/training.js';

/** A logit less the expected logit is a log-probability plus the entropy, so the logits' free offsets drop out. */
function inducedRewards({ logProbs, entropies, alternativeLogProbs: best }: TokenOutputs): number[] {
  const worth = (at: number): number => (at < logProbs.length ? (best?.[at] ?? 0) + entropies[at]! : 0);
  return Array.from(logProbs, (logProb, at) => logProb + entropies[at]! - worth(at + 1));
}

export default definePart({
  seam: 'reward',
  type: 'teacher-values',
  summary:
    "Reads a frozen model's logits as action values, and scores each token with the reward that they imply. It needs " +
    'no gold answer.',
  formula:
    'r[t] = f(s[t], y[t]) - V(s[t + 1]), with f the logits less their expected value at that place, and V = 0 after ' +
    'the last token; the score is their sum',
  source: 'Teacher Forcing Recovers Reward Functions for Text Generation (Hao et al. 2022)',
  options: Options({
    teacher: Type.String({
      default: 'reference',
      description: "`reference`, or the name of an earlier stage with the policy's tokenizer.",
    }),
    state_value: Choice(['max', 'log-sum-exp'], {
      default: 'max',
      description:
        "V, over f. With `log-sum-exp` the score is the teacher's log-likelihood, plus a constant of the prompt.",
    }),
  }),
  onHeldOut: false,
  create: ({ teacher, state_value: stateValue }, { name }) => ({
    range: [-Infinity, Infinity],
    traits: ['scores-every-token'],
    models: [teacher],
    preflight: (setting) => requireTeacher(setting, teacher, ['reference']),
    async score(completions, context) {
      const { rollouts } = inTraining(name, completions, context);
      const model = await context.model(teacher);
      const readout = { temperature: 1, alternatives: Number(stateValue === 'max'), signal: context.signal };
      return (await model.score(rollouts, readout))
        .map(inducedRewards)
        .map((tokenScores) => ({ value: sum(tokenScores), tokenScores }));
    },
  }),
});
