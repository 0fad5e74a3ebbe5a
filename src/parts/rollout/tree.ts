import type { Tokenizer } from '../../model/types.js';
import { groupBy, range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import { deriveSeed, uniformAt } from '../../util/random.js';
import { Choice, Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import type { Rollout, StepContext } from '../seams.js';
import { reasoningEnd } from '../shared/steps/reasoning.js';
import { firstTokens, sampleRollouts } from '../shared/generation/sample.js';
import type { Slot } from '../shared/generation/sample.js';
import type { Branched } from '../shared/generation/segments.js';
import { inGroupOrder, slotsOf } from '../shared/generation/slots.js';

/** A rollout, as one of a tree's leaves. */
interface Leaf {
  rollout: Branched;
  /** The independent reply that its tree grew from. */
  root: Rollout;
  /** The places of its own tokens before which a branch may still begin. */
  open: Set<number>;
}

/** A fork at its first token would repeat the fork that made it, and one in the final answer would only guess again. */
function leafOf(rollout: Branched, root: Rollout, from: number, { task }: StepContext, tokenizer: Tokenizer): Leaf {
  const places = range(reasoningEnd(rollout, task, tokenizer).tokens).filter((at) => at > from);
  return { rollout, root, open: new Set(places) };
}

const count = (fallback: number, description: string) =>
  Type.Integer({ minimum: 1, maximum: 64, default: fallback, description });

export default definePart({
  seam: 'rollout',
  type: 'tree',
  summary:
    'Samples `group` independent replies, and grows each into a tree by sampling again from just before chosen tokens ' +
    'of its reasoning. Branches are stored and trained on, and stay out of the metrics. Logs their number for each ' +
    'prompt as `branches`.',
  formula: 'at most group * (1 + rounds * forks * branches) rollouts of each prompt',
  source: 'TreeRL (Hou et al. 2025)',
  options: Options({
    at: Choice(['surprisal', 'entropy', 'random'], {
      default: 'surprisal',
      description: 'Forks before the least likely tokens, those that the sampler was least sure of, or any.',
    }),
    forks: count(2, 'Tokens chosen in each tree in each round.'),
    branches: count(2, 'New continuations at each fork.'),
    rounds: count(1, 'Later rounds may also fork the branches of earlier ones.'),
  }),
  create: ({ at: measure, forks, branches, rounds }, { seed }) => ({
    singleTurn: true,
    mostReplies: (group) => group * (1 + rounds * forks * branches),
    async rollOut(prompts, settings, context) {
      const policy = await context.model('policy');
      const seedOf = (group: number, sample: number): number => deriveSeed(seed, context.step, group, sample);
      const appeal = ({ logProbs, entropies, group, sample }: Rollout, at: number): number => {
        if (measure === 'random') return uniformAt(seedOf(group, sample), 'fork', at);
        return measure === 'entropy' ? entropies[at]! : -logProbs[at]!;
      };

      const slots = prompts.flatMap((prompt) => slotsOf(prompt, settings.group, seed, context.step));
      const leaves = (await sampleRollouts(policy, slots, settings, context)).map((sampled) => {
        const root = { ...sampled, sampledBy: sampled.tokens.map(() => sampled.sample) };
        return leafOf(root, root, 0, context, policy.tokenizer);
      });
      const sizes = new Map(prompts.map(({ group }) => [group, settings.group]));

      for (let round = 0; round < rounds; round++) {
        const chosen = [...groupBy(leaves, ({ root }) => root).values()].flatMap((tree) =>
          tree
            .flatMap((leaf) => [...leaf.open].map((at) => ({ leaf, at, appeal: appeal(leaf.rollout, at) })))
            .sort((a, b) => b.appeal - a.appeal)
            .slice(0, forks),
        );
        const sprouts = chosen.flatMap((fork) => range(branches).map(() => fork));
        const next = sprouts.map(({ leaf: { rollout, open }, at }): Slot => {
          const { problem, context: ids, group, sample: parent } = rollout;
          const sample = sizes.get(group)!;
          sizes.set(group, sample + 1);
          open.delete(at);
          const prefix = firstTokens(rollout, at);
          return { problem, context: ids, group, sample, parent, prefix, seed: seedOf(group, sample) };
        });
        (await sampleRollouts(policy, next, settings, context)).forEach((sampled, index) => {
          const { leaf, at } = sprouts[index]!;
          const sampledBy = sampled.tokens.map((_, place) =>
            place < at ? leaf.rollout.sampledBy![place]! : sampled.sample,
          );
          const branch = { ...sampled, sampledBy, extra: true };
          leaves.push(leafOf(branch, leaf.root, at, context, policy.tokenizer));
        });
      }
      context.log('branches', mean([...sizes.values()]) - settings.group);
      return inGroupOrder(leaves.map(({ rollout }) => rollout));
    },
  }),
});
