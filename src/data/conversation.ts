// A row's columns as one conversation: what the model is given, and the reference completion.
import { asMessages } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { withCallsAsText } from './calls.js';
import {
  chatIn,
  finalText,
  isChat,
  isExchange,
  isPlain,
  questionOf,
  systemOf,
  toMessages,
  withSystem,
} from './chat.js';
import type { Layout } from './layout.js';
import { cellAt, parseCell, textOf, valueAt } from './names.js';
import { readPair } from './preference.js';
import { shepherdQuestion } from './ratings.js';
import { listIn, toTools, withoutNulls } from './tools.js';
import type { Problem, Values } from './types.js';

const MEDIA_TAG = /<(image|video|audio)[ _]?\d*>/;

export interface Conversation extends Pick<Problem, 'prompt' | 'preference'> {
  /** The turns that close a whole conversation. */
  reply?: Message[];
}

const hasAssistant = (prompt: Problem['prompt']): boolean =>
  asMessages(prompt).some(({ role }) => role === 'assistant');

/** All that follows the user's last turn is the completion, so that no prompt shows a part of it. */
function splitReply(messages: Message[], layout: Layout): Conversation {
  const last = messages.at(-1)!;
  if (last.role !== 'assistant') return { prompt: messages };
  const isStart = layout.startsReply && !last.tool_calls && !(layout.calls && !layout.answer);
  if (isStart) return { prompt: last.content || last.reasoning_content ? messages : messages.slice(0, -1) };
  const start = messages.findLastIndex(({ role }) => role !== 'assistant' && role !== 'tool') + 1;
  return { prompt: messages.slice(0, start), reply: messages.slice(start) };
}

function readQuestion(values: Values, layout: Layout): Problem['prompt'] {
  const question = layout.question === 'input' ? shepherdQuestion(values) : undefined;
  if (question !== undefined) return question;
  const cells = layout.prompt.map((column) => valueAt(values, column) ?? '');
  const chat = cells.map(parseCell).find(isChat);
  if (chat) return toMessages(chat);
  const texts = cells.map(textOf).filter((text) => text !== undefined);
  if (texts.length < cells.length) throw new UserError(`"${layout.prompt.join('" or "')}" is not text or a chat list`);
  if (texts.length > 0 && /^\[\{'(role|content)':/.test(texts[0]!)) {
    throw new UserError('the chat list is cut short, or holds more than text, numbers, lists and dicts');
  }
  const asked = texts.filter((text) => text.trim() !== '').join('\n\n');
  // The tests call the function by a name that may stand nowhere else.
  const starter = textOf(cellAt(values, layout.starter))?.trim();
  return asked && starter && !asked.includes(starter) ? `${asked}\n\n\`\`\`python\n${starter}\n\`\`\`` : asked;
}

function historyIn(cell: unknown): Message[] | undefined {
  const turns = listIn(cell);
  if (isChat(turns)) return toMessages(turns);
  if (!turns.every(isExchange)) return undefined;
  return turns.flatMap(([asked, said]) => [...asMessages(asked), { role: 'assistant', content: said }]);
}

function readTurns(values: Values, layout: Layout): Conversation {
  const question = readQuestion(values, layout);
  const history = historyIn(cellAt(values, layout.history));
  if (!history) throw new UserError(`"${layout.history}" is not a list of [question, completion] pairs or a chat list`);
  if (typeof question === 'string' && history.length === 0) return { prompt: question };
  const messages = [...history, ...asMessages(question)];
  return splitReply(layout.calls ? withCallsAsText(messages) : messages, layout);
}

/** Before the chat's own, unless that says it already. */
function withSystemColumn(prompt: Problem['prompt'], values: Values, layout: Layout): Problem['prompt'] {
  const [system, own] = [textOf(cellAt(values, layout.systemColumn)), systemOf(prompt)];
  if (!system?.trim() || [...own, questionOf(prompt)].some((text) => text.includes(system.trim()))) return prompt;
  return withSystem(prompt, [system, ...own].join('\n\n'));
}

/** Before any template, and before the recipe's system message. */
export function readConversation(values: Values, layout: Layout): Conversation {
  const own = readTurns(values, layout);
  const tag = layout.media && MEDIA_TAG.exec(JSON.stringify(own.prompt))?.[0];
  if (tag && listIn(cellAt(values, layout.media)).length > 0)
    throw new UserError(`the prompt has the tag ${tag} for its "${layout.media}", and rlr trains on text alone`);
  const given = layout.prompt.length > 0 || !layout.usesQuestion ? own.prompt : undefined;
  const read = layout.pair
    ? {
        ...own,
        ...readPair(values, layout.pair, given, layout.pair.chosen === layout.question ? own.reply : undefined),
      }
    : own;
  if (read.preference?.continuesPrompt) return read;
  return { ...read, prompt: withSystemColumn(read.prompt, values, layout) };
}

/** Adds the row's variables for the chat template. Tools that a system message lists are not listed again. */
export function withVariables(prompt: Problem['prompt'], values: Values, layout: Layout): Problem['prompt'] {
  const given = parseCell(cellAt(values, layout.variables)) || {};
  if (!isRecord(given)) throw new UserError(`"${layout.variables}" is not a JSON object`);
  const tools = layout.calls ? [] : toTools(cellAt(values, layout.tools));
  const isListed = ({ function: { name } }: (typeof tools)[number]): boolean =>
    systemOf(prompt).some((text) => text.includes(`"${name}"`) || text.includes(`'${name}'`));
  const variables = { ...withoutNulls(given), ...(!tools.every(isListed) && { tools }) };
  if (Object.keys(variables).length === 0) return prompt;
  const first = asMessages(prompt).findIndex(({ role }) => role !== 'system');
  return asMessages(prompt).map((message, at) => (at === first ? { ...message, variables } : message));
}

/** A column's completion. A chat there may begin by repeating the prompt. */
export function replyIn(cell: unknown, prompt: Problem['prompt']): Message[] | undefined {
  const chat = chatIn(cell);
  if (!chat) return textOf(cell) === undefined ? undefined : [{ role: 'assistant', content: textOf(cell)! }];
  const messages = toMessages(chat);
  const asked = messages.findLastIndex(({ role, content }) => role === 'user' && content === questionOf(prompt));
  const start = messages.findIndex(({ role }, at) => at > asked && role === 'assistant');
  return start < 0 ? [{ role: 'assistant', content: messages.at(-1)!.content }] : messages.slice(start);
}

/** A problem's fields for its reference completion. Those that add nothing to its text are left out. */
export function replyFields(
  { prompt, reply: closing }: Conversation,
  completion: Message[] | undefined,
  layout: Layout,
): Pick<Problem, 'completion' | 'completionMessages' | 'teachesPrompt'> {
  const hasOwnTarget = completion !== undefined || layout.answer !== undefined;
  const isWhole = layout.history
    ? completion !== undefined
    : !layout.startsReply && (closing !== undefined || !hasOwnTarget);
  return {
    ...(completion && { completion: finalText(completion) }),
    ...(completion && !isPlain(completion) && { completionMessages: completion }),
    ...(isWhole && !layout.pair && !layout.calls && hasAssistant(prompt) && { teachesPrompt: true }),
  };
}
