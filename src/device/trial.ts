// Tries a device in a process of its own, since libraries that do not suit the machine can crash or hang.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { codeOf } from '../util/errors.js';

const SECONDS = 120;
// No library writes to this one.
const REPORTS = 3;

/** For the worker. What it has reported survives its crash. */
export const reportFromTrial = <T>(news: Partial<T>): void => void writeSync(REPORTS, `${JSON.stringify(news)}\n`);

/** `found` joins all that the worker reported. `ending` says how it ended, if not well. */
export function runTrial<T>(worker: URL, args: string[] = [], env = process.env) {
  const { output, stderr, signal, status, error } = spawnSync(process.execPath, [fileURLToPath(worker), ...args], {
    encoding: 'utf8',
    env,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    timeout: SECONDS * 1000,
    killSignal: 'SIGKILL',
  });
  const reports = (output?.[REPORTS] ?? '').split('\n').slice(0, -1);
  const found = reports.reduce<Partial<T>>((known, line) => ({ ...known, ...(JSON.parse(line) as Partial<T>) }), {});
  const ending = codeOf(error) === 'ETIMEDOUT' ? `gave no answer in ${SECONDS} s` : `ended with ${signal ?? status}`;
  return { found, stderr: stderr ?? '', ending: status === 0 ? undefined : ending };
}
