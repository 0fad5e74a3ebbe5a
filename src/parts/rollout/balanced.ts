import { groupBy, range } from '../../util/collections.js';
import { deriveSeed } from '../../util/random.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { mostBalanced, quotaOptions, ranked } from '../shared/batch/selection.js';
import { requireReferences } from '../shared/preflight.js';
import type { Rollout, RolloutStrategy } from '../seams.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { referenceOption, referenceRollouts } from '../shared/generation/reference.js';
import { sampleRollouts } from '../shared/generation/sample.js';

export default definePart({
  seam: 'rollout',
  type: 'balanced',
  summary:
    'Samples groups at the temperature that suits the filter `best`, whose options it repeats. As a round begins, it ' +
    "tries every temperature on that step's prompts, as probes, and keeps the one with the highest mean balance. " +
    'Logs `temperature`, and `distinct_right`, the different right replies to a prompt.',
  source: 'B-STaR (Zeng et al. 2024)',
  options: Options({
    temperatures: Type.Array(Type.Number({ minimum: 0.01, maximum: 100 }), {
      minItems: 1,
      default: range(15).map((at) => (10 + at) / 20),
      description: 'Of equally good ones, the first is taken.',
    }),
    ...quotaOptions,
    balance: Type.Integer({ minimum: 1, default: 8, description: 'The right rollouts that are enough for a prompt.' }),
    success_threshold: successOption,
    reference: referenceOption,
  }),
  create({ temperatures, balance: enough, reference, ...quota }, { seed }) {
    const strategy: RolloutStrategy & { state?: { chosenAt: number; temperature: number } } = {
      singleTurn: reference,
      preflight: (setting) => void (reference && requireReferences(setting, 'rollout.reference')),

      reads: ['reward', 'outcome'],
      async rollOut(prompts, settings, context) {
        const policy = await context.model('policy');
        const { group: size } = settings;
        // Every temperature is tried with the same random numbers, so that luck favours none.
        const sampleAt = async (temperature: number, first: number, purpose: string): Promise<Rollout[]> => {
          const slots = prompts.flatMap((prompt) =>
            range(size).map((at) => {
              return { ...prompt, sample: first + at, seed: deriveSeed(seed, purpose, context.step, prompt.group, at) };
            }),
          );
          const sampled = await sampleRollouts(policy, slots, { ...settings, temperature }, context);
          return sampled.map((rollout) => ({ ...rollout, offPolicy: temperature !== settings.temperature }));
        };
        const references = reference ? await referenceRollouts(prompts, size, settings, context) : [];

        const probes: Rollout[][] = [];
        const chosenAt = context.round?.firstStep ?? context.step;
        if (strategy.state?.chosenAt !== chosenAt) {
          const balances: number[] = [];
          for (const temperature of temperatures) {
            probes.push(await sampleAt(temperature, 1 + size * (1 + probes.length), 'probe'));
            const groups = groupBy(await context.score([...probes.at(-1)!, ...references]), ({ group }) => group);
            balances.push(mostBalanced([...groups.values()].map(ranked), { ...quota, enough }).balance);
          }
          strategy.state = { chosenAt, temperature: temperatures[balances.indexOf(Math.max(...balances))]! };
        }
        const { temperature } = strategy.state;
        context.log('temperature', temperature);
        const sampled = await sampleAt(temperature, 0, 'sample');
        return [...sampled, ...references, ...probes.flat().map((rollout) => ({ ...rollout, probe: true }))];
      },

      observe(_prompts, groups, context) {
        const right = groups.flatMap((group) => ranked(group).filter((one) => succeeds(one, quota.success_threshold)));
        context.log('distinct_right', right.length / groups.length);
      },
    };
    return strategy;
  },
});
