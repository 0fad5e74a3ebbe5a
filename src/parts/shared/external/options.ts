import { Count, Type } from '../../options.js';
import { timeoutOption } from '../rewards/time-limit.js';

export interface Batching {
  batch_size: number;
  workers: number;
  timeout: number;
  isolate: boolean;
}

/** The options of every reward that runs outside this process. */
export function batchingOptions(workers: number, whatWorkersAre: string) {
  return {
    batch_size: Count(32, 'The most completions in one call. A group is never split, even where it is larger.'),
    workers: Count(workers, whatWorkersAre),
    timeout: timeoutOption(30, 'Seconds allowed for one call.'),
    isolate: Type.Boolean({
      default: true,
      description: "Whether a failing group's completions are tried one by one, and then those that passed together.",
    }),
  };
}
