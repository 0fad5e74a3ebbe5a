import type { TokenOutputs } from '../../model/types.js';
import { UserError } from '../../util/errors.js';
import { logisticLoss } from '../../util/logistic.js';
import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Positive, Type } from '../define.js';
import type { Example } from '../seams.js';
import { sequenceSlopes } from '../shared/losses/objectives.js';
import { allPairsOption, pairsOf } from '../shared/losses/pairing.js';
import { countedTokens } from '../shared/losses/tokens.js';
import { requireModel } from '../shared/preflight.js';
import { ROUND_MODEL } from '../shared/round.js';

/** A loss and its derivative. */
type Sloped = [value: number, slope: number];

const logistic = (gap: number, beta: number): Sloped => [
  logisticLoss(beta * gap, 1),
  -beta / (1 + Math.exp(beta * gap)),
];
const squared = (gap: number, beta: number): Sloped => [(gap - 0.5 / beta) ** 2, 2 * gap - 1 / beta];

const sequenceLogProb = ({ mask }: Example, { logProbs }: TokenOutputs): number =>
  logProbs.reduce((total, value, at) => (mask?.[at] === 0 ? total : total + value), 0);

export default definePart({
  seam: 'loss',
  type: 'preference',
  summary:
    "Raises each chosen completion above its rejected one, relative to the reference: the loss of a `dpo` stage. In an `rl` stage it pairs each group's best and worst rollouts.",
  formula:
    'with d = log(p / reference p) of the chosen completion less that of the rejected: dpo and robust = -log sigmoid(beta d); ipo = (d - 1 / (2 beta))^2, each log-ratio a mean over tokens',
  source:
    "DPO (Rafailov et al. 2023), IPO (Azar et al. 2023) and Robust DPO (Chowdhury et al. 2024), as TRL's DPOTrainer",
  options: Options({
    objective: Choice(['dpo', 'ipo', 'robust'], {
      default: 'dpo',
      description: '`robust` is `dpo`, except that `label_smoothing` removes the bias of wrong labels.',
    }),
    beta: Positive(0.1, 'Higher stays nearer the reference.'),
    label_smoothing: Type.Number({
      minimum: 0,
      exclusiveMaximum: 0.5,
      default: 0,
      description: 'The share of pairs that are taken to be labelled the wrong way round.',
    }),
    sft_weight: NonNegative(
      0,
      "Adds this much of the chosen completions' cross-entropy, which keeps them from growing less likely.",
    ),
    reference: Type.Optional(
      Type.String({
        description: "Instead of the stage's first policy: `round`, which began the round, or an earlier stage.",
      }),
    ),
    all_pairs: Type.Optional(allPairsOption),
  }),
  // An earlier stage may be a better model. Bars on rewards are on the recipe's scale, which a control may never reach.
  blind: ({ reference, all_pairs: all }) => ({
    reference: reference === ROUND_MODEL ? ROUND_MODEL : undefined,
    all_pairs: all && { gap: 0 },
  }),
  conflict({ reference }, { type, updates }) {
    if (type === 'sft')
      return {
        problem: 'in a stage of type sft, the preference loss needs pairs of completions. Set type: dpo.',
        at: 'type',
      };
    if (type === 'rl' && reference === ROUND_MODEL && updates?.round === undefined)
      return { problem: 'the reference "round" needs rounds. Set updates.round.', at: 'reference' };
  },
  create({ objective, beta, label_smoothing: noise, sft_weight: sftWeight, reference = 'reference', all_pairs: all }) {
    const curve = objective === 'ipo' ? squared : logistic;
    const [asLabelled, reversed] =
      objective === 'robust' ? [(1 - noise) / (1 - 2 * noise), -noise / (1 - 2 * noise)] : [1 - noise, noise];
    const pairLoss = (gap: number): Sloped => {
      const [forward, backward] = [curve(gap, beta), curve(-gap, beta)];
      return [asLabelled * forward[0] + reversed * backward[0], asLabelled * forward[1] - reversed * backward[1]];
    };
    return {
      scope: 'group',
      reads: ['reward'],
      models: reference === ROUND_MODEL ? [] : [reference],
      preflight(setting) {
        const { rollout } = setting;
        requireModel(setting, reference, 'reference', ['reference', ROUND_MODEL]);
        if (reference === ROUND_MODEL && !rollout)
          throw new UserError('the reference "round" needs rounds, which only a stage of type rl has.');
        if (all && !rollout) throw new UserError('all_pairs needs a stage of type rl, whose rollouts have rewards.');
      },
      async prepare(examples, context) {
        const indices = pairsOf(examples, all);
        const members = [...new Set(indices.flat())];
        const paired = members.map((index) => examples[index]!);
        const anchors = await (await context.model(reference)).score(paired, { temperature: context.temperature });
        const sides = members.map((index, at) => {
          const [example, tokens] = [paired[at]!, countedTokens(paired[at]!)];
          const logProb = sequenceLogProb(example, context.current![index]!);
          const logRatio = logProb - sequenceLogProb(example, anchors[at]!);
          return {
            index,
            tokens,
            logProb,
            logRatio,
            scale: objective === 'ipo' ? 1 / tokens : 1,
            weight: example.weight ?? 1,
          };
        });
        const sideOf = new Map(sides.map((side) => [side.index, side]));
        const pairs = indices.map(([chosen, rejected]) => ({
          chosen: sideOf.get(chosen)!,
          rejected: sideOf.get(rejected)!,
        }));
        const chosenTokens = sum(pairs.map(({ chosen }) => chosen.tokens));

        // The loss's derivative in a log-probability is the same for every token of a completion.
        const slopes = new Map<number, number>();
        const add = (index: number, slope: number) => slopes.set(index, (slopes.get(index) ?? 0) + slope);
        let total = 0;
        for (const { chosen, rejected } of pairs) {
          const [value, slope] = pairLoss(chosen.logRatio * chosen.scale - rejected.logRatio * rejected.scale);
          const share = (chosen.weight + rejected.weight) / 2 / pairs.length;
          const imitation = (sftWeight * chosen.weight) / chosenTokens;
          total += share * value - imitation * chosen.logProb;
          add(chosen.index, share * slope * chosen.scale - imitation);
          add(rejected.index, -share * slope * rejected.scale);
        }
        const average = (of: (pair: (typeof pairs)[number]) => number): number => mean(pairs.map(of));
        return {
          offset: total,
          touches: (index) => slopes.has(index),
          objective: sequenceSlopes(
            examples.map((_, index) => slopes.get(index) ?? 0),
            examples,
          ),
          metrics: () => ({
            ...(examples[0]?.rollout && { pairs: pairs.length }),
            pair_accuracy: average(({ chosen, rejected }) => Number(chosen.logRatio > rejected.logRatio)),
            margin: beta * average(({ chosen, rejected }) => chosen.logRatio - rejected.logRatio),
            chosen_reward: beta * average(({ chosen }) => chosen.logRatio),
            rejected_reward: beta * average(({ rejected }) => rejected.logRatio),
            chosen_logprob: average(({ chosen }) => chosen.logProb),
            rejected_logprob: average(({ rejected }) => rejected.logProb),
          }),
        };
      },
    };
  },
});
