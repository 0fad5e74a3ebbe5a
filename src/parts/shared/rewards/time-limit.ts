import { createContext, Script } from 'node:vm';
import { isRecord } from '../../../util/collections.js';
import { messageOf } from '../../../util/errors.js';
import { timedOut } from '../../../util/waiting.js';
import { Type } from '../../options.js';
import type { DetailedScore } from '../../scores.js';
import { missing } from './scoring.js';

/** Timers overflow at about 24 days. */
const LONGEST_SECONDS = 86_400;

export function timeoutOption(seconds: number, description: string) {
  return Type.Number({ exclusiveMinimum: 0, maximum: LONGEST_SECONDS, default: seconds, description });
}

/** Makes a runner for synchronous scoring that V8 stops at the limit, even inside a regular expression. */
export function timeLimit(seconds: number): (work: () => DetailedScore) => DetailedScore {
  const script = new Script('work()');
  const sandbox = createContext({});
  return (work) => {
    sandbox.work = work;
    try {
      return script.runInContext(sandbox, { timeout: Math.ceil(seconds * 1000) }) as DetailedScore;
    } catch (error) {
      // The time-out is an Error of the sandbox's realm, which `instanceof` does not know.
      if (isRecord(error) && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return missing(timedOut(seconds));
      if (error instanceof RangeError) return missing(`the completion is too deep to check: ${messageOf(error)}`);
      throw error;
    }
  };
}
