// Chat completions from an OpenAI-compatible server: many at once, and patiently.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { range } from '../../../util/collections.js';
import { Interrupted, UserError } from '../../../util/errors.js';
import { proxiedFetch } from '../../../util/fetch.js';
import { LONGEST_PAUSE_MS, lost, mayPass, networkCause, refused, retrying } from '../../../util/retry.js';
import type { Setback } from '../../../util/retry.js';
import { excerpt } from '../../../util/text.js';
import { resolveAddress, shownAddress } from '../external/endpoint.js';
import { timedOut } from '../../../util/waiting.js';
import { bodyOf, limitFieldOf, readCompletion } from './chat-protocol.js';
import type { ServerSettings } from './options.js';
import { isCrowded, readOverrun } from './overrun.js';
import type { Overrun } from './overrun.js';
import type { Reply, Request, Usage } from './question.js';

/** After this many requests have used up their tries, with no response to any other meanwhile, the rest are not sent. */
const FAILURES_IN_A_ROW = 3;
/** The request itself is at fault, as when it is too long. Any other refusal would meet every request. */
const REQUEST_STATUSES = [400, 413, 422];
/** How often a request is sent again with a lower limit: to measure the prompt, to fill the room, and with one less. */
const MOST_FITTINGS = 3;

/** `tooLong` says that the prompt alone fills the server's context. `limit` replaced a `max_tokens` that did not fit. */
export type Served = (Reply & Usage & { limit?: number }) | { failure: string; tooLong?: boolean };
type Attempt = Served | (Setback & { overrun?: Overrun; crowded?: boolean });

export class ChatServer {
  /** Without the query, which may hold a key. */
  readonly address: string;
  /** For requests and hashes, and never to be shown. */
  readonly url: URL;
  private readonly headers: Headers;
  private readonly hideSent: (text: string) => string;
  /** A Retry-After holds back every worker. */
  private quietUntil = 0;
  /** The most requests under way, which falls when they fill the server's cache. */
  private atOnce: number;
  private readonly underWay = new Set<Promise<Attempt>>();

  /** `label` names it in errors, as in `the server of the reward "quality"`. */
  constructor(
    private readonly settings: ServerSettings,
    private readonly label: string,
  ) {
    const { url, key_env: variable, headers } = settings;
    // What was given may be the key itself, so it is not repeated.
    if (variable !== undefined && !/^[A-Z_][A-Z\d_]*$/.test(variable))
      throw new UserError(`for ${label}, give the name of the variable that holds the key, such as OPENAI_API_KEY.`);
    const templates = { ...(variable && { authorization: `Bearer \${${variable}}` }), ...headers };
    ({ url: this.url, headers: this.headers, hideSent: this.hideSent } = resolveAddress(url, templates, label));
    this.url.pathname = `${this.url.pathname.replace(/(\/chat\/completions)?\/*$/, '') || '/v1'}/chat/completions`;
    this.address = shownAddress(this.url);
    this.atOnce = settings.workers;
  }

  /** All that decides a request's answer, as far as can be known from here. */
  identify(request: Request): unknown {
    // A header may choose the model. The seed tells samples apart even where `body` keeps it from the server.
    const { revision, headers } = this.settings;
    return [this.url.href, revision, headers, bodyOf(request, this.settings), request.labels, request.seed];
  }

  /** Calls `onServed` once for each request, in no fixed order. */
  async complete(
    requests: readonly Request[],
    onServed: (served: Served, index: number) => void,
    signal?: AbortSignal,
  ): Promise<void> {
    const stop = new AbortController();
    const stopped = signal ? AbortSignal.any([signal, stop.signal]) : stop.signal;
    setMaxListeners(0, stopped);
    let [next, responses, failuresInARow, lastFailure] = [0, 0, 0, ''];
    const work = async (): Promise<void> => {
      while (next < requests.length) {
        const index = next++;
        if (failuresInARow >= FAILURES_IN_A_ROW) {
          onServed({ failure: lastFailure }, index);
          continue;
        }
        const before = responses;
        const attempt = await this.fit(requests[index]!, stopped);
        if (!mayPass(attempt)) [responses, failuresInARow] = [responses + 1, 0];
        else if (responses === before) [failuresInARow, lastFailure] = [failuresInARow + 1, attempt.failure];
        onServed(mayPass(attempt) ? { failure: attempt.failure } : attempt, index);
      }
    };
    await Promise.all(range(this.settings.workers).map(() => work().catch((error: unknown) => stop.abort(error))));
    if (signal?.aborted) throw new Interrupted();
    stop.signal.throwIfAborted();
  }

  /** As with a model in this process, a reply gets the room that its prompt leaves, if that is less than it may use. */
  private async fit(request: Request, signal: AbortSignal): Promise<Attempt> {
    const body = bodyOf(request, this.settings);
    const field = limitFieldOf(body);
    let limit = field === undefined ? 1 : (body[field] as number);
    let attempt = await this.persist(body, request, signal);
    for (let fittings = 0; 'overrun' in attempt && attempt.overrun; fittings++) {
      const { failure, overrun } = attempt;
      const unfit = { failure: `the server refuses a limit of ${limit} tokens, so lower max_tokens. ${failure}` };
      const within = (tokens: number): Promise<Attempt> => this.persist({ ...body, [field!]: tokens }, request, signal);
      let room = overrun.longestCompletion ?? overrun.context! - overrun.prompt!;
      if (limit <= 1 || room <= 0) return { failure, tooLong: true };
      if (fittings === MOST_FITTINGS) return unfit;
      if (Number.isNaN(room)) {
        // The refusal does not say how long the prompt is. A reply of one token shows whether it fits, and its length.
        const trial = await within(1);
        if ('failure' in trial) return 'overrun' in trial ? { failure: trial.failure, tooLong: true } : trial;
        room = overrun.context! - trial.promptTokens;
        if (!(room > 0 && trial.promptTokens > 0)) return unfit;
      }
      limit = Math.min(room, limit - 1);
      attempt = await within(limit);
      if (!('failure' in attempt)) return { ...attempt, limit };
    }
    return attempt;
  }

  private persist(body: object, request: Request, signal: AbortSignal): Promise<Attempt> {
    const attempt = async (): Promise<Attempt> => {
      while (performance.now() < this.quietUntil) await sleep(this.quietUntil - performance.now(), 0, { signal });
      while (this.underWay.size >= this.atOnce) await Promise.race(this.underWay);
      const [posted, { atOnce }] = [this.post(body, request, signal), this];
      this.underWay.add(posted);
      const result = await posted.finally(() => this.underWay.delete(posted));
      if ('crowded' in result && atOnce > 1) {
        this.atOnce = Math.min(this.atOnce, Math.floor(atOnce / 2));
        return { ...result, advanced: true };
      }
      if (mayPass(result) && result.waitMs <= LONGEST_PAUSE_MS)
        this.quietUntil = Math.max(this.quietUntil, performance.now() + result.waitMs);
      return result;
    };
    return retrying(attempt, { retries: this.settings.retries, signal });
  }

  private async post(body: object, request: Request, signal: AbortSignal): Promise<Attempt> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), this.settings.timeout * 1000);
    let response: Response, text: string;
    try {
      response = await proxiedFetch(this.url.href, {
        method: 'POST',
        headers: Object.fromEntries(this.headers),
        body: JSON.stringify(body),
        signal: AbortSignal.any([signal, late.signal]),
        // A redirect would carry the key to an address that the user did not name.
        redirect: 'manual',
      });
      text = await response.text();
    } catch (error) {
      signal.throwIfAborted();
      const cause = late.signal.aborted ? timedOut(this.settings.timeout) : networkCause(error);
      return lost(error, `no response from ${this.url.host}: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
    const read = response.ok ? readCompletion(text, request) : { status: response.status };
    if (!('status' in read)) return read;
    const { status } = read;
    const what = response.ok ? 'an error inside HTTP 200' : `HTTP ${status}`;
    const failure = [what, excerpt(this.hideSent(text).trim(), 300)].filter(Boolean).join(': ');
    const overrun = readOverrun(status, text);
    if (overrun) return { failure, overrun };
    const setback = refused(status, response.headers, failure);
    if (mayPass(setback) && isCrowded(status, text)) return { ...setback, crowded: true };
    const isUnsupported = /"unsupported_(parameter|value)"/.test(text);
    if (mayPass(setback) || (REQUEST_STATUSES.includes(status) && !isUnsupported)) return setback;
    const advice = isUnsupported
      ? 'Set the fields of the request with `body`, as in {"max_completion_tokens": 4096, "temperature": null}.'
      : status === 401 || status === 403
        ? 'Check the key.'
        : "Check the address and the model's name.";
    throw new UserError(`${this.label} (${this.address}) answered ${failure}\n${advice}`);
  }
}
