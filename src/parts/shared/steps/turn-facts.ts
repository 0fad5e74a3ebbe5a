// What a step formula knows of a step's turn, and of how sure the policy was. docs/credit.md describes the names.
import type { FormulaValue } from '../../../util/formula.js';
import { canonicalJson } from '../../../util/hash.js';
import { mean } from '../../../util/numbers.js';
import type { BatchContext, Group, Turn } from '../../seams.js';
import type { Reply, Span } from './spans.js';

type Fact = (span: Span, completion: Reply) => FormulaValue;

export const INFO_NAME = /\binfo\.\w+/g;

const turnOf = ({ places }: Span, { rollout }: Reply): Turn | undefined =>
  rollout.turns?.find(({ end }) => end > places[0]!);

/** A fact of the turn's end belongs to the step that ends it, so that it is counted once. */
const onTurnEnd =
  (read: (turn: Turn) => FormulaValue): Fact =>
  (span, completion) => {
    const turn = turnOf(span, completion);
    return turn && span.step.end >= turn.end ? read(turn) : null;
  };

const actionOf = onTurnEnd(({ action, calls }) => {
  if (action !== undefined) return action.trim();
  const isReadable = calls.length > 0 && calls.every((call) => call.arguments !== null);
  return isReadable ? canonicalJson(calls.map((call) => [call.name, call.arguments])) : null;
});

const ranked =
  (rank: number): Fact =>
  ({ places }, { topTwo }) =>
    mean(places.map((place) => Math.exp(topTwo![2 * place + rank]!)));

const FACTS = new Map<string, Fact>([
  ['sample', (_, { rollout }) => rollout.sample],
  ['action', (span, completion) => actionOf(span, completion) ?? span.step.text?.trim() ?? null],
  ['observation', onTurnEnd(({ observation }) => observation)],
  ['turn_reward', onTurnEnd(({ reward }) => reward)],
  ['entropy', ({ places }, { rollout }) => mean(places.map((place) => rollout.entropies[place]!))],
  ['top_prob', ranked(0)],
  ['second_prob', ranked(1)],
]);

/** Whether only an environment gives this fact a value. */
export const needsEpisode = (name: string): boolean => /^(info\.|observation$|turn_reward$)/.test(name);

export const TURN_FACT_NAMES = [...FACTS.keys()];

/** Undefined for a name that is none of these. */
export function turnFact(name: string): Fact | undefined {
  if (!name.startsWith('info.')) return FACTS.get(name);
  return onTurnEnd(({ info = {} }) => {
    const value = info[name.slice('info.'.length)];
    if (typeof value === 'boolean') return Number(value);
    return typeof value === 'number' || typeof value === 'string' ? value : null;
  });
}

/** Each rollout's `Reply.topTwo`, which costs a pass of the policy, if any of these names needs it. */
export async function topTwoFor(
  names: readonly string[],
  rollouts: Group,
  context: BatchContext,
): Promise<Float32Array[]> {
  if (!names.includes('top_prob') && !names.includes('second_prob')) return [];
  const { temperature, signal } = context;
  const outputs = await (await context.model('policy')).score(rollouts, { temperature, alternatives: 2, signal });
  return outputs.map(({ alternativeLogProbs }) => alternativeLogProbs!);
}
