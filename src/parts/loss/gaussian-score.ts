import type { Scorer } from '../../model/scorer.js';
import { range } from '../../util/collections.js';
import { sigmoid } from '../../util/logistic.js';
import { mean } from '../../util/numbers.js';
import { definePart, Options, Path, Positive } from '../define.js';
import { SPREAD_HEAD } from '../shared/scorer/ensemble.js';
import {
  comparisonsOf,
  inShare,
  CompletionScores,
  shareOption,
  trainedScorer,
  weightOption,
} from '../shared/scorer/example.js';
import type { ScorerExample } from '../shared/scorer/example.js';
import { outputsOfHead } from '../shared/scorer/read.js';
import { requireTeacher, teacherScores } from '../shared/scorer/teacher.js';

export default definePart({
  seam: 'loss',
  type: 'gaussian-score',
  summary:
    "Fits each member's score, and its own doubt in the head `spread`, to an earlier reward model's preferences.",
  formula:
    "log sigma + (score - y)^2 / (2 sigma^2), with sigma = exp(spread); y = scale (p - 1/2) for a chosen completion and -y for a rejected one, p being the teacher's probability that the chosen wins",
  source: 'Reward-Robust RLHF in LLMs (Yan et al. 2024)',
  options: Options({
    weight: weightOption,
    teacher: Path('model', { description: 'A reward model: an earlier stage, a run, a folder or a Hugging Face id.' }),
    scale: Positive(2, 'See the formula.'),
    share: shareOption,
  }),
  create({ weight, teacher, scale, share }, { name, seed }) {
    let scorer: Scorer;
    return {
      scope: 'group',
      readout: { valuesOnly: true },
      models: [teacher],
      preflight(setting) {
        outputsOfHead((scorer = trainedScorer(setting, name, 'pairs')), SPREAD_HEAD);
        requireTeacher(setting, teacher);
      },
      async prepare(given, context) {
        const examples = given as ScorerExample[];
        const taught = await teacherScores(teacher, examples, context);
        const { scores, slopes, objective } = new CompletionScores(scorer, examples, context);
        const [means, spreads] = [outputsOfHead(scorer), outputsOfHead(scorer, SPREAD_HEAD)];
        const pairs = comparisonsOf(examples);
        const terms = pairs.flatMap(([chosen, rejected]) => {
          const target = scale * (sigmoid(taught[chosen]! - taught[rejected]! || 0) - 0.5);
          return range(scorer.members)
            .filter((member) => inShare(share, seed, member, examples[chosen]!.problem))
            .flatMap((member) => [
              { member, index: chosen, target },
              { member, index: rejected, target: -target },
            ]);
        });
        const factor = weight / terms.length;
        let total = 0;
        for (const { member, index, target } of terms) {
          const [miss, spread] = [scores[index]![means[member]!]! - target, scores[index]![spreads[member]!]!];
          const precision = Math.exp(-2 * spread);
          total += factor * (spread + (miss ** 2 * precision) / 2);
          slopes[index]![means[member]!]! += factor * miss * precision;
          slopes[index]![spreads[member]!]! += factor * (1 - miss ** 2 * precision);
        }
        const overall = (index: number): number => mean(means.map((output) => scores[index]![output]!));
        return {
          offset: total,
          touches: () => terms.length > 0,
          objective,
          metrics: () => ({
            pair_accuracy: mean(pairs.map(([chosen, rejected]) => Number(overall(chosen) > overall(rejected)))),
            spread: mean(scores.flatMap((row) => spreads.map((output) => Math.exp(row[output]!)))),
          }),
        };
      },
    };
  },
});
