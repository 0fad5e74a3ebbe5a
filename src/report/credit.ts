// Where in a stored completion the credit went: each token's advantage, and each step's rewards.
import { openModel } from '../eval/named-models.js';
import { spokenTokens, startOfSpelled } from '../model/completion-text.js';
import { spellings } from '../model/token-text.js';
import type { Tokenizer } from '../model/types.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { modelAt } from '../store/model-names.js';
import type { StoredRollout } from '../store/rollouts.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { groupBy } from '../util/collections.js';
import { unlessRefused } from '../util/errors.js';
import { mean } from '../util/numbers.js';
import { supervise } from '../util/reporter.js';

/** Neighbouring tokens with one advantage. It is null for text that the policy was given, or was not trained on. */
export interface Span {
  text: string;
  advantage: number | null;
}

export interface SampleStep extends Span {
  /** By the name of each reward that scored a step ending here. */
  rewards: Record<string, number | null>;
}

const differsByToken = ({ advantages, written }: StoredRollout): boolean => advantages !== null || written !== null;

/** Undefined where none of the rollouts needs one, or the run's models are gone. */
export async function tokenizerFor(
  store: Store,
  run: Run,
  rollouts: readonly StoredRollout[],
): Promise<Tokenizer | undefined> {
  if (!rollouts.some(differsByToken)) return undefined;
  const latest = modelAt(store, run, listCheckpoints(run.folder).at(-1)?.step ?? 0);
  return (await openModel(store, latest, supervise({}), false).catch(unlessRefused))?.tokenizer;
}

function advantageAt({ advantages, advantage, written }: StoredRollout, token: number): number | null {
  return written?.[token] === 0 ? null : (advantages?.[token] ?? advantage);
}

/** They spell the completion. The tokens that stopped it may have no text. Null where its tokens differ, but cannot be told apart. */
export function spansOf(rollout: StoredRollout, tokenizer: Tokenizer | undefined): Span[] | null {
  const { text, tokens, advantage } = rollout;
  if (!differsByToken(rollout)) return [{ text, advantage }];
  if (!tokenizer) return null;
  const pieces = spellings(tokenizer, spokenTokens(tokenizer, rollout));
  const spelled = pieces.join('');
  let at = startOfSpelled(text, spelled);
  if (at < 0 || !spelled.startsWith(text.slice(at))) return null;
  const opening = text.slice(0, at);
  const spans: Span[] = opening ? [{ text: opening, advantage: null }] : [];
  tokens.forEach((_, token) => {
    const [own, last] = [advantageAt(rollout, token), spans.at(-1)];
    const piece = text.slice(at, (at += pieces[token]?.length ?? 0));
    if (last?.advantage === own) last.text += piece;
    else if (pieces[token] !== '') spans.push({ text: piece, advantage: own });
  });
  return spans;
}

/** Cut wherever any reward ended a step. A step's advantage is the mean over the tokens that the policy wrote. */
export function stepsOf(rollout: StoredRollout): SampleStep[] {
  const scored = Object.entries(rollout.scores).flatMap(([name, { steps = [] }]) =>
    steps.map((step) => ({ name, ...step })),
  );
  const cuts = [...groupBy(scored, ({ characters }) => characters)].sort(([a], [b]) => a - b);
  return cuts.map(([end, own], at) => {
    const [start, [before] = []] = cuts[at - 1] ?? [0];
    const advantages: number[] = [];
    for (let token = before?.tokens ?? 0; token < (own.at(-1)!.tokens ?? 0); token++) {
      const advantage = advantageAt(rollout, token);
      if (advantage !== null) advantages.push(advantage);
    }
    return {
      text: rollout.text.slice(start, end),
      advantage: advantages.length > 0 ? mean(advantages) : null,
      // A reward's further steps that end here are empty, so the text is its first one's.
      rewards: Object.fromEntries([...groupBy(own, ({ name }) => name)].map(([name, [first]]) => [name, first!.value])),
    };
  });
}
