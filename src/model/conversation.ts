// A prompt and its reference completion as ids and a mask. Every stage and part that trains on given text comes through here.
import { asMessages, plainMessages, splitReasoning } from './as-content.js';
import { MARK, QUESTION, TemplateError } from './chat.js';
import { cameRendered, completionText } from './prompt.js';
import { markTurns, withoutEnding } from './turns.js';
import type { MarkedText, Span } from './turns.js';
import type { Chat, Continuation, Message, Tokenizer } from './types.js';

export interface Conversation {
  prompt: string | readonly Message[];
  reply: string | readonly Message[];
  /** Whose assistant turns are trained on: the completion's (by default), the prompt's too, or only the completion's last. */
  turns?: 'reply' | 'all' | 'last';
  /** Tags whose text, with the line breaks around it, is a tool's. It is encoded apart, as in an episode, and masked. */
  given?: readonly string[];
}

/** `tokens` runs from the first id that is trained on to the last. The spans are the stretches of `text` that are. */
export interface Encoded extends Continuation, MarkedText {
  context: number[];
  tokens: number[];
  /** 0 for a token that is only read. Absent: all are trained on. */
  mask?: Uint8Array;
}

function trainedTurns(messages: readonly Message[], completions: number, turns: Conversation['turns']): number[] {
  // A greeting that comes before any question answers nothing, and many templates cannot render up to it.
  const asked = messages.findIndex(({ role }) => role === 'user');
  const first = Math.min(messages.length - completions, turns === 'all' && asked >= 0 ? asked : Infinity);
  const own = messages.flatMap(({ role, weight }, at) =>
    at >= first && role === 'assistant' && weight !== 0 ? at : [],
  );
  return turns === 'last' ? own.slice(-1) : own;
}

/** With no template a completion follows its prompt directly, as it does when it is generated. */
function markPlain(
  asked: readonly Message[],
  completions: readonly Message[],
  turns: Conversation['turns'],
): MarkedText {
  const messages = [...asked, ...completions];
  const trained = trainedTurns(messages, completions.length, turns);
  const spans: Span[] = [];
  let text = '';
  messages.forEach(({ role, content }, at) => {
    if (at > 0 && !(at === asked.length && role === 'assistant')) text += '\n\n';
    if (trained.includes(at)) spans.push([text.length, text.length + content.length]);
    text += content;
  });
  return { text, spans };
}

const stopTextsOf = ({ stopIds, addedText }: Tokenizer): string[] => stopIds.flatMap((id) => addedText(id) ?? []);

/** A turn ends with its stop token and the line break after that. Where a template closes none, the next role's marker may be one. */
function upToStop(text: string, [start, end]: Span, stops: readonly string[]): Span {
  const own = text.slice(start, end);
  const stopped = Math.max(...stops.map((stop) => (own.includes(stop) ? own.lastIndexOf(stop) + stop.length : 0)), 0);
  if (stopped > 0) return [start, end - own.slice(stopped).trimStart().length];
  const next = stops.find((stop) => text.startsWith(stop, end));
  return [start, end + (next?.length ?? 0)];
}

/** A model stops after each turn, so what the assistant says in a row is one. */
function inTurns(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const before = turns.at(-1);
    if (message.role !== 'assistant' || before?.role !== 'assistant') turns.push(message);
    else if (before.weight !== message.weight)
      throw new TemplateError(
        'two assistant turns in a row are one completion, but only one of them is to be trained on',
      );
    else {
      const both = [before, message];
      const [said, calls] = [both.map(splitReasoning), both.flatMap(({ tool_calls }) => tool_calls ?? [])];
      const joined = (key: 'spoken' | 'reasoning'): string => said.flatMap((one) => one[key] || []).join('\n\n');
      turns[turns.length - 1] = {
        ...before,
        content: joined('spoken'),
        reasoning_content: joined('reasoning') || undefined,
        ...(calls.length > 0 && { tool_calls: calls }),
      };
    }
  }
  return turns;
}

/** Mere text that closes a turn would stand in every completion. The end id then takes its place. */
const closesTurns = (tokenizer: Tokenizer, { closing }: Chat): boolean =>
  stopTextsOf(tokenizer).some((stop) => closing.includes(stop));

/** The completion right after the rendered prompt, where the template cannot be asked to write it. */
function markAfterPrompt(tokenizer: Tokenizer, chat: Chat, asked: readonly Message[], completions: readonly Message[]) {
  if (completions.length > 1)
    throw new TemplateError('a prompt that is rendered or begun can take a completion of one turn only');
  const before = tokenizer.renderPrompt(asked);
  const own = completionText(chat, asked, before, completions[0]!);
  const text = before + (closesTurns(tokenizer, chat) ? own : withoutEnding(own, chat.closing));
  const spans: Span[] = completions[0]!.weight === 0 ? [] : [[before.length, text.length]];
  return { text, spans, apart: true };
}

/** gpt-oss's template writes a turn's first call, and drops the others without a word. */
function refuseLostCalls(chat: Chat, { tool_calls: calls = [] }: Message): void {
  if (calls.length < 2) return;
  const trial = calls.with(-1, { ...calls.at(-1)!, function: { name: MARK, arguments: {} } });
  if (!chat.render([QUESTION, { role: 'assistant', content: '', tool_calls: trial }]).includes(MARK))
    throw new TemplateError(`a turn makes ${calls.length} tool calls, but the chat template shows only the first`);
}

function mark(tokenizer: Tokenizer, { prompt, reply, turns }: Conversation): MarkedText & { apart: boolean } {
  const { chat } = tokenizer;
  const [asked, replies] = [withoutEnds(tokenizer, prompt), withoutEnds(tokenizer, reply, 'assistant')];
  if (!chat) return { ...markPlain(plainMessages(asked), plainMessages(replies), turns), apart: true };
  const own = inTurns(replies);
  const messages = [...inTurns(asked), ...own];
  for (const turn of messages) refuseLostCalls(chat, turn);
  if (asked.at(-1)?.role === 'assistant' || cameRendered(chat, asked))
    return markAfterPrompt(tokenizer, chat, asked, own);
  const { text, spans } = markTurns(chat, messages, trainedTurns(messages, own.length, turns));
  const last = spans.at(-1);
  if (last && !closesTurns(tokenizer, chat) && text.endsWith(chat.closing, last[1])) last[1] -= chat.closing.length;
  return { text, spans: spans.map((span) => upToStop(text, span, stopTextsOf(tokenizer))), apart: false };
}

function withoutGiven({ text, spans }: MarkedText, tags: readonly string[]): Span[] {
  const given = new RegExp(tags.map((tag) => `\\n*<${tag}>.*?</${tag}>\\n*`).join('|'), 'gs');
  return spans.flatMap(([start, end]) => {
    const cuts = [...text.slice(start, end).matchAll(given)].flatMap((found) => [
      start + found.index,
      start + found.index + found[0].length,
    ]);
    const edges = [start, ...cuts, end];
    return edges.flatMap((edge, at): Span[] => (at % 2 === 0 ? [[edge, edges[at + 1]!]] : []));
  });
}

/** Ids, and for each edge of a span the number of ids before it. */
interface Cut {
  ids: number[];
  edges: number[];
}

function encodeApart(tokenizer: Tokenizer, text: string, edges: readonly number[]): Cut {
  let ids = tokenizer.encodeStart(text.slice(0, edges[0]));
  const counts = edges.map((edge, at) => {
    const before = ids.length;
    ids = ids.concat(tokenizer.encodeFollowing(text.slice(edge, edges[at + 1])));
    return before;
  });
  return { ids, edges: counts };
}

/** As one text. An id that lies across an edge is trained on, as in transformers. */
function encodeWhole(tokenizer: Tokenizer, text: string, edges: readonly number[]): Cut {
  const ids = tokenizer.encodeStart(text);
  // An added token ends whatever came before it, so ids can be counted from the last one before an edge.
  const anchors = [{ id: 0, character: 0 }];
  let searched = 0;
  ids.forEach((id, at) => {
    const added = tokenizer.addedText(id);
    const character = added === undefined ? -1 : text.indexOf(added, searched);
    if (character < 0) return;
    anchors.push({ id: at, character });
    searched = character + added!.length;
  });
  const blankLines: number[] = [];
  const counts = edges.map((edge, at) => {
    if (edge === text.length) return ids.length;
    const anchor = anchors.findLast(({ character }) => character <= edge)!;
    const own = tokenizer.encodeStart(text.slice(anchor.character, edge));
    const differs = own.findIndex((id, offset) => id !== ids[anchor.id + offset]);
    if (differs < 0) return anchor.id + own.length;
    if (at % 2 === 0 && tokenizer.decode([ids[anchor.id + differs]!]) === '\n\n') blankLines.push(at);
    return anchor.id + differs + (at % 2);
  });
  // The blank line of an empty thought is one id, but a prompt ends with its first half. It is taught as two.
  for (const at of blankLines) {
    const [lineBreak] = tokenizer.encodeFollowing('\n');
    ids.splice(counts[at]!, 1, lineBreak!, lineBreak!);
    for (let later = at; later < counts.length; later++) counts[later]!++;
  }
  return { ids, edges: counts };
}

/** Some data ends each completion with the end token's text, which would then stand twice. */
function withoutEnds(tokenizer: Tokenizer, said: Conversation['reply'], role?: string): readonly Message[] {
  return asMessages(said, role).map((message) => {
    const { content } = message;
    const end = message.role === 'assistant' && stopTextsOf(tokenizer).find((text) => content.trimEnd().endsWith(text));
    return end ? { ...message, content: content.slice(0, content.lastIndexOf(end)) } : message;
  });
}

/** Undefined where no turn is to be trained on. */
export function encodeConversation(tokenizer: Tokenizer, conversation: Conversation): Encoded | undefined {
  const { given = [] } = conversation;
  const marked = mark(tokenizer, conversation);
  if (marked.spans.length === 0) return undefined;
  const spans = given.length > 0 ? withoutGiven(marked, given) : marked.spans;
  const encode = marked.apart || spans.length > marked.spans.length ? encodeApart : encodeWhole;
  const { ids, edges } = encode(tokenizer, marked.text, spans.flat());

  const [first, last] = [edges[0]!, spans.at(-1)!];
  const tokens = ids.slice(first, edges.at(-1));
  let text = marked.text.slice(0, last[1]);
  // Without a stop id, the model would never learn to end its completion.
  if (!ids.slice(edges.at(-2), edges.at(-1)).some((id) => tokenizer.stopIds.includes(id))) {
    edges[edges.length - 1] = first + tokens.push(tokenizer.endId);
    text += tokenizer.addedText(tokenizer.endId) ?? '';
    last[1] = text.length;
  }
  const mask = new Uint8Array(tokens.length);
  for (let at = 0; at < edges.length; at += 2) mask.fill(1, edges[at]! - first, edges[at + 1]! - first);
  return {
    context: ids.slice(0, first),
    tokens,
    ...(mask.includes(0) && { mask }),
    text,
    spans: spans.filter(([from, to]) => from < to),
  };
}

/** The ids with which the model would give this completion to `encodePrompt(prompt)`: one turn, up to its stop id. */
export function completionIds(
  tokenizer: Tokenizer,
  prompt: Conversation['prompt'],
  completion: Conversation['reply'],
): number[] {
  const turn = { ...asMessages(completion, 'assistant')[0]!, weight: undefined };
  const [marked, { chat }] = [mark(tokenizer, { prompt, reply: [turn], turns: 'last' }), tokenizer];
  // A generation prompt may have closed the thought that the template writes the completion's reasoning into.
  const parts = chat && !marked.text.startsWith(tokenizer.renderPrompt(prompt));
  const { text, spans } = parts ? markAfterPrompt(tokenizer, chat, asMessages(prompt), [turn]) : marked;
  const ids = tokenizer.encodeFollowing(text.slice(...spans[0]!));
  const stop = ids.findIndex((id) => tokenizer.stopIds.includes(id));
  return stop < 0 ? [...ids, tokenizer.endId] : ids.slice(0, stop + 1);
}
