import { join } from 'node:path';
import { packagePath } from '../util/paths.js';
import type { Runtime } from './pool.js';

function activePython(): string {
  const { VIRTUAL_ENV } = process.env;
  return VIRTUAL_ENV ? join(VIRTUAL_ENV, 'bin', 'python') : 'python3';
}

/** Runs a script of python/. `python` is the user's choice of interpreter, which is set on `owner`, as in "this reward". */
export const pythonRuntime = (script: string, python: string | undefined, owner: string): Omit<Runtime, 'wanted'> => ({
  command: python ?? activePython(),
  args: ['-u', packagePath('python', script)],
  advice: `Activate your virtualenv, or set "python" on ${owner} to the path of its interpreter.`,
});
