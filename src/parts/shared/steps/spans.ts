// A rollout as the rows that a step formula runs over, and what the formula knows of each.
import { range } from '../../../util/collections.js';
import type { FormulaValue } from '../../../util/formula.js';
import { mean } from '../../../util/numbers.js';
import type { ScoredRollout } from '../../seams.js';
import { signalsOf } from './summaries.js';

/** A step of a rollout. Its text is unknown where a reward scores single tokens. */
export interface ScoredStep {
  tokens: number;
  characters?: number;
  value: number | null;
}

export interface Signal {
  steps: readonly ScoredStep[];
  before?: number;
}

/** A step, or one token of a step. */
export interface Span {
  /** The places of its tokens in the rollout: only those that the policy wrote, and at least one. */
  places: number[];
  /** Its first token's number among those that the policy wrote, from 1. */
  token: number;
  step: StepFacts;
}

interface StepFacts {
  score: number | null;
  change: number | null;
  gain: number | null;
  position: number;
  tokens: number;
  /** The place after its last token, given ones included. */
  end: number;
  text?: string;
  previousText?: string;
}

export interface Reply {
  rollout: ScoredRollout;
  signal: Signal;
  writtenTokens: number;
  /** [token][2]: the log-probabilities of the policy's two likeliest ids. */
  topTwo?: Float32Array;
}

/** A missing reward gives one step with no score. */
export function signalOf({ scores, tokens }: ScoredRollout, reward: string): Signal {
  const score = scores[reward]!;
  const values = signalsOf(score, reward);
  if (!values) return { steps: [{ tokens: tokens.length, value: null }] };
  const steps = values.map((value, at) => {
    const end = score.steps ? score.steps[at]!.tokens : at + 1;
    if (end === undefined || end > tokens.length)
      throw new Error(`step ${at + 1} of the reward "${reward}" does not end on one of the rollout's tokens`);
    return { tokens: end, characters: score.steps?.[at]!.characters, value };
  });
  return { steps, before: score.before };
}

export function spansOf(
  { rollout: { text, written }, signal: { steps, before } }: Reply,
  per: 'step' | 'token',
): Span[] {
  let [latest, best, token] = [before, before, 1];
  let previousText: string | undefined;
  return steps.flatMap(({ tokens: end, characters, value }, at) => {
    const start = steps[at - 1]?.tokens ?? 0;
    const places = range(end - start)
      .map((offset) => start + offset)
      .filter((place) => written?.[place] !== 0);
    const step: StepFacts = {
      score: value,
      change: value === null ? null : value - (latest ?? value),
      gain: value === null ? null : Math.max(0, value - (best ?? value)),
      position: at + 1,
      tokens: places.length,
      end,
      text: characters === undefined ? undefined : text.slice(steps[at - 1]?.characters ?? 0, characters),
      previousText,
    };
    previousText = step.text;
    if (value !== null) [latest, best] = [value, Math.max(value, best ?? value)];
    const pieces = per === 'token' ? places.map((place) => [place]) : places.length > 0 ? [places] : [];
    return pieces.map((own) => ({ places: own, token: (token += own.length) - own.length, step }));
  });
}

/** The share of two texts' words that both have. */
function overlap(a: string, b: string): number {
  const [first, second] = [a, b].map((text) => new Set(text.toLowerCase().match(/\S+/g))) as [Set<string>, Set<string>];
  const shared = [...first].filter((word) => second.has(word)).length;
  return shared / Math.max(1, first.size + second.size - shared);
}

/** The names that every step formula has. docs/credit.md describes them. */
export const STEP_FACTS = new Map<string, (span: Span, completion: Reply) => FormulaValue>([
  ['score', ({ step }) => step.score],
  ['change', ({ step }) => step.change],
  ['gain', ({ step }) => step.gain],
  ['before', (_, { signal }) => signal.before ?? null],
  ['position', ({ step }) => step.position],
  ['steps', (_, { signal }) => signal.steps.length],
  ['text', ({ step }) => step.text ?? null],
  ['overlap', ({ step: { text, previousText = '' } }) => (text === undefined ? null : overlap(text, previousText))],
  ['token', ({ token }) => token],
  ['step_tokens', ({ step }) => step.tokens],
  ['tokens', (_, { writtenTokens }) => writtenTokens],
  ['prompt_tokens', (_, { rollout }) => rollout.context.length],
  ['outcome', (_, { rollout }) => rollout.outcome],
  ['reward', (_, { rollout }) => rollout.reward],
  ['advantage', ({ places }, { rollout }) => mean(places.map((place) => rollout.advantages![place]!))],
]);
