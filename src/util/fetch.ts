import type { Dispatcher } from 'undici';

const agents = new Map<string, Dispatcher>();

const variable = (name: string): string => process.env[name.toLowerCase()] || process.env[name] || '';
const withScheme = (proxy: string): string => (proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`);

/** `fetch` that follows HTTP_PROXY, HTTPS_PROXY and NO_PROXY, which Node's own ignores. */
export async function proxiedFetch(
  url: string,
  init: Pick<RequestInit, 'method' | 'redirect' | 'signal' | 'duplex'> & {
    headers?: Record<string, string>;
    body?: string | AsyncIterable<Uint8Array>;
  },
): Promise<Response> {
  const [httpProxy = '', httpsProxy = ''] = ['HTTP_PROXY', 'HTTPS_PROXY'].map(variable).map(withScheme);
  if (!httpProxy && !httpsProxy) return fetch(url, init);
  // The address may hold a password, so the error does not repeat it.
  if (![httpProxy, httpsProxy].every((proxy) => proxy === '' || URL.canParse(proxy)))
    throw new Error('HTTP_PROXY and HTTPS_PROXY must be addresses such as http://proxy:8080');

  const undici = await import('undici');
  // Most proxies tunnel only to port 443, so plain HTTP is forwarded instead.
  const settings = { httpProxy, httpsProxy, noProxy: variable('NO_PROXY'), proxyTunnel: false };
  const key = JSON.stringify(settings);
  if (!agents.has(key)) agents.set(key, new undici.EnvHttpProxyAgent(settings));
  return undici.fetch(url, { ...init, dispatcher: agents.get(key) });
}
