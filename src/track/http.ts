import { UserError } from '../util/errors.js';
import { proxiedFetch } from '../util/fetch.js';
import { jsonIn } from '../util/json.js';
import { lost, networkCause, refused } from '../util/retry.js';
import { noteIfSecret } from '../util/secrets.js';
import { excerpt } from '../util/text.js';
import { VERSION } from '../util/version.js';
import { TrackerError } from './tracker.js';

const TIMEOUT_SECONDS = 30;

/** MLflow's, and then W&B's. */
interface Complaint {
  error_code?: string;
  message?: string;
  errors?: { message: string }[];
}

/** The error does not repeat the address, which may hold a password. */
export function serverAt(address: string, setting: string, example: string): URL {
  if (/^https?:\/\//.test(address) && URL.canParse(address)) return new URL(address);
  throw new UserError(`${setting} must be the address of a server, such as ${example}`);
}

/** Without credentials, a query or a last slash. */
export const baseOf = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/+$/, '');

export function basic(user: string, password: string): string {
  noteIfSecret('password', password);
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Posts JSON to a path of `server`, or gets it where there is no body. `onDenial` is advice for HTTP 401 and 403. */
export function jsonClient(server: URL, given: Record<string, string>, onDenial: string) {
  noteIfSecret('authorization', given.authorization ?? '');
  const headers = { ...given, 'content-type': 'application/json', 'user-agent': `rlr/${VERSION}` };
  return async <Answer>(path: string, body?: object): Promise<Answer> => {
    const signal = AbortSignal.timeout(1000 * TIMEOUT_SECONDS);
    let response: Response, text: string;
    try {
      // A redirect is not followed, since it could take the run to another host.
      const init = { method: body ? 'POST' : 'GET', body: JSON.stringify(body), redirect: 'manual' as const };
      response = await proxiedFetch(baseOf(server) + path, { ...init, headers, signal });
      text = await response.text();
    } catch (error) {
      const cause = signal.aborted ? ` within ${TIMEOUT_SECONDS} s` : ` (${networkCause(error)})`;
      throw new TrackerError(lost(error, `no answer from ${server.host}${cause}`));
    }
    const { ok, status } = response;
    const answer = jsonIn(text) as (Answer & Complaint) | null | undefined;
    if (ok && answer && !answer.errors?.length) return answer;
    const said = answer?.errors?.[0]?.message ?? answer?.message ?? (ok ? "not this tracker's JSON" : text);
    const detail = excerpt(status >= 300 && status < 400 ? 'a redirect, which is not followed' : String(said), 300);
    const failure = `HTTP ${status} from ${server.host}${detail && ` (${detail.replace(/\s+/g, ' ').trim()})`}`;
    const advice = status === 401 || status === 403 ? `. ${onDenial}` : '';
    throw new TrackerError(refused(status, response.headers, failure + advice), answer?.error_code);
  };
}
