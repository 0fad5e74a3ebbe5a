import { UserError } from '../../util/errors.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import type { Rollout } from '../seams.js';
import { successOption } from '../shared/batch/success.js';
import { sampleRollouts } from '../shared/generation/sample.js';
import { inGroupOrder, slotsOf } from '../shared/generation/slots.js';

export default definePart({
  seam: 'rollout',
  type: 'until-solved',
  summary:
    'Samples a group in equal rounds, and stops at the first with a right rollout, so `group` is its largest size. ' +
    "The step's accuracy then leans to the hard prompts, which have more rollouts. Logs `rollout/group`, the mean size.",
  source: 'Adaptive Rollout and Response Reuse (2025)',
  options: Options({
    rounds: Type.Integer({ minimum: 1, default: 2, description: 'The most rounds.' }),
    success_threshold: successOption,
  }),
  create: ({ rounds, success_threshold: threshold }, { seed }) => ({
    preflight({ rollout }) {
      if (rollout!.group < 2 * rounds) {
        throw new UserError(
          `the rollout "until-solved" needs two rollouts a round, so with ${rounds} rounds rollout.group must be at least ${2 * rounds}.`,
        );
      }
    },
    async rollOut(prompts, settings, context) {
      const policy = await context.model('policy');
      const before = (round: number): number => Math.ceil((round * settings.group) / rounds);
      let [rollouts, unsolved]: [Rollout[], typeof prompts] = [[], prompts];
      for (let round = 0; round < rounds && unsolved.length > 0; round++) {
        const count = before(round + 1) - before(round);
        const slots = unsolved.flatMap((prompt) => slotsOf(prompt, count, seed, context.step, before(round)));
        const sampled = await sampleRollouts(policy, slots, settings, context);
        rollouts = rollouts.concat(sampled);
        if (round === rounds - 1) break;
        const outcomes = await context.outcomes(sampled);
        const right = sampled.filter((_, at) => (outcomes[at] ?? -Infinity) >= threshold);
        const solved = new Set(right.map(({ group }) => group));
        unsolved = unsolved.filter(({ group }) => !solved.has(group));
      }
      context.log('rollout/group', rollouts.length / prompts.length);
      return inGroupOrder(rollouts);
    },
  }),
});
