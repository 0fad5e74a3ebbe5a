// One call to a user's HTTP reward or retriever.
import { UserError } from '../../../util/errors.js';
import { lost, networkCause, refused, retrying, statusWithin } from '../../../util/retry.js';
import { secretMask } from '../../../util/secrets.js';
import { excerpt } from '../../../util/text.js';
import { timedOut } from '../../../util/waiting.js';
import type { Failure } from '../../../worker/pool.js';
import { resolveHeaders } from './headers.js';
import type { Access } from './headers.js';

/** Something in the batch may be at fault. */
const ROW_STATUSES = [400, 413, 422, 500];

export interface Endpoint extends Access {
  url: URL;
  timeout: number;
  retries: number;
}

/** What a response should hold. `read` gives undefined where it does not. */
export interface Expected<T> {
  what: string;
  read(body: unknown): T | undefined;
}

/** `misshapen` marks a response that came, but in another form. */
type Result<T> = T | (Failure & { misshapen?: boolean });

/** `owner` names it in errors, as in `the reward "quality"`. */
export function resolveAddress(
  written: string,
  templates: Record<string, string>,
  owner: string,
): Access & { url: URL } {
  const { address, ...resolved } = resolveHeaders(templates, written);
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    throw new UserError(`${owner} needs a whole address that starts with http:// or https://.`);
  if (url.username || url.password)
    throw new UserError(`the address of ${owner} holds credentials. Send them in "headers".`);
  return { url, ...resolved };
}

/** Without the query, which may hold a key. */
export const shownAddress = (url: URL): string => secretMask()(url.origin + url.pathname);

function parse(text: string, hideSent: Endpoint['hideSent']): unknown {
  try {
    return JSON.parse(text, (key, value: unknown) =>
      key === 'reason' && typeof value === 'string' ? hideSent(value) : value,
    );
  } catch {
    return undefined;
  }
}

function readResponse<T>(
  response: Response,
  text: string,
  hideSent: Endpoint['hideSent'],
  expected: Expected<T>,
): Result<T> {
  const quoted = (): string => excerpt(hideSent(text).trim(), 200);
  const failed = (status: number, what: string): Failure => {
    const failure = [what, quoted()].filter(Boolean).join(': ');
    if (ROW_STATUSES.includes(status)) return { failure, retry: 'cheap' };
    return { ...refused(status, response.headers, failure), retry: 'futile' };
  };
  if (!response.ok) return failed(response.status, `HTTP ${response.status}`);
  const body = parse(text, hideSent);
  const [value, status] = [expected.read(body), statusWithin(body)];
  // Scores or hits beside an error are placeholders.
  if (status !== undefined && (value !== undefined || status !== 500))
    return failed(status, 'the response holds an error');
  const fault = body === undefined ? 'is not JSON' : `has no ${expected.what}`;
  return value ?? { failure: `the response ${fault}: ${quoted()}`, retry: 'cheap', misshapen: true };
}

/** The time-out covers the call's retries too. */
export async function post<T extends object>(
  { url, headers, hideSent, timeout, retries }: Endpoint,
  request: unknown,
  signal: AbortSignal,
  expected: Expected<T>,
): Promise<Result<T>> {
  const body = JSON.stringify(request);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const attempt = async (): Promise<Result<T>> => {
    let response: Response, text: string;
    try {
      // A redirect would carry the headers to an address that the recipe does not name.
      response = await fetch(url, { method: 'POST', headers, body, signal: stop.signal, redirect: 'manual' });
      text = await response.text();
    } catch (error) {
      stop.signal.throwIfAborted();
      return { ...lost(error, `no response from ${url.host}: ${networkCause(error)}`), retry: 'futile' };
    }
    return readResponse(response, text, hideSent, expected);
  };
  signal.throwIfAborted();
  const timer = setTimeout(abort, timeout * 1000);
  signal.addEventListener('abort', abort);
  try {
    return await retrying(attempt, { retries, withinMs: timeout * 1000, signal: stop.signal });
  } catch (error) {
    if (signal.aborted || !stop.signal.aborted) throw error;
    return { failure: timedOut(timeout), retry: 'costly' };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
