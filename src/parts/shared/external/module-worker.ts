// The child process that runs a user's JavaScript or TypeScript reward.
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isRecord } from '../../../util/collections.js';
import { messageOf } from '../../../util/errors.js';
import { provideOwnName } from '../../../util/own-name.js';
import { packagePath } from '../../../util/paths.js';
import { CHANNEL, describeFault, type Fault, type Greeting } from '../../../worker/protocol.js';
import type { FunctionCompletion, FunctionContext, RewardFunction } from '../../scores.js';
import { readScore, shown, type Reply } from './protocol.js';

const [file, name] = process.argv.splice(2) as [string, string?];
const channel = new Socket({ fd: CHANNEL });

function send(message: Greeting | Reply): void {
  channel.write(`${JSON.stringify(message)}\n`);
}

/** The error, and the deepest line of the user's own code that it passed through. */
function describe(error: unknown): Fault {
  if (!(error instanceof Error)) return { message: messageOf(error) };
  const message = `${error.name}: ${error.message}`;
  for (const [, place, line] of error.stack?.matchAll(/^ +at (?:.*? \(|async )?((?:file:)?\/.*):(\d+):\d+\)?$/gm) ??
    []) {
    const path = place!.startsWith('file:') ? fileURLToPath(place!) : place!;
    const foreign = path.includes('/node_modules/') || path.startsWith(packagePath('dist'));
    if (path === file || !foreign) return { message, file: path, line: Number(line) };
  }
  return { message };
}

async function load(): Promise<RewardFunction | Greeting> {
  try {
    await provideOwnName(file);
    // This process is the user's alone, so TypeScript is switched on for all of it, which keeps errors' line numbers.
    if (/\.[cm]?ts$/.test(file)) {
      (await import('tsx/cjs/api')).register();
      (await import('tsx/esm/api')).register();
    }
    const exported = (await import(pathToFileURL(file).href)) as Record<string, unknown>;
    // Node cannot always see a CommonJS module's names, but they are all on its default export.
    const common = isRecord(exported.default) ? exported.default : undefined;
    const members: Record<string, unknown> = { ...exported, ...common };
    const functions = Object.keys(members).filter(
      (key) => typeof members[key] === 'function' && key !== 'module.exports',
    );
    const chosen =
      name ?? (functions.length === 1 ? functions[0]! : functions.includes('default') ? 'default' : 'reward');
    return functions.includes(chosen) ? (members[chosen] as RewardFunction) : { functions };
  } catch (error) {
    return { fault: describe(error) };
  }
}

async function answer(reward: RewardFunction, line: string): Promise<Reply> {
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

const loaded = await load();
send(typeof loaded === 'function' ? { ready: true } : loaded);
for await (const line of createInterface({ input: channel })) {
  if (typeof loaded === 'function') send(await answer(loaded, line));
}
// The user's timers and connections would keep the process alive.
process.exit(0);
