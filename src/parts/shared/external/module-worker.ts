// The child process that runs a user's JavaScript or TypeScript reward.
import { describeFault } from '../../../worker/protocol.js';
import { describe, serve, type UserFunction } from '../../../worker/serve.js';
import type { FunctionCompletion, FunctionContext } from '../../scores.js';
import { readScore, shown, type Reply } from './protocol.js';

async function answer(reward: UserFunction, line: string): Promise<Reply> {
  const { completions, context } = JSON.parse(line) as { completions: FunctionCompletion[]; context: FunctionContext };
  // The function may change what it is given.
  const tokenCounts = completions.map(({ tokens }) => tokens?.length);
  const stepTexts = completions.map(({ steps }) => steps?.slice());
  try {
    const result: unknown = await reward(completions, context);
    if (!Array.isArray(result) && !ArrayBuffer.isView(result)) return { notList: shown(result) };
    const items = await Promise.allSettled(Array.from(result as ArrayLike<unknown>));
    const scores = items.map((item, index) => {
      if (item.status === 'fulfilled') return readScore(item.value, tokenCounts[index], stepTexts[index]);
      return { value: null, reason: describeFault(describe(item.reason)) };
    });
    return { scores };
  } catch (error) {
    return { fault: describe(error) };
  }
}

await serve('reward', answer);
