import { range } from '../../util/collections.js';
import { greatest } from '../../util/numbers.js';
import { deriveSeed } from '../../util/random.js';
import { Count, definePart, Options, Type } from '../define.js';
import type { Generate, Rollout, RolloutStep, SamplingContext, Slot } from '../seams.js';
import { mostBalanced, quotaOptions, ranked } from '../shared/batch/balance.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { referenceOption, referenceRollouts } from '../shared/generation/reference.js';
import { generate } from '../shared/generation/sample.js';
import { byGroup, DECISIONS, nextSamples, roleOf } from '../shared/generation/slots.js';
import { requireReferences } from '../shared/preflight.js';

export default definePart({
  seam: 'rollout',
  type: 'balanced',
  summary:
    'Samples groups at the temperature that suits the filter `best`, whose options it repeats. As a round begins, it ' +
    "tries every temperature on that step's prompts, as probes, and keeps the one with the highest mean balance. " +
    'Logs `temperature`, and `distinct_right`, the different right completions to a prompt.',
  source: 'B-STaR (Zeng et al. 2024)',
  options: Options({
    temperatures: Type.Array(Type.Number({ minimum: 0.01, maximum: 100 }), {
      minItems: 1,
      default: range(15).map((at) => (10 + at) / 20),
      description: 'Of equally good ones, the first is taken.',
    }),
    ...quotaOptions,
    balance: Count(8, 'The right rollouts that are enough for a prompt.'),
    success_threshold: successOption,
    reference: referenceOption,
  }),
  create({ temperatures, balance: enough, reference, ...quota }, { seed }) {
    /** This batch's references and probes. Their samples count from the first that is unused. */
    let beside: Rollout[] = [];
    // Every temperature is tried with the same random numbers, so that luck favours none.
    const seeded = (slots: readonly Slot[], purpose: string, step: number): Slot[] =>
      slots.map((slot) => ({ ...slot, seed: deriveSeed(seed, purpose, step, slot.group, slot.sample) }));

    async function generateAt(temperature: number, slots: readonly Slot[], next: Generate, context: SamplingContext) {
      const sampled = await next(slots, { ...context, rollout: { ...context.rollout, temperature } });
      return sampled.map((one) => ({
        ...one,
        offPolicy: one.offPolicy || temperature !== context.rollout.temperature,
      }));
    }

    const part: RolloutStep & { state?: { chosenAt: number; temperature: number } } = {
      singleTurn: reference,
      reads: ['reward', 'outcome'],
      decides: reference ? [DECISIONS.probes, DECISIONS.reference] : [DECISIONS.probes],
      // Its probes must begin as the tries will.
      last: true,
      preflight: (setting) => void (reference && requireReferences(setting, 'rollout.reference')),

      async start(slots, context) {
        const groups = byGroup(slots);
        const size = greatest(groups.map(({ length }) => length));
        const firsts = groups.map(([first]) => first!);
        const references = reference ? await referenceRollouts(firsts, () => size, context) : [];
        const added = [...references];
        const chosenAt = context.round?.firstStep ?? context.step;
        if (part.state?.chosenAt !== chosenAt) {
          const balances: number[] = [];
          for (const [at, temperature] of temperatures.entries()) {
            const tries = seeded(slots, 'probe', context.step).map((slot) => {
              return { ...slot, role: roleOf('probe'), sample: slot.sample + 1 + size * (1 + at) };
            });
            const probes = await generateAt(temperature, tries, generate, context);
            const scored = byGroup(await context.score([...probes, ...references]));
            balances.push(mostBalanced(scored.map(ranked), { ...quota, enough }).balance);
            added.push(...probes);
          }
          part.state = { chosenAt, temperature: temperatures[balances.indexOf(Math.max(...balances))]! };
        }
        beside = added.map((one) => ({ ...one, sample: one.sample - size }));
        context.log('temperature', part.state.temperature);
        return seeded(slots, 'sample', context.step);
      },
      generate: (slots, next, context) => generateAt(part.state!.temperature, slots, next, context),
      continue({ rollouts }) {
        const next = nextSamples(rollouts);
        return Promise.resolve(beside.map((one) => ({ ...one, sample: next(one.group) + one.sample })));
      },
      observe(_prompts, groups, context) {
        const right = groups.flatMap((group) => ranked(group).filter((one) => succeeds(one, quota.success_threshold)));
        context.log('distinct_right', right.length / groups.length);
      },
    };
    return part;
  },
});
