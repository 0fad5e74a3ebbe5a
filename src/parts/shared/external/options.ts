import { Type } from '../../../util/schema.js';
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
    batch_size: Type.Integer({
      minimum: 1,
      default: 32,
      description: 'The most completions in one call. A group is never split, even where it is larger.',
    }),
    workers: Type.Integer({ minimum: 1, default: workers, description: whatWorkersAre }),
    timeout: timeoutOption(30, 'Seconds allowed for one call.'),
    isolate: Type.Boolean({
      default: true,
      description: "Whether a failing group's completions are tried one by one, and then those that passed together.",
    }),
  };
}
