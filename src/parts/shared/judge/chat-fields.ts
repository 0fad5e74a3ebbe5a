// A conversation as the fields of a /chat/completions request.
import type { Message, MessageCall } from '../../../model/types.js';

/** The API takes arguments as JSON text, and pairs each result with its call by an id, which a file may lack. */
function asSent(messages: readonly Message[]): object[] {
  let unanswered: string[] = [];
  return messages.map(({ role, content, reasoning_content, tool_calls: calls, tool_call_id: answers, name }, at) => {
    const sent = { role, content, ...(reasoning_content && { reasoning_content }), ...(name && { name }) };
    if (role === 'tool') return { ...sent, tool_call_id: answers ?? unanswered.shift() };
    if (!calls) return sent;
    // Mistral's templates insist on nine letters or digits.
    unanswered = calls.map(({ id }, index) => id ?? `c${String(at * 1000 + index).padStart(8, '0')}`);
    const written = ({ type, function: { name, arguments: given } }: MessageCall, index: number) => ({
      id: unanswered[index],
      type,
      function: { name, arguments: typeof given === 'string' ? given : JSON.stringify(given) },
    });
    return { ...sent, tool_calls: calls.map(written) };
  });
}

/** A row's other template variables, and a reply to be continued, are asked for as vLLM and SGLang take them. */
export function chatFields(messages: readonly Message[]): Record<string, unknown> {
  const { tools, ...others } = messages.find(({ variables }) => variables)?.variables ?? {};
  return {
    ...(tools !== undefined && { tools }),
    ...(Object.keys(others).length > 0 && { chat_template_kwargs: others }),
    ...(messages.at(-1)?.role === 'assistant' && { continue_final_message: true, add_generation_prompt: false }),
    messages: asSent(messages),
  };
}
