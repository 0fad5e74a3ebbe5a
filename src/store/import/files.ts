// Copies a run's checkpoints from one store to another.
import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { verifyTensorFiles } from '../../checkpoint/damage.js';
import { messageOf, UserError } from '../../util/errors.js';
import { publishFolder } from '../../util/publish.js';
import { listCheckpoints, optimizerFiles } from '../checkpoints.js';
import type { Checkpoint } from '../checkpoints.js';

export class CheckpointCopier {
  /** By device and inode. Adapters share their base by hard links, and so do their copies. */
  private readonly copied = new Map<string, string>();

  /** With `link`, files are shared with the source where the disk allows it. */
  constructor(private readonly link: boolean) {}

  /** Those up to `lastStep` that `to` lacks, oldest first. Each appears whole or not at all. */
  async copyMissing(from: string, to: string, lastStep: number): Promise<void> {
    for (const checkpoint of listCheckpoints(from).filter(({ step }) => step <= lastStep)) {
      const destination = join(to, basename(checkpoint.folder));
      if (!existsSync(destination)) await this.copyCheckpoint(checkpoint, destination);
    }
  }

  private async copyCheckpoint(checkpoint: Checkpoint, destination: string): Promise<void> {
    const [{ folder }, optimizers] = [checkpoint, optimizerFiles(checkpoint)];
    const files = new Map<string, string>();
    try {
      await publishFolder(destination, (draft) => {
        this.copyFolder(folder, draft, (identity, file) => files.set(identity, destination + file.slice(draft.length)));
        verifyTensorFiles(folder);
        // A live run renames a checkpoint before it deletes any of its files.
        statSync(folder);
      });
    } catch (error) {
      if (!existsSync(folder)) return;
      // A live run has since saved a later one, and dropped this one's optimizer.
      if (optimizers.some((file) => !existsSync(file))) return this.copyCheckpoint(checkpoint, destination);
      throw error;
    }
    for (const [identity, file] of files) this.copied.set(identity, file);
  }

  private copyFolder(from: string, to: string, onFile: (identity: string, file: string) => void): void {
    mkdirSync(to, { recursive: true });
    for (const entry of readdirSync(from, { withFileTypes: true })) {
      const [original, copy] = [join(from, entry.name), join(to, entry.name)];
      if (entry.isDirectory()) {
        this.copyFolder(original, copy, onFile);
        continue;
      }
      const stats = statSync(original, { bigint: true, throwIfNoEntry: false });
      if (!stats?.isFile()) throw new UserError('a checkpoint holds only files and folders.', { file: original });
      requireReadable(original);
      const identity = `${stats.dev} ${stats.ino} ${stats.mtimeNs}`;
      const twin = this.link ? realpathSync(original) : this.copied.get(identity);
      if (twin === undefined || !tryLink(twin, copy)) copyFileSync(original, copy, constants.COPYFILE_FICLONE);
      onFile(identity, copy);
    }
  }
}

/** A failed copy does not say which of its two files was at fault. */
function requireReadable(file: string): void {
  try {
    accessSync(file, constants.R_OK);
  } catch (error) {
    throw new UserError(`cannot read it: ${messageOf(error)}.`, { file });
  }
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}
