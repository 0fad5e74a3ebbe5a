// Puts a folder on the Hugging Face hub as one commit. Large files go by Git LFS, whole or in parts.
import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isHubId } from '../checkpoint/hub.js';
import { isRecord } from '../util/collections.js';
import { Interrupted, RunError, UserError } from '../util/errors.js';
import { proxiedFetch } from '../util/fetch.js';
import { hashFile } from '../util/hash.js';
import { hubSettings } from '../util/hub-settings.js';
import { jsonIn } from '../util/json.js';
import { sum } from '../util/numbers.js';
import type { Supervision } from '../util/reporter.js';
import { lost, refused, retrying } from '../util/retry.js';
import type { Setback } from '../util/retry.js';
import { excerpt } from '../util/text.js';

const SAMPLE_BYTES = 512;
const MOST_REDIRECTS = 5;
const LFS_HEADERS = { accept: 'application/vnd.git-lfs+json', 'content-type': 'application/vnd.git-lfs+json' };
/** Left over from another export, these would be loaded in place of the new model, or beside it. */
const MODEL_FILE =
  /^(base\/)?(config\.json|adapter_config\.json|adapter_model\.safetensors|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?|chat_template\.jinja)$/;

export interface Pushed {
  repository: string;
  url: string;
  commit: string | null;
  /** Null where the repository was there already, and the hub did not say. */
  private: boolean | null;
}

interface Request {
  method?: string;
  headers?: Record<string, string>;
  json?: unknown;
  /** Made anew for each try. */
  body?: () => string | AsyncIterable<Uint8Array>;
  /** Statuses that are answers too. */
  tolerated?: readonly number[];
}

interface Answer<Body> {
  status: number;
  headers: Headers;
  body: Partial<Body>;
}

interface LocalFile {
  path: string;
  file: string;
  size: number;
  /** Its sha256, if it goes by LFS. */
  oid?: string;
}

type Action = { href: string; header?: Record<string, string> };
type LfsObject = { oid: string; actions?: { upload?: Action; verify?: Action }; error?: { message: string } };

export class HubRepository {
  private readonly settings = hubSettings();
  private isPrivate: boolean | null = null;
  private present: string[] = [];

  /** Asks nothing of the hub yet. */
  constructor(
    readonly id: string,
    private readonly isPublic: boolean,
    private readonly supervision: Supervision,
  ) {
    const { offline, headers } = this.settings;
    if (!id.includes('/') || !isHubId(id)) throw new UserError(`--push takes owner/name, and "${id}" is not that.`);
    if (offline) throw new UserError(`cannot push, as ${offline}.`);
    if (!headers.authorization)
      throw new UserError('pushing needs a token that may write. Set HF_TOKEN, or run: hf auth login');
  }

  /** Only the hub's own host gets the token, also after a redirect. */
  private async send(address: string, { method = 'POST', headers, json, body }: Request): Promise<Response> {
    const { endpoint, headers: token } = this.settings;
    let url = new URL(address, `${endpoint}/`);
    for (let hops = 0; ; hops++) {
      const isHome = url.origin === new URL(endpoint).origin && method !== 'PUT';
      const response = await proxiedFetch(url.href, {
        method,
        headers: {
          ...(json !== undefined && { 'content-type': 'application/json' }),
          ...(isHome && token),
          ...headers,
        },
        body: json === undefined ? body?.() : JSON.stringify(json),
        duplex: 'half',
        redirect: 'manual',
        signal: this.supervision.signal,
      });
      const location = [301, 302, 307, 308].includes(response.status) && response.headers.get('location');
      if (!location || hops === MOST_REDIRECTS) return response;
      await response.body?.cancel();
      url = new URL(location, url);
    }
  }

  /** `what` ends the sentence "could not ...". An address may be signed, so no message has one. */
  private async ask<Body>(what: string, address: string, request: Request): Promise<Answer<Body>> {
    const attempt = async (): Promise<Answer<Body> | (Setback & { status?: number })> => {
      try {
        const response = await this.send(address, request);
        const { status, headers, ok } = response;
        const parsed = jsonIn(await response.text());
        const body = isRecord(parsed) ? parsed : {};
        if (ok || request.tolerated?.includes(status)) return { status, headers, body: body as Partial<Body> };
        const said = body.error ?? body.message ?? headers.get('x-error-message');
        return {
          ...refused(status, headers, `HTTP ${status}${typeof said === 'string' ? `, ${excerpt(said, 300)}` : ''}`),
          status,
        };
      } catch (error) {
        return lost(error);
      }
    };
    const { signal } = this.supervision;
    const result = await retrying(attempt, this.supervision).catch((error: unknown) => {
      throw signal?.aborted ? new Interrupted() : error;
    });
    if (signal?.aborted) throw new Interrupted();
    if (!('failure' in result)) return result;
    const problem = `could not ${what} on ${this.settings.endpoint}: ${result.failure.replace(/\.$/, '')}.`;
    const isDenied = request.method !== 'PUT' && (result.status === 401 || result.status === 403);
    throw isDenied
      ? new UserError(`${problem} The token must be one that may write to ${this.id}.`)
      : new RunError(problem);
  }

  /** Creates it if it is new. One that everybody can read is refused, unless that was asked for. */
  async open(): Promise<void> {
    const [organization, name] = this.id.split('/');
    // The hub's clients have named this setting in both ways.
    const json = {
      name,
      organization,
      type: 'model',
      private: !this.isPublic,
      visibility: this.isPublic ? 'public' : 'private',
    };
    // A token may be allowed to write to a repository, and not to create one.
    const { status } = await this.ask(`create ${this.id}`, 'api/repos/create', { json, tolerated: [403, 409] });
    if (status < 300) return void (this.isPrivate = !this.isPublic);
    const { body, status: found } = await this.ask<{ private: boolean; siblings: { rfilename: string }[] }>(
      `read ${this.id}`,
      `api/models/${this.id}`,
      { method: 'GET', tolerated: [404] },
    );
    if (status === 403 && found === 404)
      throw new UserError(`this token may not create ${this.id}. It must be one that may write to "${organization}".`);
    if (body.private === false && !this.isPublic)
      throw new UserError(`${this.id} exists, and is public. To publish the model there, add --public.`);
    if (body.private && this.isPublic) this.supervision.reporter.warn(`${this.id} is private, and stays so.`);
    this.isPrivate = body.private ?? null;
    this.present = (body.siblings ?? []).map(({ rfilename }) => rfilename);
  }

  /** Those that the repository takes, with a hash for each that is to go by LFS. */
  private async sort(files: readonly LocalFile[]): Promise<LocalFile[]> {
    const asked = files.map(async ({ path, file, size }) => {
      const sample = await buffer(createReadStream(file, { end: SAMPLE_BYTES - 1 }));
      return { path, size, sample: sample.toString('base64') };
    });
    const { body } = await this.ask<{ files: { path: string; uploadMode: string; shouldIgnore?: boolean }[] }>(
      `prepare the upload to ${this.id}`,
      `api/models/${this.id}/preupload/main`,
      { json: { files: await Promise.all(asked) } },
    );
    const sorted: LocalFile[] = [];
    for (const file of files) {
      const { uploadMode, shouldIgnore } = body.files?.find(({ path }) => path === file.path) ?? {};
      if (shouldIgnore)
        throw new UserError(`the .gitignore of ${this.id} leaves out ${file.path}, which the model needs.`);
      if (uploadMode !== 'lfs' && uploadMode !== 'regular')
        throw new RunError(
          `the hub takes ${file.path} neither by Git nor by LFS. Export with --out, and use: hf upload`,
        );
      sorted.push(uploadMode === 'lfs' ? { ...file, oid: await hashFile(file.file) } : file);
    }
    return sorted;
  }

  private async upload(
    { path, file, size, oid }: LocalFile,
    { href, header = {} }: Action,
    onSent: (bytes: number) => void,
  ) {
    const put = (address: string, start: number, length: number, headers?: Action['header']) =>
      this.ask(`upload ${path}`, address, {
        method: 'PUT',
        headers: { ...headers, 'content-length': String(length) },
        body: () => createReadStream(file, { start, end: start + length - 1 }),
      }).finally(() => onSent(length));
    if (header.chunk_size === undefined) return void (await put(href, 0, size, header));
    // The header then has an address for each part, under its number.
    const partBytes = Number(header.chunk_size);
    const numbers = Object.keys(header).filter((key) => /^\d+$/.test(key));
    if (numbers.length !== Math.ceil(size / partBytes))
      throw new RunError(`the hub named the wrong number of parts for ${path}.`);
    const parts: { partNumber: number; etag: string | null }[] = [];
    for (const [at, key] of numbers.sort((a, b) => Number(a) - Number(b)).entries()) {
      const { headers } = await put(header[key]!, at * partBytes, Math.min(partBytes, size - at * partBytes));
      parts.push({ partNumber: at + 1, etag: headers.get('etag') });
    }
    await this.ask(`finish the upload of ${path}`, href, { headers: LFS_HEADERS, json: { oid, parts } });
  }

  /** The hub asks only for those that it lacks, so a push that failed goes on with the files that are left. */
  private async uploadLarge(files: readonly LocalFile[]): Promise<void> {
    const objects = files.map(({ oid, size }) => ({ oid, size }));
    const json = {
      operation: 'upload',
      transfers: ['basic', 'multipart'],
      hash_algo: 'sha256',
      ref: { name: 'main' },
      objects,
    };
    const { body } = await this.ask<{ objects: LfsObject[] }>(
      `begin the upload to ${this.id}`,
      `${this.id}.git/info/lfs/objects/batch`,
      {
        headers: LFS_HEADERS,
        json,
      },
    );
    const activity = this.supervision.reporter.start(
      `Uploading to ${this.id}`,
      sum(files.map(({ size }) => size)),
      'bytes',
    );
    let sent = 0;
    const onSent = (bytes: number): void => activity.update((sent += bytes));
    try {
      for (const file of files) {
        const { path, oid, size } = file;
        const object = body.objects?.find((one) => one.oid === oid);
        if (!object || object.error)
          throw new RunError(`the hub refuses ${path}: ${object?.error?.message ?? 'it gave no reason'}`);
        const { upload, verify } = object.actions ?? {};
        if (upload) await this.upload(file, upload, onSent);
        else onSent(size);
        if (verify) await this.ask(`verify ${path}`, verify.href, { headers: verify.header, json: { oid, size } });
      }
    } finally {
      activity.finish();
    }
  }

  /** After `open`. Nothing shows in the repository until all of it does. */
  async commit(folder: string, summary: string): Promise<Pushed> {
    const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) =>
      statSync(join(folder, path)).isFile(),
    );
    const files = await this.sort(
      entries.sort().map((path) => ({ path, file: join(folder, path), size: statSync(join(folder, path)).size })),
    );
    const large = files.filter(({ oid }) => oid);
    if (large.length > 0) await this.uploadLarge(large);
    const replacesModel = entries.some((path) => MODEL_FILE.test(path));
    const stale = this.present.filter((path) => replacesModel && MODEL_FILE.test(path) && !entries.includes(path));
    const lines = [
      { key: 'header', value: { summary, description: '' } },
      ...files.map(({ path, file, size, oid }) =>
        oid
          ? { key: 'lfsFile', value: { path, algo: 'sha256', oid, size } }
          : { key: 'file', value: { path, encoding: 'base64', content: readFileSync(file, 'base64') } },
      ),
      ...stale.map((path) => ({ key: 'deletedFile', value: { path } })),
    ];
    const { body } = await this.ask<{ commitOid: string }>(
      `commit to ${this.id}`,
      `api/models/${this.id}/commit/main`,
      {
        headers: { 'content-type': 'application/x-ndjson' },
        body: () => lines.map((line) => `${JSON.stringify(line)}\n`).join(''),
      },
    );
    if (stale.length > 0) this.supervision.reporter.info(`The commit removes the earlier model's ${stale.join(', ')}.`);
    const url = `${this.settings.endpoint}/${this.id}`;
    return { repository: this.id, url, commit: body.commitOid ?? null, private: this.isPrivate };
  }
}
