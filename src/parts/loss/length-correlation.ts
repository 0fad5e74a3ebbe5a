import type { Scorer } from '../../model/scorer.js';
import { range } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { correlate } from '../shared/scorer/correlation.js';
import { CompletionScores, trainedScorer, weightOption } from '../shared/scorer/example.js';
import type { ScorerExample } from '../shared/scorer/example.js';
import { outputsOfHead } from '../shared/scorer/read.js';

export default definePart({
  seam: 'loss',
  type: 'length-correlation',
  summary: "Moves what a reward model learns about a completion's length out of its score, and into another head.",
  formula: '|corr(score, length)| + 1 - corr(length head, length), over the completions of a batch',
  source: 'ODIN (Chen et al. 2024)',
  options: Options({
    weight: weightOption,
    head: Type.String({ default: 'length', description: 'The head that takes the length.' }),
    of_sum: Type.Boolean({
      default: false,
      description: "Adds |corr(score + length head, length)|, as ODIN's code does.",
    }),
  }),
  create({ weight, head, of_sum: ofSum }, { name }) {
    let scorer: Scorer;
    return {
      scope: 'group',
      readout: { valuesOnly: true },
      preflight: (setting) => void outputsOfHead((scorer = trainedScorer(setting, name)), head),
      prepare(given, context) {
        const examples = given as ScorerExample[];
        const { scores, slopes, objective } = new CompletionScores(scorer, examples, context);
        const lengths = examples.map(({ tokens }) => tokens.length);
        let total = 0;
        /** Adds |corr| of these outputs' sum, or else 1 - corr. */
        const add = (outputs: number[], wanted: boolean): number => {
          const summed = scores.map((row) => sum(outputs.map((output) => row[output]!)));
          const { value, slopes: own } = correlate(summed, lengths);
          const factor = (weight / scorer.members) * (wanted ? -1 : Math.sign(value));
          total += factor * (wanted ? value - 1 : value);
          for (const output of outputs) own.forEach((slope, at) => (slopes[at]![output]! += factor * slope));
          return value;
        };
        const [quality, length] = [outputsOfHead(scorer), outputsOfHead(scorer, head)];
        const found = range(scorer.members).map((member) => {
          if (ofSum) add([quality[member]!, length[member]!], false);
          return [add([quality[member]!], false), add([length[member]!], true)] as const;
        });
        return {
          offset: total,
          touches: () => true,
          objective,
          metrics: () => ({ length_head_correlation: mean(found.map(([, own]) => own)) }),
        };
      },
    };
  },
});
