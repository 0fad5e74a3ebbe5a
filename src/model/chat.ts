// A model's chat template, and what it can show. That is found by rendering small conversations, never by its name.
import { UserError } from '../util/errors.js';
import { spacedJson, variablesOf, withCallsInContent, withGuide, withResultsFromUser } from './as-content.js';
import type { Chat, Message, MessageCall } from './types.js';

type Template = (variables: Record<string, unknown>) => string;

/** The template cannot show a conversation. */
export class TemplateError extends UserError {}

/** Text that no template gives a meaning to. */
export const MARK = 'rlr7f3a9c';
export const QUESTION: Message = { role: 'user', content: '?' };
/** Such as <|im_start|> or [INST]. */
export const MARKER = /<[^<>\n]+>|\[\/?[A-Z_]+\]/g;

/** Templates differ in how they take a call: its arguments as an object or as JSON, and no words as "" or as null. */
interface CallForm {
  json: boolean;
  silence: '' | null;
}
const CALL_FORMS: CallForm[] = [false, true].flatMap((json) => [
  { json, silence: '' as const },
  { json, silence: null },
]);

function shaped(message: Message, form = CALL_FORMS[0]!): object {
  const { content, tool_calls: calls } = message;
  const asJson = ({ function: { name, arguments: given }, ...call }: MessageCall): MessageCall => ({
    ...call,
    function: { name, arguments: typeof given === 'string' ? given : spacedJson(given) },
  });
  return {
    ...message,
    // A null field is absent to a template.
    ...{ variables: null, weight: null },
    ...(calls && { content: content || form.silence, tool_calls: form.json ? calls.map(asJson) : calls }),
  };
}

/** Mistral's templates insist on nine letters or digits. */
const callId = (count: number): string => `call${String(count).padStart(5, '0')}`;

/** Numbers the calls and the results that have no id, each in their order. */
function withCallIds(messages: readonly Message[]): Message[] {
  let [calls, results] = [0, 0];
  return messages.map((message) => ({
    ...(message.role === 'tool' && { tool_call_id: callId(results++) }),
    ...message,
    ...(message.tool_calls && { tool_calls: message.tool_calls.map((call) => ({ id: callId(calls++), ...call })) }),
  }));
}

function withSystemInQuestion([system, ...rest]: readonly Message[], joint: string): Message[] {
  const last = rest.findLastIndex(({ role }) => role === 'user');
  return last < 0
    ? [system!, ...rest]
    : rest.with(last, { ...rest[last]!, content: system!.content + joint + rest[last]!.content });
}

function once<T>(compute: () => T): () => T {
  let known: { value: T } | undefined;
  return () => (known ??= { value: compute() }).value;
}

export function chatOf(template: Template): Chat {
  /** Empty where the template refuses. */
  function tryOut(messages: readonly object[], variables = {}): string {
    try {
      return template({ ...variables, messages, add_generation_prompt: false });
    } catch {
      return '';
    }
  }
  const tool = (name: string) => ({
    type: 'function',
    function: { name, description: '?', parameters: { type: 'object', properties: {}, required: [] } },
  });
  const calling = (value: string): Message => ({
    role: 'assistant',
    content: '',
    tool_calls: [{ id: callId(0), type: 'function', function: { name: 'f', arguments: { key: value } } }],
  });
  const listsTools = once(() => tryOut([QUESTION], { tools: [tool(MARK)] }).includes(MARK));
  const callForm = once(() =>
    CALL_FORMS.find((form) => tryOut([QUESTION, shaped(calling(MARK), form)]).includes(MARK)),
  );
  const showsResult = (more = {}): boolean => {
    const call = callForm() ? shaped(calling('?'), callForm()) : withCallsInContent(calling('?'));
    return tryOut([QUESTION, call, { role: 'tool', content: MARK, ...more }]).includes(MARK);
  };
  const showsResults = once(() => showsResult({ tool_call_id: callId(0) }));
  const needsCallIds = once(() => showsResults() && !showsResult());
  /** What the template puts between the system's words and the last question, if it drops them once that is answered. */
  const systemJoint = once(() => {
    const asked = ['system', 'user'].map((role) => ({ role, content: MARK }));
    const answered = tryOut([...asked, { role: 'assistant', content: '?' }]);
    const [, joint, rest] = tryOut(asked).split(MARK);
    return rest !== undefined && answered.split(MARK).length === 2 ? joint : undefined;
  });
  const [opening = '', between = '', closing = ''] = tryOut([
    { role: 'user', content: MARK },
    { role: 'assistant', content: MARK },
  ]).split(MARK);
  const markers = [...new Set([opening, between, closing].join('').match(MARKER))].filter(
    (marker) => !marker.includes('think'),
  );
  // The last marker before a completion, with the role's name.
  const header = between.replace(/\s*<\/?think>[^]*/, '').trim();

  function render(given: readonly Message[], options: Parameters<Chat['render']>[1] = {}): string {
    const { tools = variablesOf(given)?.tools, finished = false } = options;
    const variables = { ...variablesOf(given), ...(tools !== undefined && { tools }) };
    const calls = given.some(({ tool_calls }) => tool_calls);
    const form = calls ? callForm() : undefined;
    let messages = calls && !form ? given.map(withCallsInContent) : given;
    if (Array.isArray(tools) && !listsTools()) messages = withGuide(messages, tools);
    const results = messages.some(({ role }) => role === 'tool');
    if (results && !showsResults()) messages = withResultsFromUser(messages);
    if ((calls || results) && needsCallIds()) messages = withCallIds(messages);
    const joint = messages[0]?.role === 'system' ? systemJoint() : undefined;
    if (joint !== undefined) messages = withSystemInQuestion(messages, joint);
    const shown = messages.map((message) => shaped(message, form));
    return template({ ...variables, messages: shown, add_generation_prompt: !finished });
  }

  function rendered(messages: readonly Message[]): string | undefined {
    const [own, ...others] = messages.filter(({ role }) => role !== 'system');
    if (!own || others.length > 0) return undefined;
    const text = own.content;
    // A question that only mentions a marker does neither.
    const begins = markers.some((marker) => text.trimStart().startsWith(marker));
    const holdsTurn = markers.some((marker) => header.includes(marker)) && text.includes(header);
    const awaitsReply = holdsTurn && /^\s*(<think>\s*(<\/think>\s*)?)?$/.test(text.split(header).at(-1)!);
    const held = markers.filter((marker) => text.includes(marker));
    if (!awaitsReply && !(begins && held.length > 1 && held.some((marker) => header.includes(marker))))
      return undefined;
    if (messages.length > 1)
      throw new TemplateError(
        "the prompt is already in the chat template's form, so no system message can go before it",
      );
    return text;
  }

  return {
    get takesTools() {
      return listsTools();
    },
    opening,
    closing,
    render,
    rendered,
  };
}
