import type { Static, TObject } from '@sinclair/typebox';
import { Count, Type } from '../../options.js';
import { timeoutOption } from '../rewards/time-limit.js';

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

export type Batching = Static<TObject<ReturnType<typeof batchingOptions>>>;
