import type { Checker, Problem } from '../../data/types.js';
import { breathe } from '../../util/breathe.js';
import { range } from '../../util/collections.js';
import { deriveSeed } from '../../util/random.js';
import { definePart, Options, Type } from '../define.js';
import type { DetailedScore } from '../scores.js';
import { requireAnswers } from '../shared/batch/answer-key.js';
import { givenPrefix, sampleRollouts } from '../shared/generation/sample.js';
import { extractOption } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';

/** Answers that the checker finds equal count once. So do all the completions that give none, as null. */
function distinctAnswers(completions: string[], problem: Problem, check: Checker, extract: 'strict' | 'lenient') {
  const answers: (string | null)[] = [];
  for (const completion of completions) {
    const { extracted = null } = check(completion, problem, extract);
    const matches = (answer: string | null): boolean =>
      answer === extracted ||
      (answer !== null && check(completion, { ...problem, answer, aliases: [] }, extract).correct);
    if (!answers.some(matches)) answers.push(extracted);
  }
  return answers;
}

export default definePart({
  seam: 'reward',
  type: 'consistency',
  summary:
    'Cuts a completion short, lets the policy finish it several times, and pays for agreement among their answers, right or ' +
    'wrong. The endings are neither stored nor trained on. Only in training.',
  formula: 'samples + 1 − distinct answers',
  source: 'Self-Consistency Sampling (2025)',
  options: Options({
    keep: Type.Number({
      minimum: 0,
      exclusiveMaximum: 1,
      default: 0.8,
      description: "The share of the completion's tokens that is kept, rounded down.",
    }),
    samples: Type.Integer({ minimum: 2, maximum: 1024, default: 4, description: 'Endings for each completion.' }),
    extract: extractOption("How the task's checker reads an answer. All endings without one count as one answer."),
  }),
  onHeldOut: false,
  create: ({ keep, samples, extract }, { name, seed }) => ({
    range: [1, samples],
    singleTurn: true,
    preflight: (setting) => requireAnswers(setting, `the reward "${name}"`),

    async score(completions, context) {
      const { rollouts, task, settings } = inTraining(name, completions, context);
      const { step, signal } = context;
      const policy = await context.model('policy');
      const slots = rollouts.flatMap(({ problem, context: ids, tokens, group, sample }) => {
        const prefix = givenPrefix(tokens.slice(0, Math.floor(keep * tokens.length)));
        const seeds = range(samples).map((ending) => deriveSeed(seed, name, step, group, sample, ending));
        return seeds.map((own) => ({ problem, context: ids, group, sample, prefix, seed: own }));
      });
      const endings = await sampleRollouts(policy, slots, { ...settings, ignore_stop: false }, { step: 0, signal });

      const scores: DetailedScore[] = [];
      for (const [index, { problem }] of rollouts.entries()) {
        await breathe(signal);
        const replies = endings.slice(index * samples, (index + 1) * samples).map(({ text }) => text);
        const answers = distinctAnswers(replies, problem, task.check!, extract);
        scores.push({ value: samples + 1 - answers.length, reason: `endings gave ${JSON.stringify(answers)}` });
      }
      return scores;
    },
  }),
});
