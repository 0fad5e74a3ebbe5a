import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Positive, Type } from '../define.js';
import { requireModel, requireRollouts } from '../shared/preflight.js';
import { AnswerForcer, cueOption, goldOf, scoreAnswers, requireGold } from '../shared/rewards/forced-answer.js';
import { MEASURES, rangeOf } from '../shared/rewards/likelihood-measures.js';
import { missing, missingGold } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { reasoningOptions, ReasoningSplitter, stepSignal } from '../shared/steps/reasoning.js';

export default definePart({
  seam: 'reward',
  type: 'answer-likelihood',
  summary:
    "How likely a model finds the gold answer in the place of the completion's own, at the rollouts' temperature. It needs " +
    "no checker, and takes a row's reference completion where it has no answer. Only in training. Logs " +
    '`<name>/perplexity` and `<name>/trace_length`.',
  formula: 'l = sum of log p(gold token | prompt, trace, cue, earlier gold tokens)',
  source: 'Likelihood-Based Reward Designs for General LLM Reasoning (2026); Direct Reasoning Optimization (2025)',
  options: Options({
    measure: Choice(Object.keys(MEASURES) as (keyof typeof MEASURES)[], {
      default: 'log-probability',
      description:
        "l; its mean over tokens; exp(l); the tokens' mean probability; the log of the group's mean exp(l), less the " +
        'same without this rollout; or log-probabilities weighted by a softmax of how much each varies in the group.',
    }),
    spread_scale: Positive(1, 'Divides the standard deviations in that softmax.'),
    debias: Type.Boolean({
      default: false,
      description: 'Pays only what exceeds the same measure with no trace, and at least 0.',
    }),
    model: Type.String({ default: 'policy', description: '`policy`, `reference` or the name of an earlier stage.' }),
    cue: cueOption,
    stop: Type.Boolean({ default: false, description: 'Also scores the end of the completion, after the answer.' }),
    steps: Type.Optional(
      Options(reasoningOptions, {
        description: 'Also takes the measure before the reasoning and after each of its steps, as a step signal.',
      }),
    ),
  }),
  onHeldOut: false,
  create({ measure, spread_scale: scale, debias, model: scorer, cue, stop, steps }, { name }) {
    const splitter = steps && new ReasoningSplitter(steps, cue);
    return {
      range: rangeOf(measure, debias),
      models: scorer === 'policy' ? [] : [scorer],
      preflight(setting) {
        const part = `the reward "${name}"`;
        const compares = measure === 'group-gain' || measure === 'spread-weighted';
        requireRollouts(setting, part, compares ? 2 : 1);
        if (compares && (debias || steps))
          throw new UserError(
            `${part} cannot ${debias ? 'debias' : 'score steps by'} ${measure}, which compares within the group.`,
          );
        requireModel(setting, scorer);
        requireGold(setting, part);
      },

      async score(completions, context) {
        const { rollouts, task, settings } = inTraining(name, completions, context);
        const model = await context.model(scorer);
        const forcer = new AnswerForcer(model, task, { cue, stop });
        const answered = rollouts.flatMap((rollout, index) => {
          const [forced, bare] = [forcer.instead(rollout), debias || steps ? forcer.after(rollout, 0) : undefined];
          if (!forced || (debias && !bare)) return [];
          const ends = splitter?.ends(rollout, task, model.tokenizer) ?? [];
          return {
            rollout,
            index,
            forced,
            ends,
            answers: [forced, bare, ...ends.map(({ tokens }) => forcer.after(rollout, tokens))],
          };
        });
        // A group's forced answers with no trace are all alike, and so are computed once.
        const logProbs = await scoreAnswers(model, answered, {
          temperature: settings.temperature,
          signal: context.signal,
        });

        const scores = rollouts.map(({ problem }) =>
          goldOf(problem) ? missing('the gold answer overruns the context') : missingGold('the row has no gold answer'),
        );
        for (const members of groupBy(answered.keys(), (at) => answered[at]!.rollout.group).values()) {
          const traced = members.map((at) => logProbs[at]![0]!);
          MEASURES[measure](traced, scale).forEach(({ value, slopes }, member) => {
            const { rollout, index, forced, ends } = answered[members[member]!]!;
            const along = logProbs[members[member]!]!.slice(1).map((own) =>
              own ? MEASURES[measure]([own], scale)[0]!.value : null,
            );
            const paid = debias ? Math.max(0, value - along[0]!) : value;
            scores[index] = {
              value: paid,
              probe: { ...forced, slopes: debias && paid === 0 ? slopes.fill(0) : slopes },
              ...(steps && stepSignal(rollout, ends, along)),
            };
          });
        }
        const traced = logProbs.flatMap(([own]) => own!);
        context.log?.(`${name}/perplexity`, Math.exp(-sum(traced) / traced.length));
        context.log?.(`${name}/trace_length`, mean(answered.map(({ forced }) => forced.trace)));
        return scores;
      },
    };
  },
});
