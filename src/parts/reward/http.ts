import { isRecord } from '../../util/collections.js';
import { definePart, Options, Type, Whole } from '../define.js';
import { scoreInBatches, type Call } from '../shared/external/batches.js';
import type { Expected } from '../shared/external/endpoint.js';
import { batchingOptions } from '../shared/external/options.js';
import { stepOptions, withSteps } from '../shared/external/steps.js';
import { revisionOption } from '../shared/judge/options.js';

const SCORES: Expected<{ scores: unknown[] }> = {
  what: 'list of "scores"',
  read(body) {
    const scores = isRecord(body) ? body.scores : body;
    return Array.isArray(scores) ? { scores } : undefined;
  },
};

export default definePart({
  seam: 'reward',
  type: 'http',
  summary: 'Posts completions as JSON to your own server, which answers with their scores.',
  options: Options({
    url: Type.String({
      minLength: 1,
      description: 'Where to POST. A key in its query is written `${NAME}`, as in `headers`.',
    }),
    headers: Type.Unsafe<Record<string, string>>({
      type: 'object',
      additionalProperties: { type: 'string' },
      default: {},
      description: 'Request headers. `${NAME}` in a value is read from the environment, and is never stored.',
    }),
    retries: Whole(
      2,
      'Further tries, within the time-out, after a lost connection or HTTP 408, 429, or 502 and above.',
    ),
    revision: revisionOption,
    ...stepOptions,
    ...batchingOptions(4, 'The most requests at once.'),
  }),
  async create(options, { name }) {
    const { post, resolveAddress, shownAddress } = await import('../shared/external/endpoint.js');
    const endpoint = { ...options, ...resolveAddress(options.url, options.headers, `the reward "${name}"`) };
    const label = `the reward "${name}" (${shownAddress(endpoint.url)})`;
    return {
      score: withSteps(options, (completions, { step, totalSteps, maxTokens, signal }) => {
        const call: Call = (batch, stop) =>
          post(endpoint, { completions: batch, context: { step, totalSteps, maxTokens } }, stop, SCORES);
        return scoreInBatches(completions, call, options, label, signal);
      }),
    };
  },
});
