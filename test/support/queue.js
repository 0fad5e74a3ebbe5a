// Test files that wait for a process. Each is a ticket in a folder, and the process that deletes a ticket runs its file.
import { readdirSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './needs.js';
import { scratch } from './scratch.js';

/** Returns the queue's folder. */
export const fillQueue = (files) => scratch(Object.fromEntries(files.map((file) => [encodeURIComponent(file), ''])));

/** Takes one file at a time, the largest first, so that no process is left with a long one at the end. */
export function* takeFrom(queue, extension) {
  const sizeOf = (file) => statSync(join(root, file)).size;
  const files = readdirSync(queue).map(decodeURIComponent);
  for (const file of files.filter((name) => name.endsWith(extension)).sort((a, b) => sizeOf(b) - sizeOf(a))) {
    try {
      unlinkSync(join(queue, encodeURIComponent(file)));
    } catch (error) {
      if (error.code === 'ENOENT') continue;
      throw error;
    }
    yield file;
  }
}
