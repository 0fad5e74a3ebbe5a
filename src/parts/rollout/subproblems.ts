import { taskOf } from '../../data/mix.js';
import type { Problem } from '../../data/types.js';
import { UserError } from '../../util/errors.js';
import { definePart, Options, Positive, Type } from '../define.js';
import type { Slot } from '../seams.js';
import { rewritePrompt } from '../shared/generation/rewrite-prompt.js';
import { byGroup, roleOf } from '../shared/generation/slots.js';
import { requireChecker, requirePlaceholders, requireRollouts } from '../shared/preflight.js';
import { ladderOf } from '../shared/steps/subproblems.js';
import type { Laddered } from '../shared/steps/subproblems.js';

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
    share: Positive(0.5, 'Of the group; it is rounded.', 1),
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
  create: ({ share, count, column, template }) => ({
    singleTurn: true,
    writes: ['update', 'subproblems'],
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

    async start(slots, context) {
      const policy = await context.model('policy');
      const climbing = (problem: Problem): Partial<Slot> & { problem: Laddered } => {
        const ladder = taskOf(context.task, problem).check ? ladderOf(problem, column, count) : undefined;
        if (ladder?.kind !== 'questions') return { problem: { ...problem, ladder } };
        const questions = [...ladder.rungs.map(({ question }) => question), 'The problem itself.'];
        const listed = questions.map((question, at) => `${at + 1}. ${question}`).join('\n');
        const prompt = rewritePrompt(problem.prompt, template, 'subproblems', listed);
        const ids = policy.tokenizer.encodePrompt(prompt);
        if (ids.length > Math.min(context.rollout.max_prompt_tokens, policy.contextLength - 1)) return { problem };
        return { context: ids, problem: { ...problem, prompt, ladder }, role: { ...roleOf('try'), measured: false } };
      };
      return byGroup(slots).flatMap((own) => {
        const [plain, change] = [own.length - Math.round(share * own.length), climbing(own[0]!.problem)];
        return own.map((slot, at) => (at < plain ? slot : { ...slot, ...change }));
      });
    },
  }),
});
