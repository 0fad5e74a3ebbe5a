// The commit that a revision of a hub dataset stands for, and its files. The last answer is kept for use offline.
import { isRecord } from '../util/collections.js';
import { Interrupted, RunError, UserError } from '../util/errors.js';
import { proxiedFetch } from '../util/fetch.js';
import { hubSettings } from '../util/hub-settings.js';
import { COMMIT, recall, remember } from '../util/hub.js';
import { cachePath } from '../util/paths.js';
import type { Supervision } from '../util/reporter.js';
import { lost, refused, retrying } from '../util/retry.js';
import type { Setback } from '../util/retry.js';

export interface Listing {
  commit: string;
  files: string[];
}

type Failed = Setback & { status?: number };

/** `next` is the query of the following page. */
async function ask(path: string, retries: number | undefined, { signal, reporter }: Supervision) {
  const { endpoint, headers, answerMs } = hubSettings();
  const attempt = async (): Promise<{ body: unknown; next?: string } | Failed> => {
    try {
      const limit = AbortSignal.any([AbortSignal.timeout(answerMs), ...(signal ? [signal] : [])]);
      const response = await proxiedFetch(`${endpoint}/api/datasets/${path}`, { headers, signal: limit });
      const { status, headers: said } = response;
      const text = await response.text();
      if (!response.ok) return { ...refused(status, said, `${endpoint} answered HTTP ${status}`), status };
      if (!/^\s*[[{]/.test(text)) return { failure: `${endpoint} answered with a web page, or with nothing` };
      return { body: JSON.parse(text), next: /<[^>?]*(\?[^>]*)>;\s*rel="next"/.exec(said.get('link') ?? '')?.[1] };
    } catch (error) {
      const setback = lost(error);
      return { ...setback, failure: `${endpoint} cannot be reached: ${setback.failure}` };
    }
  };
  return retrying(attempt, { retries, signal, reporter }).catch((error: unknown) => {
    throw signal?.aborted ? new Interrupted() : error;
  });
}

const keptAt = (id: string, revision: string): string =>
  cachePath('hub', 'listings', `${encodeURIComponent(`${id}@${revision}`)}.json`);

function kept(id: string, revision: string): Listing | undefined {
  const text = recall(keptAt(id, revision));
  return text ? (JSON.parse(text) as Listing) : undefined;
}

async function askHub(
  id: string,
  revision: string,
  retries: number | undefined,
  supervision: Supervision,
): Promise<Listing | Failed> {
  const info = await ask(`${id}/revision/${encodeURIComponent(revision)}`, retries, supervision);
  if ('failure' in info) return info;
  const commit = isRecord(info.body) ? COMMIT.exec(String(info.body.sha))?.[0] : undefined;
  if (!commit) return { failure: `${hubSettings().endpoint} named no commit` };
  const known = kept(id, commit);
  if (known) return known;
  const files: string[] = [];
  for (let query: string | undefined = '?recursive=true'; query;) {
    const page = await ask(`${id}/tree/${commit}${query}`, retries, supervision);
    if ('failure' in page) return page;
    for (const { type, path } of [page.body].flat().filter(isRecord)) if (type === 'file') files.push(String(path));
    query = page.next;
  }
  return { commit, files };
}

/** A branch is checked for news on each use. */
export async function listDataset(id: string, revision: string, supervision: Supervision): Promise<Listing> {
  const [cached, { offline }] = [kept(id, revision), hubSettings()];
  if (cached && (offline || COMMIT.test(revision))) return cached;
  if (offline) throw new UserError(`rlr has not downloaded this dataset yet, and ${offline}.`);
  const answer = await askHub(id, revision, cached ? 1 : undefined, supervision);
  if (!('failure' in answer)) {
    for (const name of [revision, answer.commit]) remember(keptAt(id, name), JSON.stringify(answer));
    return answer;
  }
  const { failure, status = 0 } = answer;
  if (cached) supervision.reporter.warn(`Could not check ${id} for changes (${failure}); using the cached copy.`);
  if (cached) return cached;
  if (![401, 403, 404].includes(status)) throw new RunError(`Could not list the files of ${id}: ${failure}.`);
  throw new UserError(`${failure}. Check the name and the revision; a private or gated dataset needs HF_TOKEN.`);
}
