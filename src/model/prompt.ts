// A prompt's messages as text, up to where the model goes on, and a completion as it goes on from there.
import { goingOnFrom, withReasoningInContent } from './as-content.js';
import { MARK, TemplateError } from './chat.js';
import { finishedText, markTurns, questionOf } from './turns.js';
import type { Chat, Message } from './types.js';

export const cameRendered = (chat: Chat, prompt: readonly Message[]): boolean =>
  chat.rendered(prompt.at(-1)?.role === 'assistant' ? prompt.slice(0, -1) : prompt) !== undefined;

/** A closing assistant turn is left open, as transformers' `continue_final_message` does. */
export function promptText(chat: Chat, messages: readonly Message[], tools?: readonly object[]): string {
  const last = messages.at(-1);
  if (last?.role !== 'assistant') return chat.rendered(messages) ?? chat.render(messages, { tools });
  const before = messages.slice(0, -1);
  const { content: said, reasoning_content: thought } = last;
  const begun = thought && !said ? `<think>\n${thought}` : withReasoningInContent(last).content;
  const [given, opensThought] = [chat.rendered(before), /^\s*<think>/.test(begun)];
  // A template would put a closed, empty thought before an open one.
  if (given !== undefined || begun === '' || (opensThought && !begun.includes('</think>'))) {
    const asked = given ?? chat.render(before, { tools });
    return (opensThought ? asked.replace(/<think>\s*(<\/think>\s*)?$/, '') : asked) + begun;
  }
  const [text, after] = finishedText(chat, [...before, { ...last, content: `${said}${MARK} ` }], tools).split(MARK);
  if (after === undefined) throw new TemplateError("the chat template leaves out the prompt's closing assistant turn");
  // One that trims its turns would have trimmed this.
  return after.startsWith(' ') ? text! : text!.trimEnd();
}

/** A turn's calls and its closing as the template writes them, after the turn's words or with none. */
function callsText(chat: Chat, question: Message, turn: Message, hasWords: boolean): string {
  const calling = { role: 'assistant', content: hasWords ? MARK : '', tool_calls: turn.tool_calls };
  const { text, spans } = markTurns(chat, [question, calling], [1]);
  const own = text.slice(...spans[0]!);
  const calls = hasWords ? own.split(MARK)[1] : own.replace(/^\s*(<think>\s*)?<\/think>\s*/, '');
  if (!calls?.includes(turn.tool_calls![0]!.function.name))
    throw new TemplateError(
      'the chat template cannot write a tool call after the words that the completion begins with',
    );
  return calls;
}

/** The text of `turn`, with its closing, after `before`, which is the prompt `asked` as text. */
export function completionText(chat: Chat, asked: readonly Message[], before: string, turn: Message): string {
  const begun = asked.at(-1)?.role === 'assistant' ? asked.at(-1) : undefined;
  const said = begun?.content ?? '';
  const inThought = said === '' ? Boolean(begun?.reasoning_content) : /^\s*<think>(?![^]*<\/think>)/.test(said);
  // The spaces where the two meet, which the template or the tags around a thought have trimmed.
  const ending = said.slice(said.trimEnd().length);
  const gap =
    (before.endsWith(ending) ? '' : ending) + (inThought ? /^\s*/.exec(turn.reasoning_content ?? '')![0] : '');
  const words = goingOnFrom(inThought ? '<think>' : before, withReasoningInContent(turn).content);
  const hasWords = turn.content !== '' || (said !== '' && !inThought);
  return gap + words + (turn.tool_calls?.length ? callsText(chat, questionOf(asked), turn, hasWords) : chat.closing);
}
