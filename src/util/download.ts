import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync, renameSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, Interrupted } from './errors.js';
import { proxiedFetch } from './fetch.js';
import { PartialFile } from './partial-file.js';
import type { Supervision } from './reporter.js';
import { lost, mayPass, networkCause, refused, retrying } from './retry.js';
import type { Setback } from './retry.js';

const LARGE_BYTES = 1 << 20;
const SILENCE_LIMIT_MS = 120_000;
const POLL_MS = 100;

/** The file did not arrive whole. Callers add what the user can do about it. */
export class DownloadError extends Error {
  override readonly name = 'DownloadError';
}

export interface Download {
  url: string;
  to: string;
  label: string;
  sha256?: string;
  /** `fetch` drops an authorization at a redirect to another origin. */
  headers?: Record<string, string>;
  silenceMs?: number;
}

/** Fetches what `partial` lacks, and returns the sha256 of the whole. */
async function transfer(
  file: Download,
  partial: PartialFile,
  { reporter, signal }: Supervision,
): Promise<{ sha256: string } | Setback> {
  let [hash, start] = [createHash('sha256'), partial.size];
  if (start > 0) for await (const chunk of createReadStream(partial.path, { signal })) hash.update(chunk as Buffer);
  const stalled = new AbortController();
  const watchdog = setTimeout(
    () => stalled.abort(new Error('the server stopped sending')),
    file.silenceMs ?? SILENCE_LIMIT_MS,
  );
  try {
    const response = await proxiedFetch(file.url, {
      headers: { ...file.headers, ...(start > 0 && { range: `bytes=${start}-` }) },
      signal: signal ? AbortSignal.any([signal, stalled.signal]) : stalled.signal,
    });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      // Nothing lies past the end: it was killed with the last byte written.
      if (start > 0 && response.status === 416) return { sha256: hash.digest('hex') };
      return refused(response.status, response.headers);
    }
    if (response.status !== 206) [hash, start] = [createHash('sha256'), 0];
    const size = start + Number(response.headers.get('content-length'));
    const activity = size >= LARGE_BYTES ? reporter.start(file.label, size, 'bytes', start) : undefined;
    let received = start;
    async function* observe(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        watchdog.refresh();
        hash.update(chunk);
        received += chunk.length;
        activity?.update(Math.min(received, size));
        yield chunk;
      }
    }
    const output = createWriteStream(partial.path, { flags: start > 0 ? 'r+' : 'w', start });
    const closed = new Promise<void>((resolve) => output.on('close', resolve));
    try {
      await pipeline(response.body, observe, output);
    } finally {
      activity?.finish();
      await closed;
    }
    return { sha256: hash.digest('hex') };
  } catch (error) {
    if (signal?.aborted || codeOf(error) === 'ENOSPC') throw error;
    return lost(error);
  } finally {
    clearTimeout(watchdog);
  }
}

/** Only a checksum can show that two pieces belong together, so a file without one is never resumed. */
const isWorthKeeping = ({ sha256 }: Download, { size }: PartialFile): boolean =>
  sha256 !== undefined && size >= LARGE_BYTES;

async function attempt(file: Download, partial: PartialFile, supervision: Supervision): Promise<object | Setback> {
  const before = partial.size;
  const result = await transfer(file, partial, supervision);
  if ('failure' in result) {
    if (!isWorthKeeping(file, partial)) partial.discard();
    return { ...result, advanced: mayPass(result) && partial.size > before };
  }
  if (file.sha256 === undefined || result.sha256 === file.sha256) return result;
  partial.discard();
  // The fault may lie in the part that was kept, so only a fresh download decides.
  return {
    failure: `its sha256 is ${result.sha256}, not the expected ${file.sha256}`,
    ...(before > 0 && { waitMs: 0 }),
  };
}

/** `to` appears only once it is whole and checked, so interrupted and concurrent downloads leave no bad file. */
export async function download(file: Download, supervision: Supervision): Promise<void> {
  const { reporter, signal } = supervision;
  const replaces = existsSync(file.to);
  const partial = new PartialFile(file.to);
  try {
    for (let polls = 0; partial.isBehindAnother(); polls++) {
      if (polls === 10) reporter.info(`Waiting for another process that is downloading ${file.label}.`);
      await sleep(POLL_MS, undefined, { signal });
    }
    if (!replaces && existsSync(file.to)) return;
    partial.takeOver(file.sha256 !== undefined);
    const result = await retrying(() => attempt(file, partial, supervision), supervision);
    if ('failure' in result) throw new DownloadError(result.failure);
    renameSync(partial.path, file.to);
  } catch (error) {
    if (codeOf(error) === 'ENOSPC' || !isWorthKeeping(file, partial)) partial.discard();
    if (signal?.aborted) throw new Interrupted();
    throw error instanceof DownloadError ? error : new DownloadError(networkCause(error));
  } finally {
    partial.close();
  }
}
