import { numberAt } from '../../data/ratings.js';
import { outputsOf } from '../../model/scorer.js';
import type { Scorer } from '../../model/scorer.js';
import { UserError } from '../../util/errors.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { mean, sum } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Type } from '../define.js';
import { inShare, shareOption, trainedScorer, weightOption } from '../shared/scorer/example.js';
import type { ScorerExample } from '../shared/scorer/example.js';
import { outputsOfHead } from '../shared/scorer/read.js';

export default definePart({
  seam: 'loss',
  type: 'score-label',
  summary: 'Fits a head to the label of each step or completion: the loss of a `prm` stage, and of rated completions.',
  formula:
    'logistic = -y log sigmoid(score) - (1 - y) log sigmoid(-score); squared = (score - y)^2; a mean over labels and members',
  source: "Lightman et al. 2023, as TRL's PRMTrainer, whose two logits differ by the one here",
  options: Options({
    weight: weightOption,
    objective: Choice(['logistic', 'squared'], {
      default: 'logistic',
      description: '`logistic` needs labels in 0..1.',
    }),
    head: Type.Optional(Type.String({ description: 'By default the first.' })),
    column: Type.Optional(Type.String({ description: "Takes a completion's label from this column instead." })),
    wrong_weight: NonNegative(1, 'Multiplies the loss of labels below 0.5.'),
    share: shareOption,
  }),
  create({ weight, objective, head, column, wrong_weight: wrongWeight, share }, { name, seed }) {
    let scorer: Scorer;
    let outputs: number[];
    const labelsOf = ({ labels, places, problem }: ScorerExample): Map<number, number> => {
      const given = column === undefined ? labels! : [numberAt(problem, column) ?? null];
      const outside = given.find((label) => objective === 'logistic' && label !== null && (label < 0 || label > 1));
      if (outside !== undefined)
        throw new UserError(
          `row ${problem.id} has the label ${outside}, outside 0..1. Give the loss objective: squared.`,
        );
      return new Map(given.flatMap((label, at) => (label === null ? [] : [[places[at]!, label]])));
    };
    return {
      scope: 'token',
      readout: { valuesOnly: true },
      preflight(setting) {
        scorer = trainedScorer(setting, name, 'labels');
        outputs = outputsOfHead(scorer, head);
        if (column !== undefined && scorer.kind === 'prm')
          throw new UserError('a column labels whole completions, so it needs a stage of the type reward-model.');
      },
      prepare(given) {
        const examples = given as ScorerExample[];
        const labels = examples.map(labelsOf);
        const taught = examples.map(({ problem }) =>
          outputs.filter((_, member) => inShare(share, seed, member, problem)),
        );
        const factor = weight / sum(labels.map(({ size }, index) => size * taught[index]!.length));
        const width = outputsOf(scorer);
        const verdicts: { right: boolean; found: boolean }[] = [];
        const accuracy = (of: typeof verdicts): number => mean(of.map(({ right, found }) => Number(right === found)));
        const prefix = `${name === 'score-label' ? '' : `${name}/`}${scorer.kind === 'prm' ? 'step' : 'reply'}_`;
        return {
          touches: (index) => labels[index]!.size > 0,
          objective({ sequence, token }, { values }, gradients) {
            let total = 0;
            sequence.forEach((index, at) => {
              const label = labels[index]!.get(token[at]!);
              if (label === undefined) return;
              const scale = factor * (label < 0.5 ? wrongWeight : 1);
              for (const output of taught[index]!) {
                const score = values![at * width + output]!;
                const [value, slope] =
                  objective === 'logistic'
                    ? [logisticLoss(score, label), sigmoid(score) - label]
                    : [(score - label) ** 2, 2 * (score - label)];
                total += scale * value;
                gradients.values![at * width + output]! += scale * slope;
              }
              const found = mean(outputs.map((output) => values![at * width + output]!)) > 0;
              verdicts.push({ right: label >= 0.5, found });
            });
            return total;
          },
          metrics: () => ({
            [`${prefix}labels`]: verdicts.length,
            ...(objective === 'logistic' && {
              [`${prefix}accuracy`]: accuracy(verdicts),
              [`${prefix}accuracy_right`]: accuracy(verdicts.filter(({ right }) => right)),
              [`${prefix}accuracy_wrong`]: accuracy(verdicts.filter(({ right }) => !right)),
            }),
          }),
        };
      },
    };
  },
});
