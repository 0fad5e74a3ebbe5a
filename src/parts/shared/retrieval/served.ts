// A retriever behind HTTP, which speaks as Search-R1's retrieval server does.
import { setMaxListeners } from 'node:events';
import { passagesIn } from '../../../data/corpus.js';
import type { Passage } from '../../../data/corpus.js';
import { isRecord } from '../../../util/collections.js';
import { Interrupted } from '../../../util/errors.js';
import { post, resolveAddress, shownAddress } from '../external/endpoint.js';
import type { Expected } from '../external/endpoint.js';
import type { PartContext } from '../../define.js';
import { OutageWatch } from '../episode/outage.js';
import type { Retriever } from './types.js';

/** A hit is {document, score}, or the document alone. */
const RESULT: Expected<Passage[]> = {
  what: 'list of documents with "contents" or "text" under "result"',
  read(body) {
    const hits: unknown = isRecord(body) && Array.isArray(body.result) ? body.result[0] : undefined;
    if (!Array.isArray(hits) || !hits.every(isRecord)) return undefined;
    const passages = hits.map((hit) => passagesIn(isRecord(hit.document) ? hit.document : hit));
    return passages.every((own) => own !== undefined) ? passages.flat() : undefined;
  },
};

export function servedRetriever(
  settings: { url: string; headers?: Record<string, string>; timeout: number; retries: number },
  part: PartContext,
): Retriever {
  const endpoint = { ...settings, ...resolveAddress(settings.url, settings.headers ?? {}, `the tool "${part.name}"`) };
  const label = `The retriever of the tool "${part.name}" (${shownAddress(endpoint.url)})`;
  const watch = new OutageWatch(label, part);
  return {
    async find(query, count, { signal = new AbortController().signal, training }) {
      const request = { queries: [query], topk: count, return_scores: true };
      // Every waiting episode listens to the signal.
      setMaxListeners(0, signal);
      const result = await post(endpoint, request, signal, RESULT).catch((error: unknown) => {
        throw signal.aborted ? new Interrupted() : error;
      });
      if (!('failure' in result)) {
        watch.answered();
        return result.slice(0, count);
      }
      // A time-out may be this query's own, and a resumed run would then meet it again.
      const outage = watch.failed(result.failure, { training }, result.retry === 'futile' || result.misshapen);
      return { failure: 'The search failed.', outage };
    },
  };
}
