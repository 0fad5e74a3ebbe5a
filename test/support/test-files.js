// A test file's name says how it is run: `<name>[.alone | .long | .cuda].test.(js | ts)`.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './needs.js';

/** As paths from the root. */
export const testFiles = () =>
  readdirSync(join(root, 'test'), { withFileTypes: true })
    .filter(({ name }) => name !== '.cache')
    .flatMap((entry) => {
      const path = join('test', entry.name);
      if (!entry.isDirectory()) return path;
      return readdirSync(join(root, path), { recursive: true }).map((file) => join(path, file));
    })
    .filter((file) => /\.test\.[jt]s$/.test(file))
    .sort();

export const suiteOf = (file) => /\.(long|cuda)\.test\./.exec(file)?.[1] ?? 'main';

/** Whether it shares a process with other files. */
export const isShared = (file) => suiteOf(file) === 'main' && !file.includes('.alone.test.');
