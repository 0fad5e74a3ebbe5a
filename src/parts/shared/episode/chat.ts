// An episode as messages of the model's own chat template, with calls in JSON, XML or Python.
import { markedCallsIn } from '../../../grade/marked-calls.js';
import { typedValue, xmlCallIn } from '../../../grade/xml-calls.js';
import { asMessages, withResultsFromUser } from '../../../model/as-content.js';
import { MARK, QUESTION } from '../../../model/chat.js';
import { promptText } from '../../../model/prompt.js';
import type { Chat, Message, Tokenizer } from '../../../model/types.js';
import { isRecord } from '../../../util/collections.js';
import { UserError } from '../../../util/errors.js';
import { withoutReasoning } from '../../../util/text.js';
import { withoutSpecials } from './as-text.js';
import { declarationOf, objectIn } from './protocol.js';
import type { CallRequest, Observation, Prompt, Protocol } from './protocol.js';
import type { EpisodeSettings } from './settings.js';
import type { ToolFunction } from './types.js';

function requestFrom(call: Record<string, unknown> | null): CallRequest {
  const given = call?.arguments ?? call?.parameters ?? {};
  const parsed = typeof given === 'string' ? objectIn(given) : isRecord(given) ? given : null;
  return typeof call?.name === 'string' ? { name: call.name, arguments: parsed } : { name: '', arguments: null };
}

function requestIn(block: string, tools: readonly ToolFunction[]): CallRequest {
  const call = xmlCallIn(block);
  if (!call) return requestFrom(objectIn(block));
  const schemas = tools.find(({ name }) => name === call.name)?.parameters.properties ?? {};
  const entries = call.entries.map(([key, text]) => [key, typedValue(text, schemas[key])] as const);
  return { name: call.name, arguments: Object.fromEntries(entries) };
}

/** In `<tool_call>` tags, as a whole turn, as Llama 3 writes them, or after another marker. A thought calls nothing. */
function callsIn(turn: string, tokenizer: Tokenizer, tools: readonly ToolFunction[]): CallRequest[] {
  const spoken = withoutReasoning(turn);
  const blocks = spoken.split('</tool_call>').slice(0, -1);
  if (blocks.length > 0) return blocks.map((block) => requestIn(block.split('<tool_call>').at(-1)!, tools));
  // A special token may announce it, such as Llama's <|python_tag|>.
  const whole = objectIn(withoutSpecials(spoken, tokenizer));
  if (whole && 'name' in whole && ('arguments' in whole || 'parameters' in whole)) return [requestFrom(whole)];
  return markedCallsIn(spoken).map((call) => requestFrom(isRecord(call) ? call : null));
}

/** What one user says in a row is one message, after the tools' results. */
function messagesOf(observations: readonly Observation[], { takesTools }: Chat): Message[] {
  const results = observations.flatMap(({ from, text }) => (from === 'tool' ? { role: 'tool', content: text } : []));
  const said = observations.flatMap(({ from, text }) => (from === 'tool' ? [] : text));
  const messages = [...results, ...(said.length > 0 ? [{ role: 'user', content: said.join('\n') }] : [])];
  return takesTools ? messages : withResultsFromUser(messages);
}

export function chatProtocol(
  tokenizer: Tokenizer,
  tools: readonly ToolFunction[],
  settings: EpisodeSettings,
): Protocol {
  const { chat } = tokenizer;
  if (!chat) throw new UserError('environment.protocol is chat, but the model has no chat template. Set it to tags.');
  const declarations = settings.describe_tools && tools.length > 0 ? tools.map(declarationOf) : undefined;
  const render = (prompt: Prompt): string => promptText(chat, asMessages(prompt), declarations);
  return {
    kind: 'chat',
    stops: [],
    fences: ['tool_response', 'tool_call'],
    render,
    encode: (prompt) => tokenizer.encodeStart(render(prompt)),
    callsIn: (turn) => (tools.length > 0 ? callsIn(turn, tokenizer, tools) : []),
    between(observations, closed) {
      // Templates rewrite earlier turns, so only what follows a stand-in for the turn is taken from this one.
      const text = chat.render([QUESTION, { role: 'assistant', content: MARK }, ...messagesOf(observations, chat)]);
      const at = text.indexOf(MARK);
      if (at < 0)
        throw new UserError("the model's chat template leaves out earlier turns. Set environment.protocol to tags.");
      const ids = tokenizer.encodeFollowing(text.slice(at + MARK.length));
      const end = closed ? ids.findIndex((id) => tokenizer.stopIds.includes(id)) : -1;
      // The policy has already closed its turn, unless that id is the one that closes the observation.
      const closes = end >= 0 && withoutSpecials(tokenizer.decode(ids.slice(0, end)), tokenizer).trim() === '';
      return closes ? ids.slice(end + 1) : ids;
    },
  };
}
