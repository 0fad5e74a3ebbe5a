import { groupBy } from '../../util/collections.js';
import { greatest, mean } from '../../util/numbers.js';
import { deriveSeed, Random } from '../../util/random.js';
import { definePart, Options, Whole } from '../define.js';
import type { Rollout } from '../seams.js';
import { firstTokens, generate } from '../shared/generation/sample.js';
import { DECISIONS, nextSamples, roleOf } from '../shared/generation/slots.js';
import { AnswerForcer } from '../shared/rewards/forced-answer.js';
import { continueCuts, forcedOption } from '../shared/steps/continuations.js';
import { reasoningOptions, ReasoningSplitter } from '../shared/steps/reasoning.js';

const alwaysForced: typeof forcedOption = { ...forcedOption, default: {} };

export default definePart({
  seam: 'rollout',
  type: 'midway',
  summary:
    'Samples one completion, cuts its reasoning at a random step boundary or at its start, and samples `group` ' +
    'continuations from there. No loss touches the kept tokens, whose mean number is logged as `kept_tokens`. ' +
    "A step's accuracy rests on one beginning for each prompt, so it is noisier than usual.",
  source: 'Optimizing Test-Time Compute via Meta Reinforcement Fine-Tuning (Qu et al. 2025)',
  options: Options({
    answers: Whole(4, 'Answers forced at the cut. They are probes: scored and stored, but never trained on.', 1024),
    forced: alwaysForced,
    ...reasoningOptions,
  }),
  blind: true,
  create({ answers, forced, ...splitting }, { seed }) {
    const splitter = new ReasoningSplitter(splitting, forced.cue);
    /** One for each group of this batch. */
    let cuts: { reply: Rollout; kept: number }[] = [];
    return {
      singleTurn: true,
      writes: answers > 0 ? ['update', 'probes'] : undefined,
      decides: answers > 0 ? [DECISIONS.start, DECISIONS.probes] : [DECISIONS.start],
      async start(slots, context) {
        const { step, task } = context;
        const policy = await context.model('policy');
        const groups = groupBy(slots, ({ group }) => group);
        const firsts = [...groups].map(([group, [first]]) => ({
          ...first!,
          seed: deriveSeed(seed, 'trace', step, group),
        }));
        const forcer = new AnswerForcer(policy, task, forced);
        cuts = (await generate(firsts, context)).flatMap((reply) => {
          const ends = splitter.ends(reply, task, policy.tokenizer).map(({ tokens }) => tokens);
          const longest = greatest(groups.get(reply.group)!.map((slot) => slot.context.length));
          // A cut must leave room to go on, and to answer. A prompt that leaves none gets no rollouts.
          const leavesRoom = (kept: number): boolean =>
            kept < reply.tokens.length &&
            longest + kept + policy.tokenizer.encodeFollowing(forcer.leadAfter(reply, kept)).length <
              policy.contextLength;
          const places = [0, ...ends].filter(leavesRoom);
          return places.length > 0 ? { reply, kept: new Random(seed, 'cut', step, reply.group).pick(places) } : [];
        });
        context.log('kept_tokens', mean(cuts.map(({ kept }) => kept)));
        return cuts.flatMap(({ reply, kept }) => {
          const prefix = { ...firstTokens(reply, kept), written: new Uint8Array(kept) };
          return groups.get(reply.group)!.map((slot) => ({ ...slot, prefix }));
        });
      },
      async continue({ rollouts }, context) {
        const { step, task, signal, rollout: settings } = context;
        const answered = await continueCuts(await context.model('policy'), cuts, {
          ...{ task, count: answers, settings, signal },
          seed: deriveSeed(seed, 'forced', step),
          forced: { cue: forced.cue, maxTokens: forced.max_tokens },
        });
        const next = nextSamples(rollouts);
        return cuts.flatMap(({ reply: { group } }, at) =>
          answered[at]!.map((answer) => {
            return { ...answer, ...roleOf('probe'), group, sample: next(group) + answer.sample, sampledAt: step };
          }),
        );
      },
    };
  },
});
