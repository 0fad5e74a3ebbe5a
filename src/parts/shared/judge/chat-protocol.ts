// The request and the response of /chat/completions.
import { isRecord } from '../../../util/collections.js';
import { jsonIn } from '../../../util/json.js';
import { sum } from '../../../util/numbers.js';
import { statusWithin } from '../../../util/retry.js';
import type { Setback } from '../../../util/retry.js';
import { secretMask } from '../../../util/secrets.js';
import { excerpt } from '../../../util/text.js';
import { chatFields } from './chat-fields.js';
import type { ServerSettings } from './options.js';
import type { Reply, Request, Usage } from './question.js';

/** The most that OpenAI and vLLM allow. */
const TOP_TOKENS = 20;

// Values of finish_reason, in each server's spelling. Any other means that the server broke the answer off.
const ENDED = /^(stop(_sequence)?|eos(_token)?|end(_turn)?|completed?|tool_(calls|use)|function_call)$/i;
const CUT_OFF = /^((model_)?length|max_tokens|model_context_window_exceeded|repetition)$/i;
const WITHHELD = /content_filter|refusal|safety|sensitive|recitation/i;

export function bodyOf(
  { messages, labels, temperature, maxTokens, seed, stop }: Request,
  { model, body = {} }: ServerSettings,
): Record<string, unknown> {
  // Some servers report probabilities after the temperature.
  const asked = labels
    ? { max_tokens: 1, temperature: 1, logprobs: true, top_logprobs: TOP_TOKENS }
    : { max_tokens: maxTokens, temperature, ...(temperature > 0 && { top_p: 1, seed: seed % 2 ** 31 }) };
  const { messages: sent, ...chat } = chatFields(messages);
  const limit = 'max_completion_tokens' in body && { max_tokens: null };
  const fields = { model, ...asked, stop: stop?.length ? stop : null, ...limit, ...chat, ...body, messages: sent };
  return Object.fromEntries(Object.entries<unknown>(fields).filter(([, value]) => value !== null));
}

/** The field of a body that limits the reply, if it has one. */
export const limitFieldOf = (body: Record<string, unknown>): string | undefined =>
  ['max_completion_tokens', 'max_tokens'].find((field) => typeof body[field] === 'number');

const at = (value: unknown, ...path: (string | number)[]): unknown =>
  path.reduce((inner, key) => (inner as Record<string | number, unknown> | null | undefined)?.[key], value);

const count = (value: unknown): number => (Number.isSafeInteger(value) ? (value as number) : 0);

function probabilityOf(label: string, top: readonly unknown[]): number {
  const spellings = top
    .filter(isRecord)
    .filter(({ token }) => String(token).trim().toLowerCase() === label.toLowerCase());
  return sum(spellings.map(({ logprob }) => (typeof logprob === 'number' ? Math.exp(logprob) : 0)));
}

/** Content is text or a list of parts, of which those for thinking and the like are no part of the answer. */
function textOf(content: unknown): string | undefined {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : undefined;
  const texts = content.flatMap((part: unknown) => {
    if (typeof part === 'string') return [part];
    return ['text', 'output_text', undefined].includes(at(part, 'type') as string) ? [at(part, 'text')] : [];
  });
  return texts.every((text) => typeof text === 'string') ? texts.join('') : undefined;
}

/** Reads the body of HTTP 200. `status` is that of an error which it holds. */
export function readCompletion(response: string, { labels }: Request): (Reply & Usage) | Setback | { status: number } {
  const lacking = (what: string) => ({ failure: `the response ${what}: ${excerpt(response, 200)}` });
  const passing = (what: string): Setback => ({ ...lacking(what), waitMs: 0 });
  const body = jsonIn(response);
  // A page comes from a wrong address, and anything else from a response that was cut short.
  if (body === undefined) return (/^\s*</.test(response) ? lacking : passing)('is not JSON');
  const choice = at(body, 'choices', 0);
  const status = statusWithin(body) ?? statusWithin(choice);
  if (status !== undefined) return { status };
  const [message, reason] = [at(choice, 'message'), at(choice, 'finish_reason')];
  const finish = typeof reason === 'string' ? reason : reason ? JSON.stringify(reason) : '';
  // A model that spent all its tokens on reasoning has no content.
  const content = at(message, 'content') ?? '';
  const declines = Array.isArray(content) && content.some((part) => at(part, 'type') === 'refusal');
  if (declines || at(message, 'refusal') || WITHHELD.test(finish)) return lacking('was refused or filtered');
  // Null is what an answer has while it is still being written. Some servers leave the field out instead.
  if (reason === null || (finish && !ENDED.test(finish) && !CUT_OFF.test(finish)))
    return passing(`was broken off, with the finish_reason ${excerpt(finish || 'null', 40)}`);
  const text = textOf(content);
  // A model that ran has read a prompt, even if it wrote nothing.
  const hasRun = finish && ['prompt_tokens', 'completion_tokens'].some((key) => at(body, 'usage', key) !== 0);
  if (!isRecord(message) || text === undefined || (!hasRun && !text.trim())) return passing('holds no message');
  const reply = {
    text: secretMask()(text),
    cutOff: CUT_OFF.test(finish),
    promptTokens: count(at(body, 'usage', 'prompt_tokens')),
    completionTokens: count(at(body, 'usage', 'completion_tokens')),
  };
  if (!labels) return reply;
  const top = at(choice, 'logprobs', 'content', 0, 'top_logprobs');
  if (!Array.isArray(top) || top.length === 0)
    return { failure: 'the server gave no top_logprobs, which `read: probabilities` needs' };
  return { ...reply, probabilities: labels.map((label) => probabilityOf(label, top)) };
}
