// How to read the scalar heads of a reward model or a PRM.
import type { ChatSetting } from './spec.js';

export interface ScorerCard {
  /** A reward model scores a whole completion. A PRM gives the logit that the step which has just ended is right. */
  kind: 'reward-model' | 'prm';
  /** Outputs are laid out [head][member]. The first head is the score. */
  heads: string[];
  members: number;
  chat: ChatSetting;
  /** Makes the prompt that it reads from `{prompt}` and `{answer}`. */
  template?: string;
  /** A PRM's: follows each step. */
  separator?: string;
  /** A reward model's that writes a critique before it scores: how it is asked for one. */
  critique?: { max_tokens: number; criteria?: string; template?: string; fence?: boolean };
}

export interface Scorer extends ScorerCard {
  /** As in transformers, a reward model is read at the last token that is not this one. */
  padId?: number;
}

export const outputsOf = ({ heads, members }: ScorerCard): number => heads.length * members;
