// Keeps training a reward model during RL, on pairs that the task's checker vouches for.
import type { Static } from '@sinclair/typebox';
import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import { groupBy } from '../../../util/collections.js';
import { logisticLoss, sigmoid } from '../../../util/logistic.js';
import { mean } from '../../../util/numbers.js';
import { Random } from '../../../util/random.js';
import { Choice, NonNegative, Options } from '../../options.js';
import type { Lesson, LossContext, ScoredRollout } from '../../seams.js';
import { encodeReply, lengthOf } from './encode.js';
import { CompletionScores } from './example.js';
import type { ScorerExample } from './example.js';
import { outputsOfHead } from './read.js';
import type { ScorerModel } from './read.js';

const TRIES = 3;

export const updateOptions = Options(
  {
    lr: NonNegative(1e-5, "The reward model's learning rate."),
    negatives: Choice(['wrong', 'corrupted'], {
      default: 'wrong',
      description: "The group's first wrong rollout, or the right one with its final answer changed.",
    }),
  },
  {
    description:
      "Trains the reward model after each step, to rank each group's first right rollout above a wrong completion.",
  },
);

export type UpdateSettings = Static<typeof updateOptions>;

/** A right completion with its answer changed where it last stands. Undefined if the checker still accepts every try. */
export function corrupted({ text, problem }: ScoredRollout, task: Task, random: Random): string | undefined {
  const check = (reply: string) => taskOf(task, problem).check!(reply, problem, 'strict');
  const answer = check(text).extracted ?? '';
  const at = answer ? text.lastIndexOf(answer) : -1;
  for (let attempt = 0; at >= 0 && attempt < TRIES; attempt++) {
    const shifted = (from: number, first: number, count: number): string =>
      String.fromCharCode(first + ((from - first + random.integer(1, count - 1)) % count));
    const changed = /\d/.test(answer)
      ? answer.replace(/\d(?=\D*$)/, (digit) => shifted(digit.charCodeAt(0), 48, 10))
      : answer.replace(/^[A-E]$/, (letter) => shifted(letter.charCodeAt(0), 65, 5));
    const reply = text.slice(0, at) + changed + text.slice(at + answer.length);
    if (!check(reply).correct) return reply;
  }
  return undefined;
}

/** Returns its metrics. With no pair, the optimizer takes no step. */
export async function trainOnRollouts(
  model: ScorerModel,
  { minibatches, optimizer }: Lesson,
  { lr, negatives, head, seed }: UpdateSettings & { head?: string; seed: number },
  { task, step }: LossContext,
): Promise<Record<string, number>> {
  const rollouts = new Set(minibatches.flat().flatMap(({ rollout }) => rollout ?? []));
  const pairs = [...groupBy(rollouts, ({ group }) => group)].flatMap(([group, members]) => {
    const right = members.find(({ correct }) => correct);
    if (!right) return [];
    const wrong =
      negatives === 'wrong'
        ? members.find(({ correct }) => correct === false)?.text
        : corrupted(right, task, new Random(seed, 'corruption', step, group));
    if (wrong === undefined) return [];
    const { problem } = right;
    const pair = [right.text, wrong].map((text): ScorerExample => ({
      ...encodeReply(model, problem, text),
      group,
      problem,
      text,
    }));
    return pair.every((example) => lengthOf(example) <= model.contextLength) ? [pair] : [];
  });
  if (pairs.length === 0) return { pairs: 0 };

  const [examples, readout] = [pairs.flat(), { temperature: 1, valuesOnly: true }];
  const current = await model.score(examples, readout);
  const { scores, slopes, objective } = new CompletionScores(model.scorer, examples, { current });
  const outputs = outputsOfHead(model.scorer, head);
  const gaps = pairs.flatMap((_, at) =>
    outputs.map((output) => {
      const gap = scores[2 * at]![output]! - scores[2 * at + 1]![output]!;
      const slope = (sigmoid(gap) - 1) / (pairs.length * outputs.length);
      [slopes[2 * at]![output], slopes[2 * at + 1]![output]] = [slope, -slope];
      return gap;
    }),
  );
  await model.update(examples, objective, { ...readout, optimizer: { ...optimizer, lr } });
  return {
    pairs: pairs.length,
    loss: mean(gaps.map((gap) => logisticLoss(gap, 1))),
    pair_accuracy: mean(gaps.map((gap) => Number(gap > 0))),
  };
}
