import { taskOf } from '../../data/mix.js';
import { UserError } from '../../util/errors.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { requireChecker, requirePlaceholders, requireRollouts } from '../shared/preflight.js';
import { rewritePrompt } from '../shared/generation/rewrite-prompt.js';
import type { Prompt } from '../seams.js';
import { ladderOf } from '../shared/steps/subproblems.js';
import type { Laddered } from '../shared/steps/subproblems.js';
import { sampleRollouts } from '../shared/generation/sample.js';
import { slotsOf } from '../shared/generation/slots.js';

const PART = 'the rollout "subproblems"';
const SURVEYED_PROBLEMS = 1000;
const TEMPLATE =
  '{prompt}\n\nGet there through these subproblems, in order. Write the solution of each, ending in its answer, ' +
  'between its own tags: <p1></p1>, <p2></p2> and so on.\n\n{subproblems}';

export default definePart({
  seam: 'rollout',
  type: 'subproblems',
  summary:
    "Gives a share of each group a ladder of subproblems, which the reward `subproblems` checks. A row's own " +
    'subproblems are listed in the prompt, and those rollouts stay out of the metrics. Otherwise they are the results ' +
    "of the reference solution's equations, and the prompt is unchanged.",
  source: 'From Reasoning Chains to Verifiable Subproblems (2026)',
  options: Options({
    share: Type.Number({ exclusiveMinimum: 0, maximum: 1, default: 0.5, description: 'Of the group; it is rounded.' }),
    count: Type.Integer({ minimum: 2, default: 4, description: 'The most subproblems, counting the problem itself.' }),
    column: Type.String({
      default: 'subproblems',
      description: 'Holds a list of {question, answer}, easiest first, without the problem itself.',
    }),
    template: Type.String({
      default: TEMPLATE,
      description: 'Makes the last user turn from {prompt} and {subproblems}.',
    }),
  }),
  create: ({ share, count, column, template }, { seed }) => ({
    singleTurn: true,
    preflight(setting) {
      const { problems, task } = setting;
      const { group } = requireRollouts(setting, PART);
      if (Math.round(share * group) < 2)
        throw new UserError(
          `${PART} needs two rollouts with subproblems to compare. Raise rollout.group or rollout.share.`,
        );
      requirePlaceholders(template, ['prompt', 'subproblems'], 'rollout.template');
      requireChecker(setting, PART);
      // Where the column is in use, every row is read, so that a malformed one cannot stop the run later.
      let [found, listed] = [false, false];
      for (let index = 0; index < problems.length && (listed || !found || index < SURVEYED_PROBLEMS); index++) {
        const problem = problems.at(index)!;
        listed ||= column in problem.columns;
        found = ladderOf(problem, column, count) !== undefined || found;
      }
      if (!found)
        throw new UserError(
          `${PART} needs a column "${column}" with a list of {question, answer}, or reference solutions with two lines that end in "= <number>". ${task.name} has neither.`,
        );
    },

    async rollOut(prompts, settings, context) {
      const policy = await context.model('policy');
      const climbing = (plain: Prompt): Prompt & { problem: Laddered } => {
        const { problem } = plain;
        const ladder = taskOf(context.task, problem).check ? ladderOf(problem, column, count) : undefined;
        if (ladder?.kind !== 'questions') return { ...plain, problem: { ...problem, ladder } };
        const questions = [...ladder.rungs.map(({ question }) => question), 'The problem itself.'];
        const listed = questions.map((question, at) => `${at + 1}. ${question}`).join('\n');
        const prompt = rewritePrompt(problem.prompt, template, 'subproblems', listed);
        const ids = policy.tokenizer.encodePrompt(prompt);
        const fits = ids.length <= Math.min(settings.max_prompt_tokens, policy.contextLength - 1);
        return fits ? { ...plain, context: ids, problem: { ...problem, prompt, ladder } } : plain;
      };
      const plainCount = settings.group - Math.round(share * settings.group);
      const slots = prompts.flatMap((plain) => [
        ...slotsOf(plain, plainCount, seed, context.step),
        ...slotsOf(climbing(plain), settings.group - plainCount, seed, context.step, plainCount),
      ]);
      return (await sampleRollouts(policy, slots, settings, context)).map((rollout) =>
        (rollout.problem as Laddered).ladder?.kind === 'questions' ? { ...rollout, extra: true } : rollout,
      );
    },
  }),
});
