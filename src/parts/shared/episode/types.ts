// Episodes: the policy writes a turn, tools or an environment answer it, and so on until one of them ends it.
import type { Problem } from '../../../data/types.js';
import type { GenerateOptions, Generation, ModelHandle, Tokenizer } from '../../../model/types.js';

type Eventually<T> = T | Promise<T>;

/** Facts for rewards to read, as plain JSON data. They are stored, and never shown to the policy. */
export type Info = Record<string, unknown>;

export interface EpisodeContext {
  problem: Problem;
  /** This episode's own. Whatever is random in it must derive from this or from the problem. */
  seed: number;
  /** False in an evaluation. */
  training: boolean;
  /** A frozen model that the part lists in `models`. The policy is busy with the episodes, and cannot be asked. */
  model(name: string): Promise<ModelHandle>;
  signal?: AbortSignal;
}

export interface ToolResult {
  text: string;
  /** The call went wrong, and `text` tells the policy how. A tool throws only for what must stop the run. */
  failed?: boolean;
  /** It failed through no fault of the policy's, so the episode's rewards are missing. */
  outage?: boolean;
  info?: Info;
}

export interface ToolFunction {
  /** Also its tag, as in `<search>...</search>`. */
  name: string;
  description: string;
  /** A JSON schema, which the arguments have passed. Between tags, plain text fills a lone required string. */
  parameters: { type: 'object'; properties: Record<string, object>; required?: string[] };
  /** What the chat template is given, where that is not just the three above. */
  declaration?: object;
  call(args: Record<string, unknown>, context: EpisodeContext): Eventually<string | ToolResult>;
}

export interface ToolCall extends ToolResult {
  name: string;
  /** Null where they could not be read. */
  arguments: Record<string, unknown> | null;
  /** It never reached a tool, so `text` is rlr's own complaint. */
  refused?: boolean;
}

/** An environment's answer to a turn. */
export interface Reaction {
  /** What the policy is shown next. With none, and no tool call, the episode is done. */
  observation?: string;
  reward?: number;
  done?: boolean;
  /** Decides accuracy, instead of the task's checker. The latest one counts. */
  success?: boolean;
  /** The observation only says how to act, and is no output of the world. */
  warning?: boolean;
  /** The move that it read from the turn, without the thought before it. */
  action?: string;
  info?: Info;
}

export type Ending = Pick<Reaction, 'reward' | 'success' | 'info'>;

export interface Episode {
  /** Added to the prompt. */
  observation?: string;
  /** Its own tools, where they are not all of the environment's. */
  functions?: readonly ToolFunction[];
  /** Called on every turn, after any tools that the turn called. */
  step(text: string, calls: readonly ToolCall[]): Eventually<Reaction>;
  /** Called after the last turn, whose record it adds to. */
  end?(): Eventually<Ending>;
  /** Called once, however the episode ends. */
  close?(): Eventually<void>;
}

export interface Turn extends Pick<Reaction, 'success' | 'warning' | 'action' | 'info'> {
  /** The policy wrote the rollout's tokens from `start` up to `end`. Those from there to the next turn were given. */
  start: number;
  end: number;
  text: string;
  calls: ToolCall[];
  /** The tools' results and the environment's words. The last turn's is on record, but not among the tokens. */
  observation: string;
  /** The environment's. Null where it gave none. */
  reward: number | null;
  /** On an evaluated episode's first turn: the environment's first observation, as a bench's prompts are not stored. */
  opening?: string;
  /** As in TRL, the first observation follows the prompt at once, and Python rewards get each turn as a message. */
  likeTrl?: true;
}

export interface Played extends Omit<Generation, 'given' | 'surplus'> {
  context: number[];
  written: Uint8Array;
  text: string;
  turns: Turn[];
  success?: boolean;
}

export interface Opening {
  problem: Problem;
  seed: number;
  /** Of the whole episode. */
  maxTokens: number;
}

export interface PlayOptions
  extends
    Pick<
      GenerateOptions,
      'temperature' | 'topK' | 'topP' | 'minP' | 'stops' | 'inOrder' | 'onTokens' | 'signal' | 'traced'
    >,
    Pick<EpisodeContext, 'training' | 'model'> {
  /**
   * Called as each episode ends, in no fixed order. Null is for one whose prompt fills the model's context.
   * `opening` is the environment's first observation, with which the played problem's prompt ends.
   */
  onEnd(index: number, played: (Played & { problem: Problem }) | null, opening?: string): void;
  /** Called with each turn of any episode, once it has been answered. */
  onTurn?: (turn: Turn) => void;
}

export interface Player {
  /** The same tokenizer, but its prompts describe the tools. */
  prompting(tokenizer: Tokenizer): Tokenizer;
  play(model: ModelHandle, openings: readonly Opening[], options: PlayOptions): Promise<void>;
}
