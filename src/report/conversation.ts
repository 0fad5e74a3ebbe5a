// A stored episode as a conversation.
import type { Tokenizer } from '../model/types.js';
import { callsOf } from '../parts/shared/episode/counts.js';
import { TURN_SEPARATOR } from '../parts/shared/episode/turns.js';
import type { ToolCall, Turn } from '../parts/shared/episode/types.js';
import type { StoredRollout } from '../store/rollouts.js';
import { mean } from '../util/numbers.js';
import type { FormulaValue } from '../util/formula.js';
import { spansOf } from './credit.js';
import type { Span } from './credit.js';

export interface SampleTurn extends Span {
  /** Its text by advantage. Null where that is unknown. */
  spans: Span[] | null;
  calls: Omit<ToolCall, 'text'>[];
  /** The results of its calls, and what the environment said. */
  observation: string;
  /** The environment's. */
  reward: number | null;
}

/** An evaluated episode has no advantages. */
export function plainTurn({ text, calls, observation, reward }: Turn): SampleTurn {
  const made = calls.map(({ name, arguments: given, failed, info }) => ({ name, arguments: given, failed, info }));
  return { text, advantage: null, spans: null, calls: made, observation, reward };
}

export function conversationOf(rollout: StoredRollout, tokenizer: Tokenizer | undefined): SampleTurn[] | undefined {
  return rollout.turns?.map((turn) => {
    const tokens = rollout.tokens.slice(turn.start, turn.end);
    const own = rollout.advantages?.slice(turn.start, turn.end);
    const advantage = own ? mean(own) : rollout.advantage;
    const advantages = own?.some((value) => value !== own[0]) ? own : null;
    const alone = {
      ...rollout,
      text: turn.text,
      tokens,
      finish: 'stop',
      advantage,
      advantages,
      written: null,
    } as const;
    return { ...plainTurn(turn), advantage, spans: spansOf(alone, tokenizer) };
  });
}

/** They spell all that the policy wrote. */
export function joinedSpans(turns: readonly SampleTurn[]): Span[] | null {
  if (turns.some(({ spans }) => spans === null)) return null;
  return turns.flatMap(({ spans }, at) => [...(at > 0 ? [{ text: TURN_SEPARATOR, advantage: null }] : []), ...spans!]);
}

/** What a condition can ask of an episode. A plain completion is one turn, with no call. */
export const EPISODE_FIELDS: Record<string, (turns: readonly Turn[]) => FormulaValue> = {
  turns: (turns) => Math.max(1, turns.length),
  calls: (turns) => callsOf({ turns }).length,
  failed_calls: (turns) => callsOf({ turns }).filter(({ failed }) => failed).length,
  observations: (turns) => turns.map(({ observation }) => observation).join('\n'),
};

export const turnsIn = (json: string | null | undefined): Turn[] => JSON.parse(json ?? '[]') as Turn[];
