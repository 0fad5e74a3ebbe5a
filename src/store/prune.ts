import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { retractFolder } from '../util/publish.js';
import { listCheckpoints } from './checkpoints.js';

/** Leaves the last `keep`, and the one of the step `best`. Call it only once the latest is safely on the disk. */
export function pruneCheckpoints(folder: string, keep: number, best?: number): void {
  for (const old of listCheckpoints(folder).slice(0, -keep)) if (old.step !== best) retractFolder(old.folder);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (/^step-\d+\.incomplete$/.test(name)) rmSync(join(folder, name), { recursive: true });
  }
}
