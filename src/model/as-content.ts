// Tools, calls, results and reasoning as the text of a message, in Hermes's tags, for a template that has no place for them.
import { fromJson, toJson } from './jinja/values.js';
import type { Message } from './types.js';

/** Spaced as Python writes it, which is how models have seen calls. */
export const spacedJson = (value: unknown): string => toJson(fromJson(value), false, null, null, false);

export const asMessages = (said: string | readonly Message[], role = 'user'): readonly Message[] =>
  typeof said === 'string' ? [{ role, content: said }] : said;

const toolGuide = (tools: readonly unknown[]): string =>
  [
    'You can call these functions:',
    ...tools.map((tool) => JSON.stringify(tool)),
    'To call one, write <tool_call>{"name": its name, "arguments": a JSON object}</tool_call> and end your turn.',
  ].join('\n');

export function withGuide(messages: readonly Message[], tools: readonly unknown[]): Message[] {
  const [first, ...rest] = messages;
  return first?.role === 'system'
    ? [{ ...first, content: `${first.content}\n\n${toolGuide(tools)}` }, ...rest]
    : [{ role: 'system', content: toolGuide(tools) }, ...messages];
}

export function withCallsInContent({ tool_calls: calls = [], ...message }: Message): Message {
  const written = calls.map(
    ({ function: { name, arguments: given } }) =>
      `<tool_call>\n${spacedJson({ name, arguments: given })}\n</tool_call>`,
  );
  return { ...message, content: [message.content, ...written].filter(Boolean).join('\n') };
}

const asToolResponse = (result: string): string => `<tool_response>\n${result}\n</tool_response>`;

/** Many templates insist that roles alternate, so results and what the user says right after them are one message. */
export function withResultsFromUser(messages: readonly Message[], write = asToolResponse): Message[] {
  const merged: Message[] = [];
  messages.forEach((message, at) => {
    const { role, content } = message;
    const said = role === 'tool' ? write(content) : content;
    if (messages[at - 1]?.role === 'tool' && (role === 'tool' || role === 'user'))
      merged.at(-1)!.content += `\n${said}`;
    else merged.push(role === 'tool' ? { role: 'user', content: said } : message);
  });
  return merged;
}

/** Some data leaves the opening tag to the generation prompt. A tag in mid-sentence is only spoken of. */
const THOUGHT = /^\s*(?:<think>(.*?)|((?:(?!<think>).)*?)(?<![ `]))<\/think>\s*/s;

/** A turn's reasoning, from its own field or from the tags in its content, and the rest of the content. */
export function splitReasoning({ content, reasoning_content: own }: Message): { reasoning: string; spoken: string } {
  const thought = own === undefined && content.includes('</think>') ? THOUGHT.exec(content) : null;
  return { reasoning: (own ?? thought?.[1] ?? thought?.[2] ?? '').trim(), spoken: content.slice(thought?.[0].length) };
}

export function withReasoningInContent({ reasoning_content: reasoning, ...message }: Message): Message {
  return reasoning ? { ...message, content: `<think>\n${reasoning.trim()}\n</think>\n\n${message.content}` } : message;
}

const OPEN_THOUGHT = /<think>\s*$/;

/** A completion as it goes on from a generation prompt. If that opens a thought, the completion closes it, and does not open another. */
export function goingOnFrom(asked: string, completion: string): string {
  if (!OPEN_THOUGHT.test(asked.slice(-40))) return completion;
  return completion.includes('</think>') ? completion.replace(/^\s*<think>\s*/, '') : `\n</think>\n\n${completion}`;
}

export const variablesOf = (messages: readonly Message[]): Record<string, unknown> | undefined =>
  messages.find(({ variables }) => variables)?.variables;

/** What a model with no chat template reads of each message. They are joined by a blank line. */
export function plainMessages(messages: readonly Message[]): Message[] {
  const tools = variablesOf(messages)?.tools;
  return withResultsFromUser(Array.isArray(tools) ? withGuide(messages, tools) : messages).map((message) =>
    withReasoningInContent(withCallsInContent(message)),
  );
}

export const plainPrompt = (prompt: string | readonly Message[]): string =>
  typeof prompt === 'string'
    ? prompt
    : plainMessages(prompt)
        .map(({ content }) => content)
        .join('\n\n');
