// What passes between a part and its judge.
import type { JudgePrompt } from '../../../data/judge-prompt.js';
import type { StandIn } from '../../../data/types.js';
import type { Message } from '../../../model/types.js';

export interface Question extends JudgePrompt {
  /** Asks for no text, but for how likely the answer is to open with each of these words. */
  labels?: readonly string[];
  /** Above temperature 0, equal questions get answers of their own only where this differs. */
  draw?: number;
  /** What the task's stand-in answers: the text that a flawless LLM would write, or undefined if it cannot tell. */
  standIn?: (standIn: StandIn) => string | undefined;
}

export interface Reply {
  text: string;
  /** It reached the limit on tokens. */
  cutOff: boolean;
  /** For each of the question's `labels`. They need not add up to 1. */
  probabilities?: number[];
}

export type Answer = Reply | { failure: string };

export interface Usage {
  promptTokens: number;
  completionTokens: number;
}

/** A question as a model gets it. */
export interface Request {
  messages: Message[];
  labels?: readonly string[];
  temperature: number;
  maxTokens: number;
  seed: number;
  stop?: readonly string[];
}
