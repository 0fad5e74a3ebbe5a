// A reward that is a user's function, kept loaded in a pool of worker processes.
import { basename } from 'node:path';
import { WorkerPool, type Runtime } from '../../../worker/pool.js';
import type { FunctionCompletion, Reward, RewardContext } from '../../seams.js';
import type { SplitSettings } from '../steps/split.js';
import { scoreInBatches, type CallResult } from './batches.js';
import type { Batching } from './options.js';
import { withSteps } from './steps.js';

interface RewardRuntime extends Omit<Runtime, 'wanted'> {
  request(batch: readonly FunctionCompletion[], context: RewardContext): unknown;
}

export async function createProcessReward(
  runtime: RewardRuntime,
  options: Batching & Partial<SplitSettings> & { source: string },
  name: string,
): Promise<Reward> {
  const pool = new WorkerPool({ ...runtime, wanted: 'reward function' }, options.source, options.timeout);
  const label = `the reward "${name}" (${basename(options.source)})`;
  const score = withSteps(options, (completions, context) =>
    scoreInBatches(
      completions,
      (batch, signal) => pool.call<CallResult>(runtime.request(batch, context), signal),
      options,
      label,
      context.signal,
    ),
  );
  await pool.open();
  return { score, close: () => pool.close() };
}
