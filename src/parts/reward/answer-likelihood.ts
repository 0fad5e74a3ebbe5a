import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, Options, Positive, Type } from '../define.js';
import { requireModel, requireRollouts } from '../shared/preflight.js';
import { AnswerProber, cueOption, goldOf, readProbes, requireGold } from '../shared/rewards/answer-probe.js';
import { MEASURES, rangeOf } from '../shared/rewards/likelihood-measures.js';
import { missing, missingGold } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { reasoningOptions, ReasoningSplitter, stepSignal } from '../shared/steps/reasoning.js';

export default definePart({
  seam: 'reward',
  type: 'answer-likelihood',
  summary:
    "How likely a model finds the gold answer in the place of the reply's own, at the rollouts' temperature. It needs " +
    "no checker, and takes a row's reference reply where it has no answer. Only in training. Logs " +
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
    stop: Type.Boolean({ default: false, description: 'Also scores the end of the reply, after the answer.' }),
    steps: Type.Optional(
      Options(reasoningOptions, {
        description: 'Also takes the measure before the reasoning and after each of its steps, as a step signal.',
      }),
    ),
  }),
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
        const prober = new AnswerProber(model, task, { cue, stop });
        const probed = rollouts.flatMap((rollout, index) => {
          const [probe, bare] = [prober.instead(rollout), debias || steps ? prober.after(rollout, 0) : undefined];
          if (!probe || (debias && !bare)) return [];
          const ends = splitter?.ends(rollout, task, model.tokenizer) ?? [];
          return {
            rollout,
            index,
            probe,
            ends,
            probes: [probe, bare, ...ends.map(({ tokens }) => prober.after(rollout, tokens))],
          };
        });
        // A group's probes with no trace are all alike, and so are computed once.
        const logProbs = await readProbes(model, probed, { temperature: settings.temperature, signal: context.signal });

        const scores = rollouts.map(({ problem }) =>
          goldOf(problem) ? missing('the gold answer overruns the context') : missingGold('the row has no gold answer'),
        );
        for (const members of groupBy(probed.keys(), (at) => probed[at]!.rollout.group).values()) {
          const traced = members.map((at) => logProbs[at]![0]!);
          MEASURES[measure](traced, scale).forEach(({ value, slopes }, member) => {
            const { rollout, index, probe, ends } = probed[members[member]!]!;
            const along = logProbs[members[member]!]!.slice(1).map((own) =>
              own ? MEASURES[measure]([own], scale)[0]!.value : null,
            );
            const paid = debias ? Math.max(0, value - along[0]!) : value;
            scores[index] = {
              value: paid,
              probe: { ...probe, slopes: debias && paid === 0 ? slopes.fill(0) : slopes },
              ...(steps && stepSignal(rollout, ends, along)),
            };
          });
        }
        const traced = logProbs.flatMap(([own]) => own!);
        context.log?.(`${name}/perplexity`, Math.exp(-sum(traced) / traced.length));
        context.log?.(`${name}/trace_length`, mean(probed.map(({ probe }) => probe.trace)));
        return scores;
      },
    };
  },
});
