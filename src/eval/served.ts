// `rlr eval --server`: a model behind an OpenAI-compatible API.
import type { Bench } from '../data/types.js';
import { endByStops, isKept } from '../model/stop-strings.js';
import { ChatServer } from '../parts/shared/judge/chat-server.js';
import type { Recipe } from '../recipe/schema.js';
import { withMetric } from '../store/evaluations.js';
import { withStore } from '../store/store.js';
import { isRecord } from '../util/collections.js';
import { Interrupted, RunError, UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { jsonIn } from '../util/json.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { VERSION } from '../util/version.js';
import { withRecipeRewards } from './recipe-rewards.js';
import type { EvaluateOptions, EvaluateResult, ServedOptions } from './request.js';
import { fillEvaluation, settingsOf, TOO_LONG } from './run-bench.js';
import type { Respondent } from './run-bench.js';

const PATIENCE = { timeout: 300, retries: 4 };
/** The most that OpenAI takes. */
const MOST_STOPS = 4;

export function refuseServerFlags({ keyEnv, revision, workers, body }: ServedOptions): void {
  const given = Object.entries({ 'key-env': keyEnv, revision, workers, body }).find(([, value]) => value !== undefined);
  if (given) throw new UserError(`--${given[0]} needs --server.`);
}

function readBody(body: ServedOptions['body'] = {}): Record<string, unknown> {
  const fields = typeof body === 'string' ? jsonIn(body) : body;
  if (isRecord(fields)) return fields;
  throw new UserError(`--body must be a JSON object, such as '{"reasoning_effort": "low"}'.`);
}

function answering(server: ChatServer, bench: Bench, { signal, reporter }: Supervision): Respondent['answer'] {
  // A server drops the string that it stops at, and does not say which. So it is told of none that a completion keeps.
  const stop = bench.stop?.filter((one) => !isKept(one)).slice(0, MOST_STOPS);
  return async (slots, onCompletion) => {
    const requests = slots.map(({ problem, seed }) => {
      const { prompt } = bench.problems[problem]!;
      const messages = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
      return { messages, temperature: bench.temperature, maxTokens: bench.maxTokens, seed, stop };
    });
    const failures: string[] = [];
    let shortened = 0;
    await server.complete(
      requests,
      (served, index) => {
        const slot = slots[index]!;
        if ('failure' in served)
          return served.tooLong ? onCompletion(slot, TOO_LONG) : void failures.push(served.failure);
        const end = endByStops(served.text, bench.stop ?? []);
        const cutOff = served.cutOff && end === undefined;
        if ('limit' in served && cutOff) shortened++;
        onCompletion(slot, {
          text: served.text.slice(0, end),
          finish: cutOff ? 'length' : 'stop',
          length: served.completionTokens,
        });
      },
      signal,
    );
    if (shortened > 0)
      reporter.warn(
        `${shortened} of ${slots.length} completions met the server's own limit before max_tokens, and count as truncated.`,
      );
    // A request that failed is no wrong answer, so there is no accuracy to give.
    if (failures.length > 0)
      throw new RunError(`${failures.length} of ${slots.length} requests failed: ${failures[0]}`);
  };
}

export async function evaluateServed(
  options: EvaluateOptions,
  benches: readonly Bench[],
  recipe?: Recipe,
): Promise<EvaluateResult> {
  const { subject: model, keyEnv, workers = 8, revision = new Date().toISOString() } = options;
  const supervision = supervise(options);
  const body = readBody(options.body);
  const settings = { ...PATIENCE, url: options.server!, model, key_env: keyEnv, body, workers, cache: false };
  const server = new ChatServer(settings, 'the server');
  const url = server.address;
  const results: EvaluateResult['results'] = [];
  try {
    await withStore(options, 'write', (store) =>
      withRecipeRewards(store, { recipe }, options, async (rewardsFor) => {
        for (const bench of benches) {
          const respondent = {
            key: hashValue([VERSION, server.url.href, model, revision, body, bench.name, settingsOf(bench)]),
            weightsSha256: '',
            device: [url, model, revision].filter(Boolean).join(' '),
            context: "the server's context",
            answer: answering(server, bench, supervision),
          };
          const evaluation = await fillEvaluation(store, respondent, bench, supervision, await rewardsFor(bench));
          results.push({
            ...withMetric(evaluation.summary, recipe?.eval.metric),
            id: evaluation.id,
            settings: evaluation.settings,
          });
        }
      }),
    );
  } catch (error) {
    if (error instanceof RunError || error instanceof Interrupted)
      supervision.reporter.info(`The completions so far are stored. To go on from them, give --revision ${revision}`);
    throw error;
  }
  if (options.revision === undefined)
    supervision.reporter.info(`To reuse these completions, give --revision ${revision}`);
  const unsaved = { run: null, step: null, from_scratch: false, weights_sha256: '' };
  return { ...unsaved, model: model ?? url, server: { url, revision }, results };
}
