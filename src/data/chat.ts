// Chat lists, in OpenAI's form ({role, content}), ShareGPT's ({from, value}) and their relatives.
import { OPEN } from '../grade/calls.js';
import { asMessages, withCallsInContent } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { isTexts, parseCell, textOf } from './names.js';
import { listIn, toToolCalls, withoutNulls } from './tools.js';
import type { Problem } from './types.js';

type Given = Record<string, unknown>;

/** A role whose content is calls. They join the assistant's turn. */
const CALLER = 'function_call';

/** Templates know four roles, and many pass over any other in silence. */
const ROLES = new Map(
  Object.entries({
    system: ['developer'],
    user: ['human', 'prompter'],
    assistant: ['gpt', 'chatgpt', 'model', 'bot', 'ai'],
    tool: ['observation', 'function', 'function_response', 'tool_response', 'ipython'],
    [CALLER]: ['tool_call'],
  }).flatMap(([role, others]) => others.map((other) => [other, role])),
);

const isMessage = (item: unknown): item is Given =>
  isRecord(item) && ('role' in item || ('from' in item && 'value' in item));

export function isChat(value: unknown): value is Given[] {
  return Array.isArray(value) && value.length > 0 && value.every(isMessage);
}

function roleOf(message: Given): string | undefined {
  const named = textOf(message.role ?? message.from)?.toLowerCase();
  return named && (ROLES.get(named) ?? named);
}

/** The chat list or the one message in a column of completions. A completion in words may itself be JSON with a "role". */
export function chatIn(cell: unknown): Given[] | undefined {
  const chat = [parseCell(cell)].flat();
  if (!isChat(chat)) return undefined;
  const completions = chat.some((message) => ['assistant', CALLER].includes(roleOf(message) ?? ''));
  return typeof cell !== 'string' || completions ? chat : undefined;
}

const kindOf = (part: unknown): string => (isRecord(part) && textOf(part.type)) || 'text';
const isCall = (part: unknown): boolean => /^(tool_use|tool_call|function_call)$/.test(kindOf(part));
const isThought = (part: unknown): boolean => /^(thinking|reasoning)/.test(kindOf(part));

function textOfPart(part: unknown): string {
  const kind = kindOf(part);
  if (/image|audio|video|file|document/.test(kind))
    throw new UserError(`a message has a part of the type "${kind}", and rlr trains on text alone`);
  const own = isRecord(part) ? (part.text ?? part.value ?? part.content ?? part[kind]) : part;
  const text = Array.isArray(own) ? own.map(textOfPart).join('') : textOf(own);
  if (text === undefined) throw new UserError('a message has no content, or content that is not text');
  return text;
}

/** What a tool returns may be any JSON. */
function resultOf(content: unknown): string {
  const isParts = Array.isArray(content) && content.length > 0 && content.every(isContentPart);
  return isParts ? content.map(textOfPart).join('') : (textOf(content ?? '') ?? JSON.stringify(content));
}

const isContentPart = (part: unknown): boolean => isRecord(part) && /^(\w+_)?text$|^image/.test(String(part.type));

function toResult(content: unknown, id: unknown, name?: unknown): Message {
  return {
    role: 'tool',
    content: resultOf(content),
    ...(textOf(id) && { tool_call_id: textOf(id) }),
    ...(textOf(name) && { name: textOf(name) }),
  };
}

function toReply(message: Given, parts: unknown[], calls: unknown): Message {
  const uses = parts.filter(isCall).flatMap((part) => listIn((part as Given).value ?? part));
  const said = parts.filter((part) => !isCall(part) && !isThought(part));
  const reasoning =
    textOf(message.reasoning_content || message.reasoning || message.thinking) ??
    parts.filter(isThought).map(textOfPart).join('');
  const made = [...toToolCalls(calls), ...toToolCalls(uses)];
  const mayBeSilent = made.length > 0 || reasoning !== '';
  // As OpenAI, LLaMA-Factory, ms-swift, Axolotl and torchtune mark it.
  const { weight, loss_weight, loss, train, masked } = message;
  const isMasked = [weight, loss_weight, loss, train].some((mark) => mark === 0 || mark === false) || masked === true;
  return {
    role: 'assistant',
    content: said.map((part) => textOfPart(mayBeSilent ? (part ?? '') : part)).join(''),
    ...(reasoning && { reasoning_content: reasoning }),
    ...(made.length > 0 && { tool_calls: made }),
    ...(isMasked && { weight: 0 }),
  };
}

/** Several where a user's turn holds tools' results as its parts, as in Anthropic's form. */
function readMessage(message: Given, role: string): Message[] {
  const content = message.content ?? message.value ?? message.parts ?? message.text;
  const parts = [content].flat();
  if (role === 'tool') return [toResult(content, message.tool_call_id, message.name)];
  if (role === CALLER && !textOf(content)?.includes(OPEN)) return [toReply(message, [], content)];
  if (role === CALLER || role === 'assistant')
    return [toReply(message, parts, message.tool_calls ?? message.function_call)];
  const results = parts.filter((part): part is Given => kindOf(part) === 'tool_result');
  const said = parts.filter((part) => kindOf(part) !== 'tool_result');
  return [
    ...results.map((part) => toResult(part.content, part.tool_use_id)),
    ...(said.length > 0 || results.length === 0 ? [{ role, content: said.map(textOfPart).join('') }] : []),
  ];
}

export function toMessages(chat: Given[]): Message[] {
  // Only padding gives a user's turn the key of calls, and then the nulls among arguments are padding too.
  const isPadded = chat.some((message) => message.role === 'user' && message.tool_calls === null);
  const messages: Message[] = [];
  for (const message of isPadded ? withoutNulls(chat) : chat) {
    const role = roleOf(message);
    if (!role) throw new UserError('a message has no role');
    const [own, last] = [readMessage(message, role), messages.at(-1)];
    const calls = role === CALLER ? own[0]!.tool_calls : undefined;
    if (calls && last?.role === 'assistant') last.tool_calls = [...(last.tool_calls ?? []), ...calls];
    else messages.push(...own);
  }
  return messages;
}

/** Whether the text of its last message is all of a completion. */
export const isPlain = (completion: readonly Message[]): boolean =>
  completion.length === 1 && Object.keys(completion[0]!).length === 2;

/** Its words and then its calls, for a reader that takes text. */
export const spokenText = (message: Message): string => withCallsInContent(message).content;

/** What the assistant says last. */
export const finalText = (completion: readonly Message[]): string | undefined =>
  completion.findLast(({ role }) => role === 'assistant')?.content;

/** The prompt itself, or what the user says last in a chat. */
export function questionOf(prompt: Problem['prompt']): string {
  return typeof prompt === 'string' ? prompt : (prompt.findLast(({ role }) => role === 'user')?.content ?? '');
}

export function withQuestion(prompt: Problem['prompt'], question: string): Problem['prompt'] {
  if (typeof prompt === 'string') return question;
  const last = prompt.findLastIndex(({ role }) => role === 'user');
  return prompt.map((message, at) => (at === last ? { ...message, content: question } : message));
}

export function withSystem(prompt: Problem['prompt'], system: string): Message[] {
  return [{ role: 'system', content: system }, ...asMessages(prompt).filter(({ role }) => role !== 'system')];
}

export const systemOf = (prompt: Problem['prompt']): string[] =>
  asMessages(prompt).flatMap(({ role, content }) => (role === 'system' ? content : []));

/** Equal for prompts that differ only in letter case, spacing, a system message, the start of a completion, or being a chat. */
export function promptKey(prompt: Problem['prompt']): string {
  const messages = asMessages(prompt);
  const asked = messages.at(-1)?.role === 'assistant' ? messages.slice(0, -1) : messages;
  const turns = asked.flatMap(({ role, content }) => (role === 'system' ? [] : [content]));
  return turns.join(' ').normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();
}

/** Alpaca's pair of a question and its completion. */
export const isExchange = (item: unknown): item is [string, string] => isTexts(item) && item.length === 2;
