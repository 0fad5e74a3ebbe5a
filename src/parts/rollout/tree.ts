import type { Tokenizer } from '../../model/types.js';
import { groupBy, range } from '../../util/collections.js';
import { deriveSeed, uniformAt } from '../../util/random.js';
import { Choice, Count, definePart, Options } from '../define.js';
import type { Rollout, StepContext } from '../seams.js';
import { highest } from '../shared/batch/select.js';
import { firstTokens, generate } from '../shared/generation/sample.js';
import type { Branched } from '../shared/generation/segments.js';
import { asSample, attemptsIn, byGroup, nextSamples, roleOf } from '../shared/generation/slots.js';
import { reasoningEnd } from '../shared/steps/reasoning.js';

/** A rollout, as one of a tree's leaves. */
interface Leaf {
  rollout: Branched;
  /** The independent completion that its tree grew from. */
  root: Rollout;
  /** The places of its own tokens before which a branch may still begin. */
  open: Set<number>;
}

/** A fork at its first token would repeat the fork that made it, and one in the final answer would only guess again. */
function leafOf(rollout: Branched, root: Rollout, from: number, { task }: StepContext, tokenizer: Tokenizer): Leaf {
  const places = range(reasoningEnd(rollout, task, tokenizer).tokens).filter((at) => at > from);
  return { rollout, root, open: new Set(places) };
}

export default definePart({
  seam: 'rollout',
  type: 'tree',
  summary:
    'Grows each attempt into a tree, by generating again from just before chosen tokens ' +
    'of its reasoning. Branches are stored and trained on, and stay out of the metrics. Logs their number for each ' +
    'prompt as `branches`.',
  formula: 'at most group * (1 + rounds * forks * branches) rollouts of each prompt',
  source: 'TreeRL (Hou et al. 2025)',
  options: Options({
    at: Choice(['surprisal', 'entropy', 'random'], {
      default: 'surprisal',
      description: 'Forks before the least likely tokens, those that the generator was least sure of, or any.',
    }),
    forks: Count(2, 'Tokens chosen in each tree in each round.', 64),
    branches: Count(2, 'New continuations at each fork.', 64),
    rounds: Count(1, 'Later rounds may also fork the branches of earlier ones.', 64),
  }),
  blind: true,
  create: ({ at: measure, forks, branches, rounds }, { seed }) => ({
    singleTurn: true,
    mostReplies: (group) => group * (1 + rounds * forks * branches),
    async continue({ prompts, rollouts }, context) {
      const { step } = context;
      const { tokenizer } = await context.model('policy');
      const appeal = ({ logProbs, entropies, group, sample }: Rollout, at: number): number => {
        if (measure === 'random') return uniformAt(deriveSeed(seed, step, group, sample), 'fork', at);
        return measure === 'entropy' ? entropies[at]! : -logProbs[at]!;
      };
      const leaves = attemptsIn(rollouts).map((root: Branched) => {
        root.sampledBy ??= root.tokens.map(() => root.sample);
        return leafOf(root, root, root.written?.indexOf(1) ?? 0, context, tokenizer);
      });
      const grown: Branched[] = [];

      for (let round = 0; round < rounds; round++) {
        const chosen = [...groupBy(leaves, ({ root }) => root).values()].flatMap((tree) => {
          const places = tree.flatMap((leaf) => [...leaf.open].map((at) => ({ leaf, at })));
          return highest(places, ({ leaf, at }) => appeal(leaf.rollout, at), forks);
        });
        const sprouts = byGroup(
          chosen.flatMap((fork) => range(branches).map(() => ({ ...fork, group: fork.leaf.root.group }))),
        );
        const next = nextSamples([...rollouts, ...grown]);
        const slots = sprouts.flatMap((own) =>
          own.map(({ leaf: { rollout, open }, at, group }, index) => {
            open.delete(at);
            const { problem, context: ids, sample: parent } = rollout;
            const branch = {
              problem,
              context: ids,
              group,
              parent,
              prefix: firstTokens(rollout, at),
              role: roleOf('branch'),
            };
            return asSample(branch, next(group) + index, seed, step);
          }),
        );
        const sampled = await generate(slots, context);
        sprouts.flat().forEach(({ leaf, at }, index) => {
          const { tokens, sample } = sampled[index]!;
          const sampledBy = tokens.map((_, place) => (place < at ? leaf.rollout.sampledBy![place]! : sample));
          grown.push({ ...sampled[index]!, sampledBy, offPolicy: leaf.rollout.offPolicy });
          leaves.push(leafOf(grown.at(-1)!, leaf.root, at, context, tokenizer));
        });
      }
      context.log('branches', grown.length / prompts.length);
      return grown;
    },
  }),
});
