// Whether a stage runs a model that has LongRoPE on its original context or on its long one: see `extendContext`.
import type { ModelSource } from '../checkpoint/source.js';
import type { Task } from '../data/types.js';
import { extendContext, longRopeOf } from '../families/rope.js';
import type { Stage } from '../recipe/schema.js';
import { usableProblems } from './problems.js';
import type { UsableProblems } from './problems.js';

export const longestSequence = ({ type }: Stage, { longestPrompt, longestCompletion, limit }: UsableProblems): number =>
  Math.min(longestPrompt + longestCompletion, type === 'rl' ? Infinity : limit);

/** By the stage's data and limits alone, which a resume cannot change. Its benches have no say. */
export async function fitContext(stage: Stage, task: Task, source: ModelSource, signal?: AbortSignal): Promise<void> {
  const contextLength = longRopeOf(source.config)?.longContext;
  if (contextLength === undefined) return;
  const problems = await usableProblems(
    stage,
    task,
    { ...source, config: { ...source.config, contextLength } },
    signal,
  );
  extendContext(source.config, longestSequence(stage, problems));
}
