// The child's side of a worker for JavaScript or TypeScript. Importing it opens the channel.
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isRecord } from '../util/collections.js';
import { messageOf } from '../util/errors.js';
import { provideOwnName } from '../util/own-name.js';
import { packagePath } from '../util/paths.js';
import { CHANNEL, type Fault, type Greeting } from './protocol.js';

export type UserFunction = (...given: unknown[]) => unknown;

const [file, name] = process.argv.splice(2) as [string, string?];
const channel = new Socket({ fd: CHANNEL });

function send(message: object): void {
  channel.write(`${JSON.stringify(message)}\n`);
}

/** The error, and the deepest line of the user's own code that it passed through. */
export function describe(error: unknown): Fault {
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

async function load(usual: string): Promise<UserFunction | Greeting> {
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
    const chosen = name ?? (functions.length === 1 ? functions[0]! : functions.includes('default') ? 'default' : usual);
    return functions.includes(chosen) ? (members[chosen] as UserFunction) : { functions };
  } catch (error) {
    return { fault: describe(error) };
  }
}

/** Answers each line until rlr hangs up. `usual` is the function to take among several, where none is named. */
export async function serve(usual: string, answer: (own: UserFunction, line: string) => Promise<object>) {
  const loaded = await load(usual);
  send(typeof loaded === 'function' ? { ready: true } : loaded);
  for await (const line of createInterface({ input: channel })) {
    if (typeof loaded === 'function') send(await answer(loaded, line));
  }
  // The user's timers and connections would keep the process alive.
  process.exit(0);
}
