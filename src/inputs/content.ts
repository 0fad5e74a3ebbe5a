// A file or a folder is its content.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { filesUnder } from '../util/folder.js';
import { hashFile, hashValue } from '../util/hash.js';
import { unreadable } from '../util/read-text.js';

/** Of a user's file, or of the names and contents of a folder's files. */
export async function hashPath(path: string): Promise<string> {
  try {
    if (!statSync(path).isDirectory()) return await hashFile(path);
  } catch (error) {
    throw unreadable(path, error);
  }
  const hashes: string[][] = [];
  for (const name of filesUnder(path)) hashes.push([name, await hashPath(join(path, name))]);
  return hashValue(hashes);
}

/** Reads no content. While it stays the same, none of these files or folders has been written to. */
export function stampOf(paths: readonly string[]): string {
  const files = paths.flatMap((path) =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory() ? filesUnder(path).map((name) => join(path, name)) : path,
  );
  const stats = files.map((file) => statSync(file, { throwIfNoEntry: false }));
  return hashValue(stats.map((found) => found && [found.ino, found.size, found.mtimeMs, found.ctimeMs]));
}
