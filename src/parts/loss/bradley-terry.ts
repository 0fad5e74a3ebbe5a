import { numberAt } from '../../data/ratings.js';
import type { Scorer } from '../../model/scorer.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { some } from '../../util/lazy-list.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { mean, sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options, Path, Share, Type } from '../define.js';
import type { Loss, LossContext } from '../seams.js';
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

const REMEMBERED_STRENGTHS = 2048;

interface Ranked {
  chosen: number;
  rejected: number;
  margin: number;
}

export default definePart({
  seam: 'loss',
  type: 'bradley-terry',
  summary: "Raises each chosen completion's score above its rejected one's: the loss of a `reward-model` stage.",
  formula:
    'with d = chosen - rejected - margin: -(1 - s) log sigmoid(d) - s log sigmoid(-d) + center (chosen + rejected)^2 + shrink (chosen^2 + rejected^2), a mean over pairs and members',
  source: "Bradley and Terry 1952, as TRL's RewardTrainer",
  options: Options({
    weight: weightOption,
    heads: Type.Optional(
      Type.Array(Type.String(), { minItems: 1, description: 'The heads whose sum is ranked; by default the first.' }),
    ),
    column: Type.Optional(
      Type.String({
        description:
          'Ranks by this column: above 0 the chosen completion wins, below 0 the rejected, and 0 skips the pair.',
      }),
    ),
    margin: Type.Number({ default: 0, description: "Is added to each row's `margin`, where it has one." }),
    label_smoothing: Type.Number({ minimum: 0, exclusiveMaximum: 0.5, default: 0, description: 's in the formula.' }),
    center: NonNegative(0, "TRL's `center_rewards_coefficient`."),
    shrink: NonNegative(0, 'Keeps each score near 0.'),
    share: shareOption,
    teacher: Type.Optional(
      Path('model', { description: "A reward model whose gap between a pair's scores is that pair's strength." }),
    ),
    flip: Share(0, 'Swaps the pairs whose strength is below 0 and among the lowest such share.'),
    strength_margin: NonNegative(0, "Adds this much of a pair's strength, after any swap, to its margin."),
  }),
  create(options, { name, seed }): Loss {
    const { weight, column, label_smoothing: smoothing, center, shrink, teacher, flip } = options;
    if (teacher === undefined && (flip > 0 || options.strength_margin > 0))
      throw new UserError('flip and strength_margin need a teacher.');
    let scorer: Scorer;
    /** [head][member] */
    let outputs: number[][];

    function asLabelled(examples: readonly ScorerExample[]): Ranked[] {
      return comparisonsOf(examples).flatMap(([chosen, rejected]) => {
        const { problem } = examples[chosen]!;
        const side = column === undefined ? 1 : (numberAt(problem, column) ?? 0);
        const margin = options.margin + (numberAt(problem, 'margin') ?? 0);
        return side === 0
          ? []
          : side > 0
            ? { chosen, rejected, margin }
            : { chosen: rejected, rejected: chosen, margin };
      });
    }

    /** `seen` are the strengths of the first pairs trained on, which set the bar for a swap. */
    async function asTaught(pairs: Ranked[], examples: ScorerExample[], seen: number[], context: LossContext) {
      const scores = await teacherScores(teacher!, examples, context);
      const strengths = pairs.map(({ chosen, rejected }) => scores[chosen]! - scores[rejected]! || 0);
      if (flip > 0) seen.push(...strengths.slice(0, REMEMBERED_STRENGTHS - seen.length));
      const bar = Math.min(0, seen.toSorted((a, b) => a - b)[Math.floor(flip * seen.length)] ?? 0);
      return pairs.map(({ chosen, rejected, margin }, at) => {
        const swapped = flip > 0 && strengths[at]! < bar;
        const added = options.strength_margin * (swapped ? -strengths[at]! : strengths[at]!);
        return { ...(swapped ? { chosen: rejected, rejected: chosen } : { chosen, rejected }), margin: margin + added };
      });
    }

    return {
      scope: 'group',
      readout: { valuesOnly: true },
      models: teacher === undefined ? [] : [teacher],
      state: [] as number[],
      preflight(setting) {
        scorer = trainedScorer(setting, name, 'pairs');
        outputs = (options.heads ?? [undefined]).map((head) => outputsOfHead(scorer, head));
        if (teacher !== undefined) requireTeacher(setting, teacher);
        const { problems } = setting;
        if (column !== undefined && !some(problems, (problem) => numberAt(problem, column)))
          throw new UserError(`no row of ${setting.task.name} has a number other than 0 in the column "${column}".`);
      },
      async prepare(given, context) {
        const examples = given as ScorerExample[];
        const labelled = asLabelled(examples);
        // Held-out pairs are measured as they are labelled.
        const taught = teacher !== undefined && context.update !== undefined;
        const pairs = taught ? await asTaught(labelled, examples, this.state as number[], context) : labelled;
        const { scores, slopes, objective } = new CompletionScores(scorer, examples, context);
        const scoreOf = (index: number, member: number): number =>
          sum(outputs.map((of) => scores[index]![of[member]!]!));
        const terms = pairs.flatMap((pair) =>
          range(scorer.members)
            .filter((member) => inShare(options.share, seed, member, examples[pair.chosen]!.problem))
            .map((member) => ({ ...pair, member })),
        );
        const factor = weight / terms.length;
        let total = 0;
        for (const { chosen, rejected, margin, member } of terms) {
          const [high, low] = [scoreOf(chosen, member), scoreOf(rejected, member)];
          const gap = high - low - margin;
          total += factor * (logisticLoss(gap, 1 - smoothing) + center * (high + low) ** 2);
          total += factor * shrink * (high ** 2 + low ** 2);
          const [ranking, centring] = [sigmoid(gap) - (1 - smoothing), 2 * center * (high + low)];
          for (const of of outputs) {
            slopes[chosen]![of[member]!]! += factor * (centring + ranking + 2 * shrink * high);
            slopes[rejected]![of[member]!]! += factor * (centring - ranking + 2 * shrink * low);
          }
        }
        const overall = (index: number): number => mean(range(scorer.members).map((member) => scoreOf(index, member)));
        const gaps = labelled.map(({ chosen, rejected }) => overall(chosen) - overall(rejected));
        const prefix = name === 'bradley-terry' ? '' : `${name}/`;
        return {
          offset: total,
          touches: () => terms.length > 0,
          objective,
          metrics: () => ({
            [`${prefix}pairs`]: gaps.length,
            [`${prefix}pair_accuracy`]: mean(gaps.map((gap) => Number(gap > 0))),
            [`${prefix}margin`]: mean(gaps),
            [`${prefix}mean_score`]: mean(range(examples.length).map(overall)),
            ...(flip > 0 &&
              taught && {
                [`${prefix}flipped`]: mean(pairs.map(({ chosen }, at) => Number(chosen !== labelled[at]!.chosen))),
              }),
          }),
        };
      },
    };
  },
});
