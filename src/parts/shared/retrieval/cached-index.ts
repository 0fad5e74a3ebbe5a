// A corpus is indexed once. The index is kept in the cache under a hash of the corpus, and is never changed.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { readCorpus } from '../../../data/corpus.js';
import type { CorpusReading } from '../../../data/corpus.js';
import { fetchHubFile } from '../../../data/hub-file.js';
import { hashPath } from '../../../inputs/content.js';
import { DiskError, isUnwritable } from '../../../util/disk.js';
import { codeOf, UserError } from '../../../util/errors.js';
import { hashValue } from '../../../util/hash.js';
import { withLock } from '../../../util/lock.js';
import { cachePath } from '../../../util/paths.js';
import { flush } from '../../../util/publish.js';
import type { Supervision } from '../../../util/reporter.js';
import { Bm25Index, buildIndex, INDEX_FORMAT } from './bm25.js';

/** Undefined if it is absent, or so damaged that it does not open. */
function tryOpen(path: string): Bm25Index | undefined {
  try {
    return existsSync(path) ? new Bm25Index(path) : undefined;
  } catch (error) {
    if (/^SQLITE_(CORRUPT|NOTADB|ERROR)/.test(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** The index appears whole or not at all. The caller holds its lock. */
async function publish(path: string, corpus: string, reading: CorpusReading, supervision: Supervision): Promise<void> {
  const draft = `${path}.incomplete`;
  try {
    rmSync(draft, { force: true });
    if ((await buildIndex(draft, readCorpus(corpus, reading, supervision))) === 0)
      throw new UserError('this corpus holds no text to search.', { file: corpus });
    flush(draft);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw isUnwritable(error) ? new DiskError(path, error) : error;
  }
}

/** Runs that want the same index at once wait for the first. */
export async function openIndex(source: string, reading: CorpusReading, supervision: Supervision): Promise<Bm25Index> {
  const corpus = source.startsWith('hf://') ? await fetchHubFile(source, supervision) : source;
  const content = await hashPath(corpus);
  // The name decides how a file is read, and is a text file's title.
  const path = cachePath('indexes', `${hashValue([INDEX_FORMAT, content, basename(corpus), reading]).slice(0, 32)}.db`);
  const build = (): Promise<Bm25Index> => publish(path, corpus, reading, supervision).then(() => new Bm25Index(path));
  return tryOpen(path) ?? withLock(`${path}.lock`, supervision.signal, async () => tryOpen(path) ?? build());
}
