import { definePart, Options } from '../define.js';
import type { StepScore } from '../scores.js';
import { inTraining } from '../shared/rewards/training.js';
import { Positions } from '../shared/steps/positions.js';
import { attemptsOf } from '../shared/steps/subproblems.js';
import type { Laddered } from '../shared/steps/subproblems.js';

export default definePart({
  seam: 'reward',
  type: 'subproblems',
  summary:
    "Checks each subproblem that the rollout `subproblems` set, by the task's checker. Each is a step, which scores 1 " +
    'if it and all before it are right. It skips the rollouts that were set none.',
  formula: 'the share of the subproblems that are right before the first wrong one',
  source: 'From Reasoning Chains to Verifiable Subproblems (2026)',
  options: Options({}),
  onHeldOut: false,
  create: (_options, { name }) => ({
    range: [0, 1],
    reads: ['subproblems'],
    async score(completions, context) {
      const { rollouts, task } = inTraining(name, completions, context);
      const { tokenizer } = await context.model('policy');
      return rollouts.map((rollout) => {
        const { text, tokens } = rollout;
        const problem: Laddered = rollout.problem;
        if (!problem.ladder) return { value: null, skipped: true };
        const attempts = attemptsOf(text, problem, problem.ladder, task);
        const firstWrong = attempts.findIndex(({ right }) => !right);
        const solved = firstWrong < 0 ? attempts.length : firstWrong;

        const positions = new Positions(rollout, tokenizer);
        const tokensAt = (characters: number): number =>
          characters === text.length ? tokens.length : positions.tokensBefore(characters);
        const steps: StepScore[] = [];
        const passOver = (characters: number): void => {
          if (characters > (steps.at(-1)?.characters ?? 0))
            steps.push({ characters, tokens: tokensAt(characters), value: null });
        };
        attempts.forEach(({ start, end }, at) => {
          passOver(start);
          steps.push({ characters: end, tokens: tokensAt(end), value: Number(at < solved) });
        });
        passOver(text.length);
        return {
          value: solved / attempts.length,
          steps,
          reason: `${solved} of ${attempts.length} subproblems in a row`,
        };
      });
    },
  }),
});
