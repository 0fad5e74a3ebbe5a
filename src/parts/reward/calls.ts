import { tasksIn } from '../../data/mix.js';
import { callsIn, gradeCalls, hasBlocksOf, UNREADABLE_REFERENCE } from '../../grade/calls.js';
import { UserError } from '../../util/errors.js';
import { Choice, definePart, Options, Type } from '../define.js';
import { fromVerdict, missingGold, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'calls',
  summary: "Compares the tool calls that a completion writes out with those of the row's reference. Nothing is run.",
  formula:
    'parts = (J(names) + the sum over reference calls of J(parameter names) + equal values) / (1 + calls + their ' +
    'parameters), where J is intersection over union, and calls of one name are matched greedily',
  source: 'ToolRL: Reward is All Tool Learning Needs (Qian et al. 2025)',
  options: Options({
    pays: Choice(['exact', 'parts', 'blocks'], {
      default: 'exact',
      description:
        "1 for just the reference's calls, in any order; their share by the formula; or 1 for a `<think>` block, " +
        'then the `<tool_call>` and `<response>` blocks that the reference has.',
    }),
    needless: Type.Optional(
      Type.Number({
        description: 'For `parts`: every score where the reference makes no call. By default, 1 for making none.',
      }),
    ),
  }),
  create: ({ pays, needless }, { name }) => ({
    range: pays === 'parts' ? [Math.min(0, needless ?? 0), Math.max(1, needless ?? 1)] : undefined,
    preflight({ task }) {
      if (tasksIn(task).some(({ checker }) => checker === 'calls')) return;
      throw new UserError(
        `the reward "${name}" needs reference calls, and ${task.name} has none: an answer with <tool_call> blocks, or tool_calls. See docs/credit.md.`,
      );
    },
    ...scoreAgainstGold(({ text }, gold) => {
      if (!callsIn(gold)) return missingGold(UNREADABLE_REFERENCE);
      if (pays === 'blocks') {
        const fits = hasBlocksOf(text, gold);
        return { value: Number(fits), reason: `${fits ? 'has' : 'lacks'} the reference's blocks` };
      }
      const verdict = gradeCalls(text, gold);
      const score = fromVerdict(verdict);
      return pays === 'parts' ? { ...score, value: verdict.nearness ?? needless ?? score.value } : score;
    }),
  }),
});
