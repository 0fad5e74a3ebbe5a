// A model on the hub: one commit of it, whose files are fetched as they are asked for.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DownloadError } from '../util/download.js';
import { RunError, UserError } from '../util/errors.js';
import { COMMIT, recall, remember, Repository } from '../util/hub.js';
import type { Described, Unanswered } from '../util/hub.js';
import type { Supervision } from '../util/reporter.js';
import { ADAPTER_CONFIG } from './peft.js';

export const isHubId = (name: string): boolean => /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(name) && !/\.\.|--/.test(name);

export interface Snapshot {
  commit: string;
  /** Why a file that is not in the cache counts as absent, if the hub cannot be asked. */
  whyOffline: () => string | undefined;
  /** The local path of one of its files, downloaded if need be unless `onlyAsk`; undefined if it has no such file. */
  fetch(name: string, onlyAsk?: boolean): Promise<string | undefined>;
}

export async function openSnapshot(id: string, revision: string, supervision: Supervision): Promise<Snapshot> {
  if (revision.split('/').includes('..')) throw new UserError(`"${revision}" is not a revision.`);
  const repository = new Repository('model', id, supervision);
  const { endpoint, cache, offline } = repository.settings;
  const known = COMMIT.exec(revision)?.[0] ?? COMMIT.exec(recall(repository.refOf(revision)) ?? '')?.[0];
  const isCached = known !== undefined && existsSync(repository.pathOf(known));
  const access = `Ask for access at ${endpoint}/${id}, and set HF_TOKEN to a token of that account`;
  const noSuchModel = (why = ''): UserError =>
    new UserError(
      `the model "${id}" is not a folder, and the hub has no such model at revision "${revision}"${why}. ` +
        'Check its name; for a private or gated model, set HF_TOKEN.',
    );
  let whyOffline = offline;
  let hasAnswered = false;

  const explain = ({ failure, denied }: Unanswered, name: string): Error => {
    if (denied === 'gated') return new UserError(`the model "${id}" is gated. ${access}.`);
    return denied
      ? noSuchModel(` (${failure})`)
      : new RunError(`Could not fetch ${id}/${name}: ${failure}. Try again.`);
  };

  /** Undefined when the cache must speak for the hub. */
  const ask = async (at: string, name: string): Promise<Described | undefined> => {
    if (whyOffline) return undefined;
    const answer = await repository.describe(at, name, isCached && !hasAnswered);
    if (!('failure' in answer)) {
      if (answer.lacks === 'revision') throw noSuchModel();
      hasAnswered = true;
      return answer;
    }
    // A failure halfway could otherwise pass for a model with no chat template.
    if (hasAnswered || (answer.denied && !isCached)) throw explain(answer, name);
    whyOffline = answer.failure;
    if (answer.denied) whyOffline += answer.denied === 'gated' ? ` (it is gated. ${access})` : ' (check HF_TOKEN)';
    if (isCached) supervision.reporter.warn(`Using the cached files of ${id}, since ${whyOffline}.`);
    return undefined;
  };

  const resolveCommit = async (): Promise<string> => {
    let answer = await ask(revision, 'config.json');
    // An adapter may have no config.json, and a mirror may name the commit only for a file that exists.
    if (answer?.lacks && !answer.commit) answer = await ask(revision, ADAPTER_CONFIG);
    if (!answer) {
      if (known) return known;
      throw new UserError(`the model "${id}" is not a folder and not in ${cache}, and ${whyOffline}.`);
    }
    if (!answer.commit) throw noSuchModel(answer.lacks ? '' : ` (${endpoint} names no commit)`);
    remember(repository.refOf(revision), answer.commit);
    return answer.commit;
  };
  const commit = COMMIT.test(revision) ? revision : await resolveCommit();

  const fetchFile = async (name: string, onlyAsk = false): Promise<string | undefined> => {
    const [path, absent] = [repository.pathOf(commit, name), join(repository.home, '.no_exist', commit, name)];
    if (existsSync(path)) return path;
    const answer = existsSync(absent) ? undefined : await ask(commit, name);
    if (answer?.lacks) remember(absent, '');
    if (!answer || answer.lacks) return undefined;
    // What a network's sign-in page sends would stay in the cache for good.
    if (!answer.blob) throw new UserError(`${endpoint} gave no hash for ${id}/${name}, as a hub does.`);
    if (onlyAsk) return path;
    return repository.fetch(commit, name, answer).catch((error: unknown) => {
      if (!(error instanceof DownloadError)) throw error;
      throw new RunError(`Could not download ${id}/${name}: ${error.message}.`);
    });
  };
  return { commit, whyOffline: () => whyOffline, fetch: fetchFile };
}
