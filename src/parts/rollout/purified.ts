import { UserError } from '../../util/errors.js';
import { uniformAt } from '../../util/random.js';
import { Count, definePart, Options, Share } from '../define.js';
import { adopted } from '../shared/generation/reference.js';
import { purify } from '../shared/generation/repair-calls.js';
import { attemptsIn, nextSamples } from '../shared/generation/slots.js';

export default definePart({
  seam: 'rollout',
  type: 'purified',
  summary:
    'Cuts from episodes the failed calls that a retry put right. The rewritten episode is ' +
    'trained on, and the one that was played counts in the metrics. Logs `purified/calls` and `purified/turns`: the ' +
    'repairs that kept the first thought, and those that did not.',
  source: 'CLEANER (2026)',
  options: Options({
    share: Share(0.7, 'Of the episodes, those that may be rewritten. The others still teach recovery.'),
    patience: Count(3, 'A failure stays unless one of this many retries works.'),
    threshold: Share(0.5, "Where the two calls are this alike, the failed turn's thought is kept; else the retry's."),
  }),
  blind: true,
  create: ({ share: chance, ...purity }, { seed }) => ({
    mostReplies: (group) => 2 * group,
    preflight({ episodes }) {
      if (!episodes) throw new UserError('the rollout "purified" needs tools, such as `tools: [python]`.');
    },
    async continue({ rollouts }, context) {
      const { tokenizer } = await context.model('policy');
      const next = nextSamples(rollouts);
      const repairs: string[] = [];
      const rewritten = attemptsIn(rollouts).flatMap((episode) => {
        const { group, sample } = episode;
        if (uniformAt(seed, 'purified', context.step, group, sample) >= chance) return [];
        const { rollout, repairs: own } = purify(episode, purity, tokenizer);
        if (own.length === 0) return [];
        repairs.push(...own);
        episode.trained = false;
        return { ...rollout, sample: next(group) + sample, parent: sample };
      });
      for (const kind of ['call', 'turn'])
        context.log(`purified/${kind}s`, repairs.filter((repair) => repair === kind).length, 'add');
      return adopted(rewritten, 'rewrite', context);
    },
  }),
});
