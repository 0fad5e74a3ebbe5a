import { defuse } from '../../data/judge-prompt.js';
import { taskOf } from '../../data/mix.js';
import { fillTemplate } from '../../data/template.js';
import { spokenPart } from '../../grade/judge-verdicts.js';
import type { ModelHandle } from '../../model/types.js';
import { groupBy } from '../../util/collections.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import type { Answer } from '../shared/judge/question.js';
import { requirePlaceholders, requireRollouts } from '../shared/preflight.js';
import type { Prompt, Rollout, SamplingContext } from '../seams.js';
import { successOption } from '../shared/batch/success.js';
import { feedbackQuestion } from '../shared/generation/feedback.js';
import { givenPrefix, sampleRollouts } from '../shared/generation/sample.js';
import type { Slot } from '../shared/generation/sample.js';
import { inGroupOrder, slotsOf } from '../shared/generation/slots.js';

const TAGGED = '<feedback>\n{feedback}\n</feedback>\n';

export default definePart({
  seam: 'rollout',
  type: 'with-feedback',
  summary:
    'Where a whole group is wrong, a judge writes feedback, and a new group is sampled with it at the start of each ' +
    "reply, where no loss touches it. Only a prompt's last group is trained on, and only its first counts in the metrics. " +
    'If the last is all right, the loss `rivals` can rank it above the one before. Logs `feedback/groups`, ' +
    '`feedback/rescued`, and `feedback/unused` for any that failed, gave the answer away or filled over half a reply.',
  source: 'MulFeRL (2026)',
  options: Options({
    rounds: Type.Integer({
      minimum: 1,
      maximum: 64,
      default: 2,
      description: 'The most times that a prompt gets feedback.',
    }),
    writer: Options(judgeOptions, { default: {}, description: 'The judge, with the keys of the reward `judge`.' }),
    attempts: Type.Integer({ minimum: 1, default: 4, description: 'How many of the wrong replies it reads.' }),
    request: Type.Optional(
      Type.String({
        description: "The judge's prompt, with {attempts}, and if wanted {question} and the gold {answer}.",
      }),
    ),
    slot: Type.Optional(
      Type.String({
        description:
          "Opens the reply, with {feedback}. By default that is between `<feedback>` tags; the stand-in's is bare.",
      }),
    ),
    success_threshold: successOption,
  }),
  async create({ rounds, writer, attempts, request, slot, success_threshold: threshold }, { seed }) {
    requirePlaceholders(request, ['attempts'], 'rollout.request');
    requirePlaceholders(slot, ['feedback'], 'rollout.slot');
    const judge = await Judge.open(writer, { name: 'rollout.writer', seed });
    const opening = slot ?? (judge.isStandIn ? '{feedback}\n' : TAGGED);

    function idsOf(
      answer: Answer,
      prompt: Prompt,
      policy: ModelHandle,
      context: SamplingContext,
    ): number[] | undefined {
      const feedback = 'failure' in answer ? '' : spokenPart({ ...answer, cutOff: false }).trim();
      const safe = defuse(feedback, ['feedback'], policy.tokenizer.specialTexts);
      const text = fillTemplate(opening, (name) => (name === 'feedback' ? safe : undefined));
      const ids = policy.tokenizer.encodeFollowing(text);
      const room = Math.min(context.rollout.max_tokens, policy.contextLength - prompt.context.length);
      // The rewards read the whole reply, and would pay for an answer that the judge gave.
      const tells = taskOf(context.task, prompt.problem).check?.(text, prompt.problem, 'strict').correct;
      return feedback && !tells && ids.length <= (judge.isStandIn ? room - 1 : room / 2) ? ids : undefined;
    }

    return {
      singleTurn: true,
      models: judge.models,
      preflight(setting) {
        requireRollouts(setting, 'the rollout "with-feedback"', 2);
        judge.preflight(setting);
      },
      async rollOut(prompts, settings, context) {
        const policy = await context.model('policy');
        const tally = { groups: 0, rescued: 0, unused: 0 };
        const latest = new Map<number, Rollout[]>();
        const all: Rollout[] = [];
        let slots: Slot[] = prompts.flatMap((prompt) => slotsOf(prompt, settings.group, seed, context.step));
        for (let round = 0; slots.length > 0; round++) {
          const sampled = await sampleRollouts(policy, slots, settings, context);
          const outcomes = await context.outcomes(sampled);
          const failed = new Set<number>();
          for (const [number, members] of groupBy(sampled.entries(), ([, { group }]) => group)) {
            const scores = members.map(([at]) => outcomes[at]).filter((outcome) => typeof outcome === 'number');
            const right = scores.filter((outcome) => outcome >= threshold).length;
            const group = members.map(([, rollout]) => rollout);
            latest.get(number)?.forEach((earlier, at) => {
              earlier.superseded = true;
              Object.assign(group[at]!, { extra: true }, right === group.length && { rival: earlier });
            });
            latest.set(number, group);
            all.push(...group);
            if (right === 0 && scores.length > 0) failed.add(number);
            if (right > 0 && round > 0) tally.rescued++;
          }
          const helped = round < rounds ? prompts.filter(({ group }) => failed.has(group)) : [];
          const questions = helped.map(({ group }) => feedbackQuestion(latest.get(group)!.slice(0, attempts), request));
          const answers = await judge.ask(questions, context);
          slots = helped.flatMap((prompt, at) => {
            const ids = idsOf(answers[at]!, prompt, policy, context);
            tally[ids ? 'groups' : 'unused']++;
            if (!ids) return [];
            const again = slotsOf(prompt, settings.group, seed, context.step, (round + 1) * settings.group);
            return again.map((own) => ({ ...own, prefix: givenPrefix(ids) }));
          });
        }
        for (const [name, count] of Object.entries(tally)) context.log(`feedback/${name}`, count);
        return inGroupOrder(all);
      },
    };
  },
});
