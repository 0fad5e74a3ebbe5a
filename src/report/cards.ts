// Samples as a page shows them. assets/report/cards.js draws them.
import type { SampleTurn } from './conversation.js';
import type { Span } from './credit.js';
import type { Sample } from './sample.js';
import { splitPrompt } from './search.js';

const LONGEST_TEXT = 3000;
const MOST_STEPS = 40;
const LONGEST_STEP = 120;
/** However many turns share `LONGEST_TEXT`. */
const LEAST_OF_A_TURN = 200;

export interface Card extends Sample {
  /** Without its system prompt. */
  prompt: string | null;
  /** An index into `systems`, or -1. */
  system: number;
}

export interface Cards {
  cards: Card[];
  /** Each system prompt, once. */
  systems: string[];
}

export function cardsOf(samples: readonly Sample[]): Cards {
  const prompts = samples.map(({ prompt }) => (prompt === null ? undefined : splitPrompt(prompt)));
  const systems = [...new Set(prompts.flatMap((prompt) => prompt?.system ?? []))];
  const cards = samples.map((sample, at) => ({
    ...sample,
    prompt: prompts[at]?.rest ?? null,
    system: systems.indexOf(prompts[at]?.system as string),
  }));
  return { cards, systems };
}

/** Keeps both ends, since the answer comes last. */
function shorten(text: string, longest = LONGEST_TEXT): string {
  if (text.length <= longest) return text;
  const half = longest / 2;
  return `${text.slice(0, half)}\n[… ${text.length - longest} characters left out …]\n${text.slice(-half)}`;
}

/** A long completion keeps only its beginning in colour. */
function shortenSpans(spans: readonly Span[]): Span[] {
  let length = 0;
  const coloured = spans.filter(({ text }) => (length += text.length) <= LONGEST_TEXT);
  const rest = shorten(
    spans
      .slice(coloured.length)
      .map(({ text }) => text)
      .join(''),
  );
  return [
    ...coloured.map(({ text, advantage }) => ({ text, advantage: advantage && Number(advantage.toPrecision(3)) })),
    ...(rest ? [{ text: rest, advantage: 0 }] : []),
  ];
}

function shortenTurns(turns: readonly SampleTurn[]): SampleTurn[] {
  const longest = Math.max(LEAST_OF_A_TURN, 2 * Math.floor(LONGEST_TEXT / turns.length / 2));
  return turns.map((turn) => ({
    ...turn,
    text: shorten(turn.text, longest),
    spans: turn.text.length <= longest && turn.spans?.length !== 1 ? turn.spans : null,
    calls: turn.calls.map(({ name, failed }) => ({ name: name.slice(0, LONGEST_STEP), failed, arguments: null })),
    observation: shorten(turn.observation, longest),
  }));
}

function abridge(sample: Card): Card {
  const rewards = Object.entries(sample.rewards).map(([name, { value, extracted, reason }]) => [
    name,
    { value, extracted: extracted && shorten(extracted), reason: reason && shorten(reason) },
  ]);
  return {
    ...sample,
    prompt: sample.prompt && shorten(sample.prompt),
    answer: sample.answer && shorten(sample.answer),
    text: shorten(sample.text),
    turns: sample.turns && shortenTurns(sample.turns),
    spans: !sample.turns && sample.spans && sample.spans.length > 1 ? shortenSpans(sample.spans) : null,
    steps: sample.steps.slice(0, MOST_STEPS).map((step) => ({ ...step, text: step.text.slice(0, LONGEST_STEP) })),
    rewards: Object.fromEntries(rewards) as Sample['rewards'],
  };
}

/** For a page that holds hundreds. */
export const abridged = ({ cards, systems }: Cards): Cards => ({
  cards: cards.map(abridge),
  systems: systems.map((system) => shorten(system)),
});
