import { join } from 'node:path';
import { packagePath } from '../util/paths.js';
import { Path, Type } from '../util/schema.js';
import type { Runtime } from './pool.js';

export const pythonOption = Type.Optional(
  Path(['python', 'python3'], {
    description: "The interpreter's path. Unless this is set: the active virtualenv's, or else `python3`.",
  }),
);

export function activePython(): string {
  const { VIRTUAL_ENV } = process.env;
  return VIRTUAL_ENV ? join(VIRTUAL_ENV, 'bin', 'python') : 'python3';
}

/** Runs a script of python/. `python` is the user's choice of interpreter, which is set on `owner`, as in "this reward". */
export const pythonRuntime = (script: string, python: string | undefined, owner: string): Omit<Runtime, 'wanted'> => ({
  command: python ?? activePython(),
  args: ['-u', packagePath('python', script)],
  advice: `Activate your virtualenv, or set "python" on ${owner} to the path of its interpreter.`,
});
