import { mean } from '../../util/numbers.js';
import { deriveSeed, Random } from '../../util/random.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { AnswerProber } from '../shared/rewards/answer-probe.js';
import { continueCuts, forcedOption } from '../shared/steps/continuations.js';
import { reasoningOptions, ReasoningSplitter } from '../shared/steps/reasoning.js';
import { firstTokens, sampleRollouts } from '../shared/generation/sample.js';
import { slotsOf } from '../shared/generation/slots.js';

const alwaysForced: typeof forcedOption = { ...forcedOption, default: {} };

export default definePart({
  seam: 'rollout',
  type: 'midway',
  summary:
    'Samples one reply, cuts its reasoning at a random step boundary or at its start, and samples `group` ' +
    'continuations from there. No loss touches the kept tokens, whose mean number is logged as `kept_tokens`.',
  source: 'Optimizing Test-Time Compute via Meta Reinforcement Fine-Tuning (Qu et al. 2025)',
  options: Options({
    answers: Type.Integer({
      minimum: 0,
      maximum: 1024,
      default: 4,
      description: 'Answers forced at the cut. They are probes: scored and stored, but never trained on.',
    }),
    forced: alwaysForced,
    ...reasoningOptions,
  }),
  create({ answers, forced, ...splitting }, { seed }) {
    const splitter = new ReasoningSplitter(splitting, forced.cue);
    return {
      singleTurn: true,
      async rollOut(prompts, settings, context) {
        const { step, task, signal } = context;
        const policy = await context.model('policy');
        const firsts = prompts.map((prompt) => ({
          ...prompt,
          sample: 0,
          seed: deriveSeed(seed, 'trace', step, prompt.group),
        }));
        const prober = new AnswerProber(policy, task, forced);
        const cuts = (await sampleRollouts(policy, firsts, settings, context)).flatMap((reply, index) => {
          const ends = splitter.ends(reply, task, policy.tokenizer).map(({ tokens }) => tokens);
          // A cut must leave room to go on, and to answer. A prompt that leaves none gets no rollouts.
          const leavesRoom = (kept: number): boolean =>
            kept < reply.tokens.length &&
            reply.context.length + kept + policy.tokenizer.encodeFollowing(prober.leadAfter(reply, kept)).length <
              policy.contextLength;
          const places = [0, ...ends].filter(leavesRoom);
          if (places.length === 0) return [];
          return { prompt: prompts[index]!, reply, kept: new Random(seed, 'cut', step, reply.group).pick(places) };
        });
        context.log('kept_tokens', mean(cuts.map(({ kept }) => kept)));

        const slots = cuts.flatMap(({ prompt, reply, kept }) => {
          const prefix = { ...firstTokens(reply, kept), written: new Uint8Array(kept) };
          return slotsOf(prompt, settings.group, seed, step).map((slot) => ({ ...slot, prefix }));
        });
        const continued = await sampleRollouts(policy, slots, settings, context);
        const answered = await continueCuts(policy, cuts, {
          ...{ task, count: answers, settings, signal },
          seed: deriveSeed(seed, 'forced', step),
          forced: { cue: forced.cue, maxTokens: forced.max_tokens },
        });
        const probes = answered.flatMap((own, index) =>
          own.map((answer) => ({
            ...answer,
            ...{
              group: cuts[index]!.prompt.group,
              sample: settings.group + answer.sample,
              sampledAt: step,
              probe: true,
            },
          })),
        );
        return [...continued, ...probes];
      },
    };
  },
});
