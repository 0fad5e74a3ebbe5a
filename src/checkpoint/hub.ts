// Fetches a model's files into the cache that Hugging Face's Python client uses, in its layout. The JavaScript
// client's cache functions have no checksum, share one temporary file between processes and print to stdout.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { download, DownloadError, networkCause } from '../util/download.js';
import { codeOf, Interrupted, RunError, UserError } from '../util/errors.js';
import { proxiedFetch } from '../util/fetch.js';
import { hubSettings } from '../util/hub.js';
import { removeStalePartials } from '../util/partial-file.js';
import type { Supervision } from '../util/reporter.js';
import { ADAPTER_CONFIG } from './peft.js';

const COMMIT = /^[0-9a-f]{40}$/;
const BLOB = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const ANSWER_WITHIN_MS = 30_000;

export const isHubId = (name: string): boolean => /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(name) && !/\.\.|--/.test(name);

export interface Snapshot {
  commit: string;
  /** Why a file that is not in the cache counts as absent, if the hub cannot be asked. */
  whyOffline: () => string | undefined;
  /** The local path of one of its files, downloaded if need be; undefined if the model has no such file. */
  fetch(name: string): Promise<string | undefined>;
}

function replaceAtomically(path: string, create: (temporary: string) => void): void {
  mkdirSync(dirname(path), { recursive: true });
  const temporary = `${path}.${randomUUID()}.incomplete`;
  create(temporary);
  renameSync(temporary, path);
}

/** For what only saves a later question. A shared cache may be read-only. */
function remember(path: string, text: string): void {
  try {
    replaceAtomically(path, (temporary) => writeFileSync(temporary, text));
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
  }
}

/** Removes what abandoned downloads of any model left. */
function sweep(cache: string): void {
  for (const name of existsSync(cache) ? readdirSync(cache) : []) removeStalePartials(join(cache, name, 'blobs'));
}

/** The hub describes a file in the headers of its own redirect, before it hands over to a storage host. */
async function describe(url: string, headers: Record<string, string>, stop?: AbortSignal): Promise<Response> {
  const limit = AbortSignal.timeout(ANSWER_WITHIN_MS);
  const signal = stop ? AbortSignal.any([stop, limit]) : limit;
  for (let hops = 0; ; hops++) {
    const response = await proxiedFetch(url, {
      method: 'HEAD',
      redirect: 'manual',
      headers: { ...headers, 'accept-encoding': 'identity' },
      signal,
    });
    const location = response.headers.get('location');
    if (hops === 5 || !location?.startsWith('/') || location.startsWith('//')) return response;
    url = new URL(location, url).href;
  }
}

export async function openSnapshot(id: string, revision: string, supervision: Supervision): Promise<Snapshot> {
  const { endpoint, cache, headers, offline: toldOffline } = hubSettings();
  const home = join(cache, `models--${id.replace('/', '--')}`);
  const urlOf = (at: string, name: string): string => `${endpoint}/${id}/resolve/${encodeURIComponent(at)}/${name}`;
  let whyOffline = toldOffline ? 'HF_HUB_OFFLINE is set' : undefined;
  let hasAnswered = false;

  /** Undefined when the hub cannot be asked. */
  const ask = async (at: string, name: string): Promise<Response | undefined> => {
    if (whyOffline) return undefined;
    try {
      const response = await describe(urlOf(at, name), headers, supervision.signal);
      if (response.status < 429 && response.status !== 407) {
        hasAnswered = true;
        return response;
      }
      whyOffline = `${endpoint} answered HTTP ${response.status}`;
    } catch (error) {
      if (supervision.signal?.aborted) throw new Interrupted();
      whyOffline = `${endpoint} cannot be reached: ${networkCause(error)}`;
    }
    return undefined;
  };

  const noSuchModel = ({ status, headers: answer }: Response): UserError =>
    new UserError(
      answer.get('x-error-code') === 'GatedRepo'
        ? `the model "${id}" is gated. Ask for access at ${endpoint}/${id}, and set HF_TOKEN to a token of that account.`
        : `the model "${id}" is not a folder, and the hub has no such model at revision "${revision}" ` +
            `(HTTP ${status}). Check its name; for a private or gated model, set HF_TOKEN.`,
    );

  const resolveCommit = async (): Promise<string> => {
    const ref = join(home, 'refs', revision);
    let response = await ask(revision, 'config.json');
    // An adapter has no config.json, and a mirror may name the commit only for a file that exists.
    if (response?.status === 404 && !response.headers.has('x-repo-commit'))
      response = await ask(revision, ADAPTER_CONFIG);
    const known = existsSync(ref) && readFileSync(ref, 'utf8').trim();
    const commit = response ? response.headers.get('x-repo-commit') : known;
    if (commit && COMMIT.test(commit)) {
      if (commit !== known) remember(ref, commit);
      return commit;
    }
    if (!response) throw new UserError(`the model "${id}" is not a folder and not in ${cache}, and ${whyOffline}.`);
    throw noSuchModel(response);
  };

  if (revision.split('/').includes('..')) throw new UserError(`"${revision}" is not a revision.`);
  const commit = COMMIT.test(revision) ? revision : await resolveCommit();

  const fetchFile = async (name: string): Promise<string | undefined> => {
    const path = join(home, 'snapshots', commit, name);
    const absent = join(home, '.no_exist', commit, name);
    if (existsSync(path)) return path;
    const response = existsSync(absent) ? undefined : await ask(commit, name);
    if (!response && (toldOffline || existsSync(absent))) return undefined;
    if (!response) {
      // Only a hub that was out of reach from the start lets the cache speak for it. A failure halfway could
      // otherwise pass for a model with no chat template.
      if (hasAnswered) throw new RunError(`Could not fetch ${id}/${name}: ${whyOffline}. Try again.`);
      supervision.reporter.warn(`Could not check whether ${id} has ${name}: ${whyOffline}.`);
      return undefined;
    }
    if (response.status === 404) {
      if (/^(Revision|Repo)NotFound$/.test(response.headers.get('x-error-code') ?? '')) throw noSuchModel(response);
      remember(absent, '');
      return undefined;
    }
    const tag = (response.headers.get('x-linked-etag') ?? response.headers.get('etag') ?? '').replace(/^W\/|"/g, '');
    if (response.status >= 400 || !BLOB.test(tag)) {
      throw new UserError(`the hub refused ${id}/${name} (HTTP ${response.status}). For a gated model, set HF_TOKEN.`);
    }
    const blob = join(home, 'blobs', tag);
    // A large file's tag is the sha256 of its content.
    const file = {
      url: urlOf(commit, name),
      to: blob,
      label: name,
      headers,
      sha256: tag.length === 64 ? tag : undefined,
    };
    try {
      if (file.sha256) sweep(cache);
      if (!existsSync(blob)) await download(file, supervision);
    } catch (error) {
      throw error instanceof DownloadError
        ? new RunError(`Could not download ${id}/${name}: ${error.message}.`)
        : error;
    }
    replaceAtomically(path, (temporary) => symlinkSync(relative(dirname(path), blob), temporary));
    return path;
  };
  return { commit, whyOffline: () => whyOffline, fetch: fetchFile };
}
