import { range } from '../../util/collections.js';
import { clamp, mean } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { cosine } from '../../util/vectors.js';
import { Choice, definePart, NonNegative, Options, Share } from '../define.js';
import type { BatchContext, Group, ScoredRollout, Shaper } from '../seams.js';
import { onLastTokens } from '../shared/batch/last-token.js';
import { meanHidden } from '../shared/batch/response-mask.js';
import { passRateOf, succeeds, successOption, UNSEEN_RATE } from '../shared/batch/success.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { requireRollouts } from '../shared/preflight.js';

/** That of the authors' sentence encoder. */
const RANDOM_WIDTH = 384;

export default definePart({
  seam: 'shaper',
  type: 'novel-successes',
  summary:
    'In a group with both right and wrong rollouts, pays each right one for being unlike the other right ones, the more ' +
    'so the harder the problem has been. Logs `<name>/novelty`.',
  formula:
    "weight * clip(1 - mean cosine with the others, 0, 1) * (1 - the problem's running pass rate); alone, the clip is 1",
  source: 'SuS: Strategy-aware Surprise (2026)',
  options: Options({
    weight: NonNegative(0.1, 'The largest bonus.'),
    embedding: Choice(['reference', 'policy', 'random'], {
      default: 'reference',
      description: "That model's last hidden state, averaged over the completion. `random` is a control.",
    }),
    decay: Share(0.9, "The running pass rate's, at each visit."),
    success_threshold: successOption,
  }),
  blind: true,
  create({ weight, embedding, decay, success_threshold: threshold }, { name, seed }) {
    async function embed(rollouts: Group, context: BatchContext): Promise<ArrayLike<number>[]> {
      if (embedding === 'random') {
        return rollouts.map(({ group, sample }) => {
          const random = new Random(seed, name, context.step, group, sample);
          return range(RANDOM_WIDTH).map(() => random.normal());
        });
      }
      const model = await context.model(embedding);
      const outputs = await model.score(rollouts, { temperature: 1, hidden: true, signal: context.signal });
      return outputs.map((own, index) => meanHidden(own, rollouts[index]));
    }

    async function noveltiesOf(right: Group, context: BatchContext): Promise<number[]> {
      if (right.length < 2) return right.map(() => 1);
      const vectors = await embed(right, context);
      return vectors.map((own, at) =>
        clamp(1 - mean(vectors.toSpliced(at, 1).map((other) => cosine(own, other))), 0, 1),
      );
    }

    const shaper: Shaper & { state: History<number> } = {
      state: {},
      models: embedding === 'reference' ? ['reference'] : [],
      preflight: (setting) => void requireRollouts(setting, 'the shaper "novel-successes"', 2),
      async shape(groups, context) {
        const bonuses = new Map<ScoredRollout, number>();
        const seen: number[] = [];
        for (const group of groups) {
          const right = group.filter((rollout) => succeeds(rollout, threshold));
          if (right.length === group.length) continue;
          const difficulty = 1 - (recall(shaper.state, group[0]!.problem.id) ?? UNSEEN_RATE);
          const novelties = await noveltiesOf(right, context);
          right.forEach((rollout, at) => bonuses.set(rollout, weight * novelties[at]! * difficulty));
          seen.push(...novelties);
        }
        for (const group of groups) {
          const [{ id }, rate] = [group[0]!.problem, passRateOf(group, threshold)];
          if (rate === undefined) continue;
          remember(shaper.state, id, decay * (recall(shaper.state, id) ?? rate) + (1 - decay) * rate);
        }
        context.log(`${name}/novelty`, mean(seen));
        return onLastTokens(groups, bonuses);
      },
    };
    return shaper;
  },
});
