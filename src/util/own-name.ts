// In a user's code, wherever it lies, the name 'rlr' means the rlr that is running. tsx makes a second copy of every
// file that such code imports, so the name leads to a stand-in without imports, which takes the library from a global.
import { readFileSync } from 'node:fs';
import Module, { register } from 'node:module';
import { fileURLToPath } from 'node:url';

/** The tests run rlr from its source too. */
const LANGUAGE = import.meta.filename.endsWith('.ts') ? 'ts' : 'js';

/** `require` passes by the module hooks, and Node 20 has no public hook for it. */
const commonJs = Module as unknown as { _resolveFilename: (request: string, ...rest: unknown[]) => string };

async function provide(): Promise<void> {
  const library = (await import(new URL(`../index.${LANGUAGE}`, import.meta.url).href)) as object;
  Reflect.set(globalThis, Symbol.for('rlr'), library);
  register(`./own-name-hooks.${LANGUAGE}`, import.meta.url, { data: Object.keys(library) });
  const standIn = fileURLToPath(new URL(`./own-name-required.c${LANGUAGE}`, import.meta.url));
  const resolve = commonJs._resolveFilename.bind(Module);
  commonJs._resolveFilename = (request, ...rest) => (request === 'rlr' ? standIn : resolve(request, ...rest));
}

export const mayImport = (file: string): boolean => /import|require|\bfrom\b/i.test(readFileSync(file, 'utf8'));

let provided: Promise<void> | undefined;

/** Call it before `file` is loaded. Loading all of rlr is slow, and a file that imports nothing is spared that. */
export async function provideOwnName(file: string): Promise<void> {
  if (mayImport(file)) await (provided ??= provide());
}
