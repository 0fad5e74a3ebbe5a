// Fetches the files of models and datasets into the cache that Hugging Face's Python client uses, in its layout. The
// JavaScript client's cache functions have no checksum, share one temporary file between processes and print to stdout.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { download } from './download.js';
import { codeOf, Interrupted } from './errors.js';
import { proxiedFetch } from './fetch.js';
import { hubSettings } from './hub-settings.js';
import { removeStalePartials } from './partial-file.js';
import type { Supervision } from './reporter.js';
import { lost, mayPass, refused, retrying } from './retry.js';
import type { Setback } from './retry.js';

export const COMMIT = /^[0-9a-f]{40}$/;
const BLOB = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const MOST_REDIRECTS = 10;
/** For when the cache can serve instead. */
const BRIEFLY = { retries: 2, withinMs: 10_000 };

/** What the hub says of a file. A mirror may name neither its commit nor its tag. */
export interface Described {
  /** What the hub lacks, if anything. */
  lacks?: 'file' | 'revision';
  commit?: string;
  etag?: string;
  /** Its name among the cache's blobs. */
  blob?: string;
  /** The hub gives it for large files. */
  sha256?: string;
}

/** The hub did not say. `denied` is for a repository that it hides from this user, or does not know. */
export type Unanswered = Setback & { denied?: 'gated' | 'unknown' };

function replaceAtomically(path: string, create: (temporary: string) => void): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = `${path}.${randomUUID()}.incomplete`;
  create(temporary);
  renameSync(temporary, path);
}

export const recall = (path: string): string | undefined =>
  existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined;

/** For what only saves a later question. A shared cache may be read-only. */
export function remember(path: string, text: string): void {
  try {
    if (recall(path) !== text) replaceAtomically(path, (temporary) => writeFileSync(temporary, text));
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
  }
}

/** Follows redirects, as of a renamed repository, up to the one that describes the file and leads to its storage. */
async function follow(first: URL, token: Record<string, string>, signal: AbortSignal): Promise<Response> {
  let [url, isHome] = [first, true];
  let lastAtHome!: Response;
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const headers = { ...(isHome && token), 'accept-encoding': 'identity' };
    const response = await proxiedFetch(url.href, { method: 'HEAD', redirect: 'manual', headers, signal });
    const { status, headers: said } = response;
    if (isHome) lastAtHome = response;
    const location = status >= 300 && status < 400 && said.get('location');
    if (said.has('x-linked-etag') || (said.has('x-repo-commit') && said.has('etag'))) return response;
    if (!location) {
      // Another host is either a hub too, or storage, which may refuse a HEAD of a file that it would send.
      const isStorage = status === 403 && !said.has('x-error-code');
      return isStorage ? lastAtHome : response;
    }
    url = new URL(location, url);
    isHome &&= url.origin === first.origin;
    if (!isHome && said.has('x-repo-commit')) return response;
  }
  throw Object.assign(new Error('it redirects without end'), { code: 'ERR_INVALID_REDIRECT' });
}

function readAnswer({ status, headers }: Response, endpoint: string): Described | Unanswered {
  const [code, failure] = [headers.get('x-error-code'), `${endpoint} answered HTTP ${status}`];
  if (code === 'GatedRepo') return { failure, denied: 'gated' };
  if (status === 401 || status === 403 || code === 'RepoNotFound') return { failure, denied: 'unknown' };
  const commit = COMMIT.exec(headers.get('x-repo-commit') ?? '')?.[0];
  if (status === 404) return code === 'RevisionNotFound' ? { lacks: 'revision' } : { lacks: 'file', commit };
  // A plain file server may not know HEAD.
  if (status === 405 || status === 501) return {};
  if (status >= 400) return refused(status, headers, failure);
  if (!commit && !headers.has('x-linked-etag') && headers.get('content-type')?.startsWith('text/html'))
    return { failure: `${endpoint} answered with a web page, such as a network's sign-in page` };
  const etag = (headers.get('x-linked-etag') ?? headers.get('etag'))?.replace(/^W\/|"/g, '');
  const blob = BLOB.exec(etag ?? '')?.[0];
  // A plain file server's tag may be any hash.
  const isSha256 = blob?.length === 64 && (commit !== undefined || headers.has('x-linked-etag'));
  return { commit, etag, blob, sha256: isSha256 ? blob : undefined };
}

export class Repository {
  readonly settings = hubSettings();
  /** Its folder in the cache. */
  readonly home: string;

  constructor(
    private readonly kind: 'model' | 'dataset',
    private readonly id: string,
    private readonly supervision: Supervision,
  ) {
    this.home = join(this.settings.cache, `${kind}s--${id.replace('/', '--')}`);
  }

  /** Holds the commit that the revision last stood for. */
  refOf = (revision: string): string => join(this.home, 'refs', revision);
  pathOf = (commit: string, name = ''): string => join(this.home, 'snapshots', commit, name);

  private urlOf(revision: string, name: string): string {
    const path = [revision, ...name.split('/')].map(encodeURIComponent).join('/');
    return `${this.settings.endpoint}/${this.kind === 'model' ? '' : 'datasets/'}${this.id}/resolve/${path}`;
  }

  /** Where the cache `canServe`, a busy hub gets little time, and one out of reach gets none. */
  async describe(revision: string, name: string, canServe: boolean): Promise<Described | Unanswered> {
    const { endpoint, headers, answerMs, offline } = this.settings;
    const { signal } = this.supervision;
    if (offline) return { failure: offline };
    const attempt = async (): Promise<Described | Unanswered> => {
      const limit = AbortSignal.timeout(answerMs);
      try {
        const url = new URL(this.urlOf(revision, name));
        return readAnswer(await follow(url, headers, signal ? AbortSignal.any([signal, limit]) : limit), endpoint);
      } catch (error) {
        const setback = lost(error);
        const failure = `${endpoint} cannot be reached: ${setback.failure}`;
        return mayPass(setback) && !canServe ? { ...setback, failure } : { failure };
      }
    };
    return retrying(attempt, { ...this.supervision, ...(canServe && BRIEFLY) }).catch((error: unknown) => {
      throw signal?.aborted ? new Interrupted() : error;
    });
  }

  /** Downloads to any place, and replaces what is there. */
  async download(revision: string, name: string, to: string, sha256?: string): Promise<void> {
    const { headers, silenceMs } = this.settings;
    await download({ url: this.urlOf(revision, name), to, label: name, sha256, headers, silenceMs }, this.supervision);
  }

  /** Puts a file into its commit's snapshot, and returns its path there. */
  async fetch(commit: string, name: string, { blob, sha256 }: Described): Promise<string> {
    const { cache, symlinks } = this.settings;
    const path = this.pathOf(commit, name);
    if (existsSync(path)) return path;
    if (sha256 && existsSync(cache))
      for (const folder of readdirSync(cache)) removeStalePartials(join(cache, folder, 'blobs'));
    const to = blob && symlinks ? join(this.home, 'blobs', blob) : path;
    if (!existsSync(to)) await this.download(commit, name, to, sha256);
    if (to !== path) replaceAtomically(path, (temporary) => symlinkSync(relative(dirname(path), to), temporary));
    return path;
  }
}
