import { mean } from '../../util/numbers.js';
import { deriveSeed } from '../../util/random.js';
import { Choice, Count, definePart, Options, Type } from '../define.js';
import type { Rollout } from '../seams.js';
import { requireChecker, requireModel, requireRollouts } from '../shared/preflight.js';
import { missing } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { continueCuts, forcedOption, shareRight } from '../shared/steps/continuations.js';
import { reasoningOptions, ReasoningSplitter, stepSignal } from '../shared/steps/reasoning.js';

function confidenceOf(completions: readonly Rollout[]): number | null {
  const each = completions.map(({ entropies, written }) => Math.exp(-mean(entropies.filter((_, at) => written![at]))));
  return each.length === 0 ? null : mean(each);
}

export default definePart({
  seam: 'reward',
  type: 'continuations',
  summary:
    'Lets a model take over before the reasoning and after each of its steps, and scores each step by how those ' +
    "continuations fare. The completion's score is the mean of them. Only in training.",
  formula: 'the share of the continuations that are right, or their mean exp(-mean token entropy)',
  source: 'Math-Shepherd (Wang et al. 2024); Step Potential Advantage Estimation (2026) for `confidence`',
  options: Options({
    count: Count(4, 'Continuations after each step.', 1024),
    forced: Type.Optional(forcedOption),
    measure: Choice(['accuracy', 'confidence'], {
      default: 'accuracy',
      description: "By the task's checker, or by the entropy of the continuations' own tokens.",
    }),
    model: Type.String({ default: 'policy', description: '`policy`, `reference` or the name of an earlier stage.' }),
    ...reasoningOptions,
  }),
  onHeldOut: false,
  create({ count, forced, measure, model: writer, ...splitting }, { name, seed }) {
    const splitter = new ReasoningSplitter(splitting, forced?.cue);
    return {
      range: [0, 1],
      singleTurn: true,
      models: writer === 'policy' ? [] : [writer],
      deferred: true,
      mostReplies: (group) => (forced ? group : group * count * splitting.max_steps),
      preflight(setting) {
        const part = `the reward "${name}"`;
        requireRollouts(setting, part);
        requireModel(setting, writer);
        if (measure === 'accuracy') requireChecker(setting, part);
      },

      async score(completions, context) {
        const { rollouts, task, settings } = inTraining(name, completions, context);
        const model = await context.model(writer);
        const ends = rollouts.map((rollout) => splitter.ends(rollout, task, model.tokenizer));
        const cuts = rollouts.flatMap((reply, index) =>
          [0, ...ends[index]!.map(({ tokens }) => tokens)].map((kept) => ({ reply, kept })),
        );
        const continued = await continueCuts(model, cuts, {
          ...{ task, count, settings, signal: context.signal },
          seed: deriveSeed(seed, name, context.step),
          forced: forced && { cue: forced.cue, maxTokens: forced.max_tokens },
        });
        const values = continued.map((own) => (measure === 'accuracy' ? shareRight(task, own) : confidenceOf(own)));
        return rollouts.map((rollout, index) => {
          const own = values.splice(0, ends[index]!.length + 1);
          const known = own.filter((value) => value !== null);
          if (known.length === 0) return missing('no continuation could be scored');
          return { value: mean(known), ...stepSignal(rollout, ends[index]!, own) };
        });
      },
    };
  },
});
