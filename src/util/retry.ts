// The one policy for all HTTP: which failures may pass, and how long to wait before the next try.
import { setTimeout as sleep } from 'node:timers/promises';
import { isRecord } from './collections.js';
import { codeOf, messageOf } from './errors.js';
import type { Reporter } from './reporter.js';

const FIRST_PAUSE_MS = 250;
export const LONGEST_PAUSE_MS = 300_000;
const NOTICEABLE_MS = 5000;
/** A bad address, a certificate, a proxy's refusal or the disk. */
const LASTING = /^ERR_INVALID|CERT|UNABLE_TO_VERIFY|^UND_ERR_ABORTED|^E(NOSPC|DQUOT|FBIG|ACCES|ROFS)$/;

export interface Setback {
  failure: string;
  /** Marks a failure that may pass, and is how long the server asked to be left alone. */
  waitMs?: number;
  /** The try did part of the work, so it is not counted. */
  advanced?: boolean;
}

export const mayPass = (result: object): result is Setback & { waitMs: number } => 'waitMs' in result;

function waitOf(status: number, headers: Headers): number {
  const after = headers.get('retry-after') ?? '';
  const waits = [
    parseFloat(headers.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    // The hub says only when its limit is reset.
    status === 429 ? Number(/\bt=(\d+)/.exec(headers.get('ratelimit') ?? '')?.[1]) * 1000 : NaN,
  ];
  return waits.find((wait) => wait > 0) ?? 0;
}

/** A response that is no success. */
export function refused(status: number, headers: Headers, failure = `HTTP ${status}`): Setback {
  if (status !== 408 && status !== 429 && (status < 500 || status === 501)) return { failure };
  const waitMs = waitOf(status, headers);
  const remark = waitMs > LONGEST_PAUSE_MS ? ` (it asks for a wait of ${Math.round(waitMs / 1000)} s)` : '';
  return { failure: failure + remark, waitMs };
}

/** Node reports every network failure as "fetch failed", with the reason further down. */
const rootOf = (error: unknown): unknown =>
  error instanceof Error && error.cause instanceof Error ? rootOf(error.cause) : error;

export const networkCause = (error: unknown): string => messageOf(rootOf(error)) || String(codeOf(rootOf(error)));

/** A request that got no whole response. */
export const lost = (error: unknown, failure = networkCause(error)): Setback =>
  LASTING.test(codeOf(rootOf(error)) ?? '') ? { failure } : { failure, waitMs: 0 };

/** A gateway that has already sent HTTP 200 reports a failure in the body. This is the status that it stands for. */
export function statusWithin(body: unknown): number | undefined {
  if (!isRecord(body)) return undefined;
  const error = body.object === 'error' ? body : body.error;
  if (!error || (typeof error === 'object' && Object.keys(error).length === 0)) return undefined;
  if (!isRecord(error)) return 500;
  const code = Number(error.code);
  return code >= 400 && code < 600 ? code : error.type === 'invalid_request_error' ? 400 : 500;
}

export interface Patience {
  retries?: number;
  /** No try starts later than this after the first. */
  withinMs?: number;
  signal?: AbortSignal;
  /** Is told of long waits. */
  reporter?: Reporter;
}

/** The first result that is no passing failure, or else the last. What `attempt` throws is not tried again. */
export async function retrying<T extends object>(
  attempt: () => Promise<T>,
  { retries = 4, withinMs = Infinity, signal, reporter }: Patience,
): Promise<T> {
  const { default: pRetry } = await import('p-retry');
  const deadline = performance.now() + withinMs;
  const again = new Error('the failure may pass');
  let last!: T & Setback;
  const once = async (): Promise<void> => {
    last = (await attempt()) as T & Setback;
    if (mayPass(last)) throw again;
  };
  await pRetry(once, {
    retries,
    signal,
    minTimeout: FIRST_PAUSE_MS,
    maxTimeout: LONGEST_PAUSE_MS,
    shouldConsumeRetry: ({ error }) => error !== again || !last.advanced,
    async shouldRetry({ error, retriesConsumed }) {
      if (error !== again) return false;
      // The library's own doubling pause follows, so only what the server wants beyond it is waited here.
      const doubling = Math.min(FIRST_PAUSE_MS * 2 ** retriesConsumed, LONGEST_PAUSE_MS);
      const pause = Math.max(last.waitMs!, doubling);
      if (pause > LONGEST_PAUSE_MS || performance.now() + pause >= deadline) return false;
      if (pause >= NOTICEABLE_MS) reporter?.info(`${last.failure}. Trying again in ${Math.round(pause / 1000)} s.`);
      await sleep(pause - doubling, undefined, { signal });
      return true;
    },
  }).catch((error: unknown) => {
    if (error !== again) throw error;
  });
  return last;
}
