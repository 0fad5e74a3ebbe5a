// hf://datasets/owner/name[@revision]/file, kept in the Hugging Face cache in the layout that its Python client uses.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { DownloadError } from '../util/download.js';
import { RunError, UserError } from '../util/errors.js';
import { COMMIT, recall, remember, Repository } from '../util/hub.js';
import { cachePath } from '../util/paths.js';
import type { Supervision } from '../util/reporter.js';

const ADDRESS = /^hf:\/\/datasets\/([\w.-]+\/[\w.-]+)(?:@(refs\/(?:convert|pr)\/[\w.-]+|[^/]+))?\/(.*[^/])$/;

function parseAddress(source: string): { repository: string; revision: string; file: string } {
  const [, repository, written = 'main', file] = ADDRESS.exec(source) ?? [];
  const revision = written.replace(/%2F/gi, '/');
  if (!repository || !file || `${revision}/${file}`.split(/[/\\]/).includes('..')) {
    const form = 'hf://datasets/owner/name[@revision]/file';
    const example = 'hf://datasets/openai/gsm8k/main/train-00000-of-00001.parquet';
    throw new UserError(
      `a hub address names a dataset, as hf://datasets/owner/name[:config], or one file, as ${form}. For example: ${example}`,
      { file: source },
    );
  }
  return { repository, revision, file };
}

/** Returns a local path. A branch is checked for news on each use; where the hub does not say, the cached copy serves. */
export async function fetchHubFile(source: string, supervision: Supervision): Promise<string> {
  const { repository: id, revision, file } = parseAddress(source);
  const repository = new Repository('dataset', id, supervision);
  const { endpoint, offline } = repository.settings;
  const place = { file: source };
  // What a mirror names no commit for has no place in the shared cache.
  const loose = cachePath('hub', basename(repository.home), revision, file);
  const pinned = COMMIT.exec(revision)?.[0];
  const known = pinned ?? recall(repository.refOf(revision));
  const cached = [known && repository.pathOf(known, file), loose].find((path) => path && existsSync(path));
  if (cached && (offline || pinned)) return cached;
  if (offline) throw new UserError(`this file is not in the cache, and ${offline}.`, place);

  const advice = 'Try again, or download the file yourself and give its path.';
  const answer = await repository.describe(revision, file, Boolean(cached));
  if ('failure' in answer) {
    const { failure, denied } = answer;
    if (cached) supervision.reporter.warn(`Could not check ${source} for changes (${failure}); using the cached copy.`);
    if (cached) return cached;
    if (denied) throw new UserError(`${failure}. Check the name; a private or gated one needs HF_TOKEN.`, place);
    throw new RunError(`Could not download ${source}: ${failure}. ${advice}`);
  }
  if (answer.lacks) throw new UserError('the hub has no such dataset, revision or file.', place);
  try {
    const { commit, etag = '' } = answer;
    if (commit) {
      const path = await repository.fetch(commit, file, answer);
      if (!pinned) remember(repository.refOf(revision), commit);
      return path;
    }
    if (!etag || etag !== recall(`${loose}.etag`) || !existsSync(loose))
      await repository.download(revision, file, loose, answer.sha256);
    remember(`${loose}.etag`, etag);
    return loose;
  } catch (error) {
    if (!(error instanceof DownloadError)) throw error;
    throw new RunError(`Could not download ${source} from ${endpoint}: ${error.message}. ${advice}`);
  }
}
