// How strongly an earlier reward model prefers one completion to another.
import type { Problem } from '../../../data/types.js';
import { UserError } from '../../../util/errors.js';
import { mean } from '../../../util/numbers.js';
import type { RewardContext, Setting } from '../../seams.js';
import { encodeReply } from './encode.js';
import { outputsOfHead, readScores, requireScorer, scorerNamed } from './read.js';

export function requireTeacher(setting: Setting, teacher: string): void {
  if (requireScorer(setting.scorerOf(teacher), teacher).kind === 'prm')
    throw new UserError(`the teacher "${teacher}" is a PRM, but pairs need a reward model.`);
  if (setting.scorerOf(teacher)!.critique)
    throw new UserError(`the teacher "${teacher}" writes critiques, but a teacher must score at once.`);
}

/** The mean over its members. NaN for a completion that does not fit its context. */
export async function teacherScores(
  teacher: string,
  replies: readonly { problem: Problem; text: string }[],
  context: RewardContext,
): Promise<number[]> {
  const model = await scorerNamed(teacher, context);
  const encoded = replies.map(({ problem, text }) => encodeReply(model, problem, text));
  const outputs = outputsOfHead(model.scorer);
  const read = await readScores(model, encoded, context.signal);
  return read.map((places) => mean(outputs.map((output) => places?.[0]![output] ?? NaN)));
}
