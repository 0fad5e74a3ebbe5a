import { clamp, mean, sum } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { requireRollouts } from '../shared/preflight.js';
import { AnswerForcer, cueOption, scoreAnswers } from '../shared/rewards/forced-answer.js';
import { declaredAnswer } from '../shared/rewards/declared-answer.js';
import { missing } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { chunkEnds, endsAt, reasoningEnd, stepSignal } from '../shared/steps/reasoning.js';

const LEAST_CHANCE = 1e-6;

const entropyOf = (chance: number): number => -chance * Math.log(chance) - (1 - chance) * Math.log1p(-chance);

/** The Jensen-Shannon divergence of two coins, in nats. */
function divergence(first: number, second: number): number {
  const [p, q] = [first, second].map((chance) => clamp(chance, LEAST_CHANCE, 1 - LEAST_CHANCE)) as [number, number];
  return Math.max(0, entropyOf((p + q) / 2) - (entropyOf(p) + entropyOf(q)) / 2);
}

export default definePart({
  seam: 'reward',
  type: 'causal-importance',
  summary:
    "How much the completion's own answer, right or wrong, depends on its reasoning: from 0, where the answer was settled " +
    'beforehand or there is none, to ln 2. Its step scores are the chances p. Only in training.',
  formula:
    "mean over cuts k of JS(Bernoulli(p_k), Bernoulli(p_last)), where p_k = p(own answer | the reasoning's first k tokens)",
  source: 'Outcome Rewards Do Not Guarantee Verifiable or Causally Important Reasoning (2026)',
  options: Options({
    cuts: Type.Integer({
      minimum: 2,
      default: 10,
      description: 'Evenly spaced, the last at the end of the reasoning.',
    }),
    cue: cueOption,
  }),
  onHeldOut: false,
  create: ({ cuts, cue }, { name }) => ({
    range: [0, Math.LN2],
    singleTurn: true,
    preflight: (setting) => void requireRollouts(setting, `the reward "${name}"`),
    async score(completions, context) {
      const { rollouts, task, settings } = inTraining(name, completions, context);
      const policy = await context.model('policy');
      const { tokenizer } = policy;
      const forcer = new AnswerForcer(policy, task, { cue });
      const answers = await Promise.all(rollouts.map((rollout) => declaredAnswer(task, rollout)));
      const answered = rollouts.map((rollout, index) => {
        const answer = answers[index];
        const length = answer ? reasoningEnd(rollout, task, tokenizer, cue).tokens : 0;
        const places = chunkEnds(length, cuts);
        const asked = { ...rollout, problem: { ...rollout.problem, answer: answer ?? null } };
        return { rollout, places, answers: places.map((kept) => forcer.after(asked, kept)) };
      });
      const logProbs = await scoreAnswers(policy, answered, {
        temperature: settings.temperature,
        signal: context.signal,
      });

      return answered.map(({ rollout, places }, index) => {
        const extracted = answers[index];
        if (logProbs[index]!.includes(undefined)) return missing('the answer overruns the context');
        const chances = logProbs[index]!.map((own) => Math.exp(sum(own!)));
        const { steps } = stepSignal(rollout, endsAt(rollout, places, tokenizer), [null, ...chances]);
        if (places.length === 0)
          return { value: 0, steps, extracted, reason: extracted ? 'no reasoning' : 'no answer' };
        return { value: mean(chances.map((chance) => divergence(chance, chances.at(-1)!))), steps, extracted };
      });
    },
  }),
});
