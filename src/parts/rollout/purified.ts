import { UserError } from '../../util/errors.js';
import { uniformAt } from '../../util/random.js';
import { Options, Share, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { purify } from '../shared/generation/repair-calls.js';
import { adopted } from '../shared/generation/reference.js';
import { sampleRollouts } from '../shared/generation/sample.js';
import { inGroupOrder, slotsOf } from '../shared/generation/slots.js';

export default definePart({
  seam: 'rollout',
  type: 'purified',
  summary:
    'Plays `group` episodes, and cuts from them the failed calls that a retry put right. The rewritten episode is ' +
    'trained on, and the one that was played counts in the metrics. Logs `purified/calls` and `purified/turns`: the ' +
    'repairs that kept the first thought, and those that did not.',
  source: 'CLEANER (2026)',
  options: Options({
    share: Share(0.7, 'Of the episodes, those that may be rewritten. The others still teach recovery.'),
    patience: Type.Integer({
      minimum: 1,
      default: 3,
      description: 'A failure stays unless one of this many retries works.',
    }),
    threshold: Share(0.5, "Where the two calls are this alike, the failed turn's thought is kept; else the retry's."),
  }),
  create: ({ share: chance, ...purity }, { seed }) => ({
    mostReplies: (group) => 2 * group,
    preflight({ episodes }) {
      if (!episodes) throw new UserError('the rollout "purified" needs tools, such as `tools: [python]`.');
    },
    async rollOut(prompts, settings, context) {
      const policy = await context.model('policy');
      const slots = prompts.flatMap((prompt) => slotsOf(prompt, settings.group, seed, context.step));
      const played = await sampleRollouts(policy, slots, settings, context);
      const repairs: string[] = [];
      const rewritten = played.flatMap((episode) => {
        if (uniformAt(seed, 'purified', context.step, episode.group, episode.sample) >= chance) return [];
        const { rollout, repairs: own } = purify(episode, purity, policy.tokenizer);
        if (own.length === 0) return [];
        repairs.push(...own);
        episode.superseded = true;
        return { ...rollout, sample: settings.group + episode.sample };
      });
      for (const kind of ['call', 'turn'])
        context.log(`purified/${kind}s`, repairs.filter((repair) => repair === kind).length);
      return inGroupOrder([...played, ...(await adopted(rewritten, settings.temperature, context))]);
    },
  }),
});
