import { closeSync, mkdirSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, UserError } from '../util/errors.js';
import { secretMask } from '../util/secrets.js';

const CAUSES = new Map([
  ['EISDIR', 'it is a folder'],
  ['ENOTDIR', 'part of its path is a file'],
  ['EEXIST', 'part of its path is a file'],
  ['EACCES', 'permission is denied'],
  ['EROFS', 'the file system is read-only'],
]);

/** Enough to tell a page (`<!doctype ht`) or a table of metrics (`step,seconds`) from anything else. */
const OPENING = 12;

/** A slip such as `--csv train.csv` must not cost the user their data. */
function holdsSomethingElse(path: string, text: string): boolean {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile() || found.size === 0 || /\.html?$/i.test(path)) return false;
  const opening = Buffer.alloc(OPENING);
  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, opening);
  } finally {
    closeSync(descriptor);
  }
  return !text.startsWith(opening.toString());
}

/** Writes a file that the user named, making its folder if need be. Returns its absolute path. */
export function writeOutput(file: string, text: string): string {
  const path = resolve(file);
  try {
    mkdirSync(dirname(path), { recursive: true });
    if (holdsSomethingElse(path, text))
      throw new UserError('this file holds something else, and is left as it is. Give another name.', { file: path });
    writeFileSync(path, secretMask()(text));
  } catch (error) {
    const cause = CAUSES.get(codeOf(error) ?? '');
    throw cause ? new UserError(`cannot write this file: ${cause}.`, { file: path }) : error;
  }
  return path;
}
