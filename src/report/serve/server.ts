// `rlr report --serve`: the report as a live page, for this machine alone.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage, OutgoingHttpHeaders, Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { StoreOptions } from '../../store/store.js';
import { codeOf, messageOf, UserError } from '../../util/errors.js';
import { secretMask } from '../../util/secrets.js';
import { figureOf } from '../figures.js';
import { LiveReport } from './live.js';
import type { SearchRequest } from './live.js';

export interface ServeOptions extends StoreOptions {
  /** Runs or groups. By default all, and those that are yet to start. */
  subjects?: readonly string[];
  /** 0 takes any free one. By default 7575, or any if that is taken. */
  port?: number;
}

export interface ServedReport {
  url: string;
  close(): Promise<void>;
}

const ADDRESS = '127.0.0.1';
const USUAL_PORT = 7575;
const MOST_CARDS = 100;
/** Any other name is a web site's that has been pointed here. The port is free, as a tunnel may change it. */
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const HEADERS = {
  'Content-Type': 'text/plain; charset=utf-8',
  'Cache-Control': 'no-store',
  'Content-Security-Policy': "frame-ancestors 'none'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'X-Content-Type-Options': 'nosniff',
};

type Reply = [status: number, body: string, headers?: OutgoingHttpHeaders];
const json = (value: unknown): Reply => [200, JSON.stringify(value), { 'Content-Type': 'application/json' }];

function numberIn(query: URLSearchParams, name: string, form = /^\d{1,9}$/): number | undefined {
  const text = query.get(name);
  if (text && !form.test(text)) throw new UserError(`"${text}" is not a valid ${name}.`);
  return text ? Number(text) : undefined;
}

function searchIn(query: URLSearchParams): SearchRequest {
  const given = (name: string): string | undefined => query.get(name)?.trim() || undefined;
  const from = numberIn(query, 'from');
  return {
    kind: given('kind') === 'failures' ? 'failures' : 'rollouts',
    run: given('run') ?? '',
    source: given('source') ?? '',
    step: numberIn(query, 'step'),
    where: given('where'),
    only: given('only'),
    text: given('text'),
    cursor: from === undefined ? undefined : { step: from, skip: numberIn(query, 'skip') ?? 0 },
    limit: Math.min(MOST_CARDS, numberIn(query, 'limit') || MOST_CARDS),
  };
}

async function answer(report: LiveReport, { method, headers, url = '/' }: IncomingMessage): Promise<Reply> {
  if (!LOCAL_HOST.test(headers.host ?? '')) return [403, 'Open this report as localhost or 127.0.0.1.'];
  if (method !== 'GET' && method !== 'HEAD') return [405, 'This report can only be read.', { Allow: 'GET, HEAD' }];
  const { pathname, searchParams: query } = new URL(`http://${ADDRESS}${url}`);
  if (pathname === '/samples') return json(await report.search(searchIn(query)));
  if (pathname !== '/' && pathname !== '/figure') return [404, 'There is no such page.'];
  const { version, page, plots } = await report.snapshot();
  if (pathname === '/figure') {
    const plot = plots.find(({ id }) => id === query.get('id'));
    const [from = -Infinity, to = Infinity] = ['from', 'to'].map((name) =>
      numberIn(query, name, /^-?\d+(\.\d+)?(e[-+]\d+)?$/),
    );
    return plot ? json(figureOf(plot, [from, to])) : [404, 'There is no such figure.'];
  }
  const tag = `"${version}"`;
  if (headers['if-none-match'] === tag) return [304, '', { ETag: tag }];
  return [200, page, { ETag: tag, 'Content-Type': 'text/html; charset=utf-8' }];
}

async function listen(server: Server, port?: number): Promise<unknown> {
  return once(server.listen(port ?? USUAL_PORT, ADDRESS), 'listening').catch((error: unknown) => {
    const cause = { EADDRINUSE: 'is in use', EACCES: 'needs privileges' }[codeOf(error) ?? ''];
    if (!cause) throw error;
    if (port === undefined) return listen(server, 0);
    throw new UserError(`the port ${port} ${cause}. Choose another, or --port 0 for any that is free.`);
  });
}

export async function serveReport(options: ServeOptions = {}): Promise<ServedReport> {
  const report = new LiveReport(options);
  await report.snapshot();
  const server = createServer((request, response) => {
    void answer(report, request)
      .catch((error: unknown): Reply => [error instanceof UserError ? 400 : 500, messageOf(error)])
      .then(([status, body, headers]) =>
        response.writeHead(status, { ...HEADERS, ...headers }).end(secretMask()(body)),
      );
  });
  await listen(server, options.port);
  return {
    url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}/`,
    close: async () => {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
