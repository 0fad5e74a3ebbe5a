import { deriveSeed } from '../../util/random.js';
import { Count, definePart, Options } from '../define.js';
import { requireChecker, requireRollouts } from '../shared/preflight.js';
import { missing } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import { monteCarloValues, shareRight } from '../shared/steps/continuations.js';

export default definePart({
  seam: 'reward',
  type: 'completable',
  summary:
    "Pays for a completion that the task's checker accepts. The policy takes over an unfinished one, within " +
    '`rollout.max_tokens`. Only in training.',
  formula: '1 or 0; for an unfinished completion, the share of its continuations that are right',
  options: Options({
    count: Count(8, 'Continuations of each.', 1024),
  }),
  onHeldOut: false,
  create: ({ count }, { name, seed }) => ({
    range: [0, 1],
    singleTurn: true,
    preflight(setting) {
      const part = `the reward "${name}"`;
      requireRollouts(setting, part);
      requireChecker(setting, part);
    },
    async score(completions, context) {
      const { rollouts, task, settings } = inTraining(name, completions, context);
      const open = rollouts.filter(({ finish, tokens }) => finish === 'length' && tokens.length < settings.max_tokens);
      const shares = await monteCarloValues(
        await context.model('policy'),
        open.map((reply) => ({ reply, kept: reply.tokens.length })),
        { task, count, settings, seed: deriveSeed(seed, name, context.step), signal: context.signal },
      );
      const continued = new Map(open.map((rollout, at) => [rollout, shares[at]]));
      return rollouts.map(
        (rollout) => continued.get(rollout) ?? shareRight(task, [rollout]) ?? missing('its task has no checker'),
      );
    },
  }),
});
