import { once } from 'node:events';
import { createServer } from 'node:http';

/** Until the test ends, the doubling pauses between tries take no time. What a server asks for is still waited. */
export function skipPauses(t) {
  const later = setTimeout;
  t.mock.method(globalThis, 'setTimeout', (work, ms, ...rest) =>
    later(work, [250, 500, 1000, 2000].includes(ms) ? 0 : ms, ...rest),
  );
}

/** Serves `handler` on loopback until the test ends. Returns the base URL. */
export async function serve(t, handler) {
  process.env.no_proxy = '127.0.0.1';
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}
