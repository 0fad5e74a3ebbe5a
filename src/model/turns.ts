// Where the assistant's turns stand in a rendered conversation. Few templates mark them, so each is found by rendering
// the conversation up to it: it starts after the generation prompt, and ends where that shorter conversation does.
import { sum } from '../util/numbers.js';
import { goingOnFrom, splitReasoning, variablesOf, withReasoningInContent } from './as-content.js';
import { MARK, MARKER, QUESTION } from './chat.js';
import type { Chat, Message } from './types.js';

/** In characters. */
export type Span = [start: number, end: number];

export interface MarkedText {
  text: string;
  /** In order. */
  spans: Span[];
}

/** As long as the tag, so that offsets hold when it is put back. */
const HIDDEN_CLOSE = '</th\ue000nk>';

/** The characters that both begin with, less a marker that only begins alike. */
function sharedStart(a: string, b: string): number {
  if (b.startsWith(a)) return a.length;
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  const open = /<[^<>\s]*$/.exec(a.slice(Math.max(0, length - 40), length));
  return length - (open?.[0].length ?? 0);
}

/** Where `part` ends in `region`, at its first or last place there. A template may have rewritten all but its end. */
function endWithin(part: string, region: string, find: 'indexOf' | 'lastIndexOf'): number {
  if (region.startsWith(part)) return part.length;
  let [low, high] = [0, Math.min(part.length, region.length)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (region.includes(part.slice(-middle))) low = middle;
    else high = middle - 1;
  }
  return region[find](part.slice(part.length - low)) + low;
}

export const withoutEnding = (text: string, ending: string): string =>
  text.endsWith(ending) ? text.slice(0, text.length - ending.length) : text;

/** The generation prompt that follows a closed completion. Some templates write one even in a finished conversation. */
function headerAfterReply(chat: Chat, question: Message): string {
  const after = (...more: Message[]): string =>
    chat
      .render([question, { role: 'assistant', content: MARK }, ...more])
      .split(MARK)
      .at(-1)!;
  const text = after();
  const shared = text.slice(0, sharedStart(text, after(QUESTION)));
  // What every role's turn opens with, such as <|im_start|>, comes after the marker that closes the completion.
  const markers = [...shared.matchAll(MARKER)];
  return text.slice(markers.length > 1 ? markers.at(-1)!.index : shared.length);
}

const hideCloses = (text: string): string => text.replaceAll('</think>', HIDDEN_CLOSE);
const showCloses = (text: string): string => text.replaceAll(HIDDEN_CLOSE, '</think>');
const countCloses = (text: string): number => text.split('</think>').length - 1;

/** Whether the text has both a turn's reasoning and its words, which may repeat that. */
function holdsAll(text: string, turn: Message): boolean {
  const { reasoning, spoken } = splitReasoning(turn);
  const at = showCloses(text).lastIndexOf(spoken.trim());
  return at >= 0 && text.slice(0, at).includes(reasoning);
}

/**
 * The turn in a form of which the template shows all, and once. Templates cut content at `</think>`: DeepSeek-R1's
 * drops every thought, and Qwen3's what lies between two.
 */
function shownWhole(chat: Chat, turn: Message, question: Message): Message {
  if (!turn.reasoning_content && !turn.content.includes('</think>')) return turn;
  const { reasoning, spoken } = splitReasoning(turn);
  const apart = { ...turn, content: hideCloses(spoken), reasoning_content: reasoning || undefined };
  const inline = withReasoningInContent(apart);
  const textOf = (form: Message): string => chat.render([question, form], { finished: true });
  const shows = (form: Message): boolean => {
    const text = textOf(form);
    return holdsAll(text, turn) && countCloses(text) <= 1 + countCloses(spoken);
  };
  const lacksOpening = reasoning !== '' && !turn.reasoning_content && !turn.content.includes('<think>');
  const given = lacksOpening ? [] : [turn];
  return (
    [...given, apart, inline].find(shows) ??
    // With thinking off, SmolLM3's puts an empty thought before every turn, whatever its form.
    given.find((form) => holdsAll(textOf(form), turn)) ?? { ...inline, content: hideCloses(inline.content) }
  );
}

export const questionOf = (messages: readonly Message[]): Message => ({
  ...QUESTION,
  variables: variablesOf(messages),
});

/** A finished conversation, with all that its last turn says. */
export function finishedText(chat: Chat, messages: readonly Message[], tools?: readonly object[]): string {
  const last = shownWhole(chat, messages.at(-1)!, questionOf(messages));
  return showCloses(chat.render(messages.with(-1, last), { tools, finished: true }));
}

/** A turn's places in the whole text: the end of the message before it, the end of its generation prompt, its own end. */
interface Place {
  at: number;
  after: number;
  start: number;
  end: number;
  /** Its generation prompt, which the template may not have written in full. */
  opening: string;
}

/**
 * The conversation as the template renders it, with the turns at these indices marked. A template such as Qwen3's
 * drops the reasoning of earlier turns. Each marked turn is then written as it is when it comes last, as in TRL.
 */
export function markTurns(chat: Chat, given: readonly Message[], turns: readonly number[]): MarkedText {
  const question = questionOf(given);
  const messages = given.map((turn, at) => (turns.includes(at) ? shownWhole(chat, turn, question) : turn));
  const upTo = (count: number, finished = false): string => chat.render(messages.slice(0, count), { finished });
  const whole = upTo(messages.length, true);

  const opened = chat.render([question]);
  const generationPrompt = opened.slice(sharedStart(opened, chat.render([question], { finished: true })));

  function startOf(at: number, text: string, limit: number): Pick<Place, 'after' | 'start' | 'opening'> {
    const asked = upTo(at);
    const history = withoutEnding(asked, generationPrompt);
    const after = endWithin(history, text.slice(0, limit), 'lastIndexOf');
    const opening = asked.slice(history.length);
    return { after, start: after + sharedStart(opening, text.slice(after)), opening };
  }

  function endOf(at: number, start: number, limit: number): number {
    if (at === messages.length - 1) return whole.length;
    // Not as finished: some templates then end with a token that a turn in the middle lacks.
    const own = withoutEnding(upTo(at + 1), headerAfterReply(chat, question));
    if (whole.startsWith(own)) return own.length;
    // Its words and its closing, which stand in the whole text whatever became of its thought.
    const said = own
      .slice(startOf(at, own, own.length).start)
      .split('</think>')
      .at(-1)!
      .trimStart();
    return start + endWithin(said, whole.slice(start, limit), 'indexOf');
  }

  // From the last turn back, so that the next one bounds each search, also where that is not trained on.
  const places: Place[] = [];
  let next = { at: messages.length, after: whole.length };
  for (let at = messages.length - 1; at >= (turns[0] ?? Infinity); at--) {
    if (messages[at]!.role !== 'assistant') continue;
    const limit = next.after - sum(messages.slice(at + 1, next.at).map(({ content }) => content.trim().length));
    const place = { at, ...startOf(at, whole, limit) };
    if (turns.includes(at)) places.unshift({ ...place, end: endOf(at, place.start, limit) });
    next = place;
  }

  const losesReasoning = places.some(
    ({ at, start, end }) => splitReasoning(given[at]!).reasoning && !holdsAll(whole.slice(start, end), given[at]!),
  );
  const spans: Span[] = [];
  let [text, copied] = ['', 0];
  for (const place of places) {
    const isLast = losesReasoning || place === places.at(-1);
    const own = losesReasoning ? upTo(place.at + 1, true) : whole;
    const { after, start, end, opening } =
      own === whole ? place : { ...startOf(place.at, own, own.length), end: own.length };
    let [header, said] = [own.slice(after, start), own.slice(start, end)];
    // A model that is never shown the thought that its prompts open does not learn to close it.
    if (isLast && header !== opening && !splitReasoning(given[place.at]!).reasoning)
      [header, said] = [opening, goingOnFrom(opening, said)];
    text += whole.slice(copied, place.after) + header + said;
    spans.push([text.length - said.length, text.length]);
    copied = place.end;
  }
  return { text: showCloses(text + whole.slice(copied)), spans };
}
