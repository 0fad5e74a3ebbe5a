import { completionText } from '../../model/completion-text.js';
import { Count, definePart, Options, Type } from '../define.js';
import { successOption } from '../shared/batch/success.js';
import { asTurn } from '../shared/episode/as-text.js';
import { propose } from '../shared/generation/proposals.js';
import { adopted } from '../shared/generation/reference.js';
import { attemptsIn, DECISIONS, nextSamples, rightAndWrong } from '../shared/generation/slots.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeOptions } from '../shared/judge/options.js';
import { requireReferences } from '../shared/preflight.js';
import { splitOptions, StepSplitter } from '../shared/steps/split.js';

const criticOption = Type.Omit(Options(judgeOptions), ['stand_in'], {
  default: {},
  description:
    "Who proposes, with the keys of a judge. With no `model` or `server`, it is the task's own checker of steps " +
    'where there is one, as on the lab, and otherwise the policy.',
});

export default definePart({
  seam: 'rollout',
  type: 'interventions',
  summary:
    'Shows each wrong attempt to a critic with the reference solution. What is trained on ' +
    "is the attempt up to its first mistake, then the critic's step in its place, and no end. Logs " +
    '`usable_proposals`, the share that can be read and keep the answer to themselves.',
  source: 'InT: Self-Proposed Interventions Enable Credit Assignment in LLM Reasoning',
  options: Options({
    proposals: Count(2, 'For each wrong attempt.', 64),
    critic: criticOption,
    success_threshold: successOption,
    ...splitOptions,
  }),
  async create({ proposals: count, critic: given, success_threshold: threshold, ...splitting }, part) {
    const splitter = new StepSplitter(splitting);
    const isNamed = given.model !== undefined || given.server !== undefined;
    let critic = await Judge.open({ ...given, stand_in: true }, part);
    return {
      singleTurn: true,
      decides: [DECISIONS.replacement],
      models: critic.models,
      async preflight(setting) {
        requireReferences(setting, 'the rollout "interventions"');
        if (isNamed) return critic.preflight(setting);
        if (!setting.task.checkSteps) critic = await Judge.open({ ...given, stand_in: false, model: 'policy' }, part);
      },

      async continue({ rollouts }, context) {
        const { tokenizer, contextLength } = await context.model('policy');
        const tries = attemptsIn(rollouts);
        for (const attempt of tries) attempt.trained = false;
        const next = nextSamples(rollouts);
        const wrong = (await rightAndWrong(tries, threshold, context)).wrong
          .filter(({ problem }) => problem.completion !== undefined)
          .map((rollout) => ({ rollout, steps: splitter.steps(rollout, context.task, tokenizer) }));
        const proposals = await propose(
          wrong.map(({ rollout, steps }) => ({ problem: rollout.problem, steps: steps.map(({ text }) => text) })),
          count,
          critic,
          context,
        );

        const mended = wrong.flatMap(({ rollout, steps }, index) => {
          const { problem, group, context: ids, sample: parent } = rollout;
          return proposals[index]!.flatMap((proposal, at) => {
            if (!proposal) return [];
            const kept = rollout.tokens.slice(0, steps[proposal.location - 2]?.tokens ?? 0);
            const completion = {
              tokens: [...kept, ...tokenizer.encodeFollowing(asTurn(proposal.content, tokenizer))],
              finish: 'length' as const,
            };
            if (completion.tokens.length >= Math.min(context.rollout.max_tokens, contextLength - ids.length)) return [];
            const sample = next(group) + parent * count + at;
            // What the attempt was given stays given.
            const written = rollout.written?.slice(0, kept.length);
            const mask = written && Uint8Array.from(completion.tokens, (_, token) => written[token] ?? 1);
            const text = completionText(tokenizer, ids, completion);
            return { ...completion, problem, group, context: ids, sample, parent, text, written: mask };
          });
        });
        context.log('usable_proposals', mended.length / (wrong.length * count));
        return adopted(mended, 'rewrite', context);
      },
    };
  },
});
