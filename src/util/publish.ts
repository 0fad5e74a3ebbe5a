import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { DiskError } from './disk.js';
import { codeOf } from './errors.js';

export function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

type Write = (draft: string) => void | Promise<void>;

/** Makes `folder` appear whole or not at all. The caller holds the lock that covers it. */
export async function publishFolder(folder: string, write: Write, draft = `${folder}.incomplete`): Promise<void> {
  try {
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await write(draft);
    for (const name of readdirSync(draft, { recursive: true, encoding: 'utf8' })) flush(join(draft, name));
    flush(draft);
    renameSync(draft, folder);
    flush(dirname(folder));
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    throw codeOf(error) ? new DiskError(folder, error) : error;
  }
}

/**
 * For a folder that several machines may make at once, since a network file system's locks can be each machine's own.
 * The first to finish stands.
 */
export async function publishSharedFolder(folder: string, write: Write): Promise<void> {
  try {
    await publishFolder(folder, write, `${folder}.${encodeURIComponent(hostname())}.incomplete`);
  } catch (error) {
    if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') throw error;
  }
}

/** Renames it first, so that a crash cannot leave half of it under its own name. */
export function retractFolder(folder: string): void {
  const leftover = `${folder}.incomplete`;
  rmSync(leftover, { recursive: true, force: true });
  renameSync(folder, leftover);
  rmSync(leftover, { recursive: true });
}
