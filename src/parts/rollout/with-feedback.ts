import { defuse } from '../../data/judge-prompt.js';
import { taskOf } from '../../data/mix.js';
import { fillTemplate } from '../../data/template.js';
import { spokenPart } from '../../grade/judge-verdicts.js';
import type { ModelHandle } from '../../model/types.js';
import { greatest } from '../../util/numbers.js';
import { Count, definePart, Options, Type } from '../define.js';
import type { Rollout, SamplingContext, Slot } from '../seams.js';
import { successOption } from '../shared/batch/success.js';
import { feedbackQuestion } from '../shared/generation/feedback.js';
import type { Rivalled } from '../shared/generation/rivals.js';
import { generate, givenPrefix } from '../shared/generation/sample.js';
import {
  asSample,
  attemptsIn,
  byGroup,
  DECISIONS,
  nextSamples,
  rightAndWrong,
  roleOf,
} from '../shared/generation/slots.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import type { Answer } from '../shared/judge/question.js';
import { requirePlaceholders, requireRollouts } from '../shared/preflight.js';

const TAGGED = '<feedback>\n{feedback}\n</feedback>\n';

export default definePart({
  seam: 'rollout',
  type: 'with-feedback',
  summary:
    'Where a whole group is wrong, a judge writes feedback, and a new group is sampled with it at the start of each ' +
    "completion, where no loss touches it. Only a prompt's last group is trained on, and only its first counts in the metrics. " +
    'If the last is all right, the loss `rivals` can rank it above the one before. Logs `feedback/groups`, ' +
    '`feedback/rescued`, and `feedback/unused` for any that failed, gave the answer away or filled over half a completion.',
  source: 'MulFeRL (2026)',
  options: Options({
    rounds: Count(2, 'The most times that a prompt gets feedback.', 64),
    writer: Options(judgeOptions, { default: {}, description: 'The judge, with the keys of the reward `judge`.' }),
    attempts: Count(4, 'How many of the wrong completions it reads.'),
    request: Type.Optional(
      Type.String({
        description: "The judge's prompt, with {attempts}, and if wanted {question} and the gold {answer}.",
      }),
    ),
    slot: Type.Optional(
      Type.String({
        description:
          "Opens the completion, with {feedback}. By default that is between `<feedback>` tags; the stand-in's is bare.",
      }),
    ),
    success_threshold: successOption,
  }),
  async create({ rounds, writer, attempts, request, slot, success_threshold: threshold }, { seed }) {
    requirePlaceholders(request, ['attempts'], 'rollout.request');
    requirePlaceholders(slot, ['feedback'], 'rollout.slot');
    const judge = await Judge.open(writer, { name: 'rollout.writer', seed });
    const opening = slot ?? (judge.isStandIn ? '{feedback}\n' : TAGGED);

    /** What opens each completion of a group, if the feedback can be used. */
    function idsOf(answer: Answer, slots: Slot[], policy: ModelHandle, context: SamplingContext): number[] | undefined {
      const { problem, prefix } = slots[0]!;
      const feedback = 'failure' in answer ? '' : spokenPart({ ...answer, cutOff: false }).trim();
      const safe = defuse(feedback, ['feedback'], policy.tokenizer.specialTexts);
      const text = fillTemplate(opening, (name) => (name === 'feedback' ? safe : undefined));
      const ids = policy.tokenizer.encodeFollowing(text);
      const longest = greatest(slots.map((one) => one.context.length));
      const room = Math.min(context.rollout.max_tokens, policy.contextLength - longest) - (prefix?.tokens.length ?? 0);
      // The rewards read the whole completion, and would pay for an answer that the judge gave.
      const tells = taskOf(context.task, problem).check?.(text, problem, 'strict').correct;
      return feedback && !tells && ids.length <= (judge.isStandIn ? room - 1 : room / 2) ? ids : undefined;
    }

    return {
      singleTurn: true,
      decides: [DECISIONS.replacement],
      models: judge.models,
      preflight(setting) {
        requireRollouts(setting, 'the rollout "with-feedback"', 2);
        judge.preflight(setting);
      },
      async continue({ slots, rollouts }, context) {
        const policy = await context.model('policy');
        const tally = { groups: 0, rescued: 0, unused: 0 };
        const retries: Rivalled[] = [];
        let latest: Rivalled[] = attemptsIn(rollouts);
        for (let round = 0; latest.length > 0; round++) {
          const { right, wrong } = await rightAndWrong(latest, threshold, context);
          const failed: Rollout[][] = [];
          for (const group of byGroup(latest)) {
            const solved = group.filter((one) => right.includes(one)).length;
            if (round > 0 && solved > 0) tally.rescued++;
            if (round > 0 && solved === group.length) for (const one of group) one.beatsParent = true;
            if (round < rounds && solved === 0 && group.some((one) => wrong.includes(one))) failed.push(group);
          }
          const questions = failed.map((group) => feedbackQuestion(group.slice(0, attempts), request));
          const answers = await judge.ask(questions, context);
          const next = nextSamples([...rollouts, ...retries]);
          const again = failed.flatMap((failures, index) => {
            const own = slots.filter(({ group }) => group === failures[0]!.group);
            const ids = idsOf(answers[index]!, own, policy, context);
            tally[ids ? 'groups' : 'unused']++;
            if (!ids) return [];
            for (const failure of failures) failure.trained = false;
            return own.map((first, at) => {
              const prefix = givenPrefix([...ids, ...(first.prefix?.tokens ?? [])]);
              const retry = { ...first, prefix, role: roleOf('retry'), parent: failures[at % failures.length]!.sample };
              return asSample(retry, next(first.group) + at, seed, context.step);
            });
          });
          latest = await generate(again, context);
          retries.push(...latest);
        }
        for (const [name, count] of Object.entries(tally)) context.log(`feedback/${name}`, count, 'add');
        return retries;
      },
    };
  },
});
