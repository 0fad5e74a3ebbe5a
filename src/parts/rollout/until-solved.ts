import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { Count, definePart, Options } from '../define.js';
import type { Rollout } from '../seams.js';
import { successOption } from '../shared/batch/success.js';
import { byGroup, rightAndWrong } from '../shared/generation/slots.js';

export default definePart({
  seam: 'rollout',
  type: 'until-solved',
  summary:
    'Samples a group in equal rounds, and stops at the first with a right rollout, so `group` is its largest size. ' +
    "The step's accuracy then leans to the hard prompts, which have more rollouts. Logs `rollout/group`, the mean size.",
  source: 'Adaptive Rollout and Response Reuse (2025)',
  options: Options({
    rounds: Count(2, 'The most rounds.'),
    success_threshold: successOption,
  }),
  blind: true,
  create({ rounds, success_threshold: threshold }) {
    // Of this batch. A step that is listed before this one may generate it in several calls.
    const solved = new Set<number>();
    const unjudged: Rollout[] = [];
    return {
      preflight({ rollout }) {
        if (rollout!.group < 2 * rounds) {
          throw new UserError(
            `the rollout "until-solved" needs two rollouts a round, so with ${rounds} rounds rollout.group must be at least ${2 * rounds}.`,
          );
        }
      },
      start(slots) {
        solved.clear();
        unjudged.length = 0;
        return [...slots];
      },
      async generate(slots, next, context) {
        const rollouts: Rollout[] = [];
        for (let round = 0; round < rounds; round++) {
          for (const { group } of (await rightAndWrong(unjudged.splice(0), threshold, context)).right)
            solved.add(group);
          const due = byGroup(slots.filter(({ group }) => !solved.has(group))).flatMap((own) =>
            own.slice(Math.ceil((round * own.length) / rounds), Math.ceil(((round + 1) * own.length) / rounds)),
          );
          const sampled = await next(due, context);
          rollouts.push(...sampled);
          unjudged.push(...sampled);
        }
        return rollouts;
      },
      observe: (_prompts, groups, context) => context.log('rollout/group', mean(groups.map(({ length }) => length))),
    };
  },
});
