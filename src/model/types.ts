// The plain-data calls that a model answers. Behind a handle can stand one device, several processes or a server.

import type { Scorer } from './scorer.js';
import type { Trace } from './trace.js';

export type { Trace };

export interface MessageCall {
  id?: string;
  type: 'function';
  /** The arguments are text only where they are not JSON. */
  function: { name: string; arguments: Record<string, unknown> | string };
}

/** As chat templates read it. */
export interface Message {
  role: string;
  /** Empty where a turn only calls tools. */
  content: string;
  reasoning_content?: string;
  tool_calls?: MessageCall[];
  /** Of an assistant's turn that is shown but never trained on, as in OpenAI's fine-tuning files. */
  weight?: 0;
  /** Of a tool's result. */
  tool_call_id?: string;
  name?: string;
  /**
   * The row's variables for the chat template, such as `tools`. The first message that is no system message carries them,
   * so that they follow a prompt wherever it goes.
   */
  variables?: Record<string, unknown>;
}

/** A model's chat template. */
export interface Chat {
  /** Whether it lists tools. Where it has no place for tools, calls or results, they become a message's text. */
  readonly takesTools: boolean;
  /** What it writes before the first question, and after the last completion. */
  readonly opening: string;
  readonly closing: string;
  /** Ends where the model's next turn begins, unless it is `finished`. */
  render(messages: readonly Message[], options?: { tools?: readonly object[]; finished?: boolean }): string;
  /** The text of a prompt that is in the template's form already. */
  rendered(messages: readonly Message[]): string | undefined;
}

export interface Tokenizer {
  /** Ids at or above this are padding rows of the model's head: they are never sampled or scored. */
  readonly size: number;
  readonly stopIds: readonly number[];
  /** The id that closes a completion. */
  readonly endId: number;
  /** The texts that `encode` turns into special ids. */
  readonly specialTexts: readonly string[];
  /** Text becomes a user's turn where the model has a chat template, and stays as it is where it has none. */
  renderPrompt(prompt: string | readonly Message[]): string;
  /** The ids of the rendered prompt, with exactly one BOS where the model expects it. */
  encodePrompt(prompt: string | readonly Message[]): number[];
  readonly chat?: Chat;
  /** Adds no special tokens. */
  encode(text: string): number[];
  /** Rendered text that begins a sequence. */
  encodeStart(text: string): number[];
  /** Text that follows other ids. SentencePiece would put a space before it. */
  encodeFollowing(text: string): number[];
  /** The text of a special or otherwise added token. */
  readonly addedText: (id: number) => string | undefined;
  /** Spells special tokens too, except those that end a completion or pad one. */
  decode(ids: readonly number[]): string;
}

export interface Sampling {
  /** 0 is greedy. */
  temperature: number;
  /** 0 keeps every token. */
  topK: number;
  topP: number;
  /** Keeps the tokens that are at least this share as probable as the likeliest. */
  minP?: number;
}

export interface GenerationRequest {
  /** Requests whose contexts begin alike compute that beginning once. */
  context: readonly number[];
  maxTokens: number;
  /** Alone decides this completion's random draws. */
  seed: number;
  /** How many of the context's last ids are the start of the completion. A stop string may begin among them. */
  begun?: number;
}

export interface EndedTurn extends Pick<Generation, 'tokens' | 'finish' | 'surplus'> {
  /** The most ids that can be given before the next turn. */
  room: number;
}

/** Makes each request an episode of several turns, which keeps its keys and values from one to the next. */
export interface Dialogue {
  /** These end a turn as the call's `stops` do, but its text keeps all of its last token. */
  stops: readonly string[];
  /** The longest turn. A request's `maxTokens` covers all its turns, and what is given between them. */
  turnTokens: number;
  /** Returns the ids to show the model before its next turn, or null to end the request. Others go on meanwhile. */
  respond(request: number, turn: EndedTurn): Promise<number[] | null>;
}

/** `stop` is by a stop id or a stop string. */
export type Finish = 'stop' | 'length';

export interface Generation {
  /** Includes the stop id, if one was sampled. Tokens that a `Dialogue` gave have 0 in the next two. */
  tokens: number[];
  /** Of each token, after temperature and before top-k, top-p and min-p: the distribution that training scores. */
  logProbs: number[];
  entropies: number[];
  finish: Finish;
  /** Where one of `stops` ended it: how many of the last characters that its tokens spell are no part of its text. */
  surplus?: number;
  /** How many of the tokens a `Dialogue` gave. */
  given?: number;
  /** Of the context and the tokens, where it was asked for and the model has experts. */
  trace?: Trace;
}

export interface GenerateOptions extends Sampling {
  /** Runs every completion to its `maxTokens`. */
  ignoreStop?: boolean;
  /** A completion, or a turn, ends with the token that completes one of these. */
  stops?: readonly string[];
  dialogue?: Dialogue;
  /** Gives each completion its `trace`. */
  traced?: boolean;
  signal?: AbortSignal;
  /** Starts the requests in their own order, and not with like prompts together, so that they end nearly in order. */
  inOrder?: boolean;
  /** Called with a completion's current turn so far, as it grows. Only a model in this process calls it. */
  onTokens?: (turn: readonly number[], request: number) => void;
  /** Called as each completion ends, in no fixed order. */
  onFinish?: (generation: Generation, request: number) => void;
}

/** `tokens` are scored, each given `context` and the tokens before it. */
export interface Continuation {
  context: readonly number[];
  tokens: readonly number[];
  /** [token][Readout.alternatives]: the ids to score beside each token, instead of the most probable. */
  alternatives?: Int32Array;
  /** The model repeats this trace's choices, as far as the sequence is the one that was traced. */
  follows?: Trace;
}

/** What to read from the model at each scored token, besides its log-probability and the entropy. */
export interface Readout {
  temperature: number;
  /** The log-probabilities of this many ids more: by default the most probable, in falling order. */
  alternatives?: number;
  hidden?: boolean;
  /** Skips the language head, which leaves `logProbs` and `entropies` empty. */
  valuesOnly?: boolean;
}

/** For each scored token, from the position that predicts it: the one before its own. */
export interface TokenOutputs {
  logProbs: Float32Array;
  entropies: Float32Array;
  /** [token][Readout.alternatives] */
  alternativeIds?: Int32Array;
  alternativeLogProbs?: Float32Array;
  /** [token][width], after the final norm. */
  hidden?: Float32Array;
  /** [token][heads], from a model with a scalar head. */
  values?: Float32Array;
}

/** Which tokens a slice of outputs belongs to: element i is token `token[i]` of continuation `sequence[i]`. */
export interface TokenSlice {
  sequence: Int32Array;
  token: Int32Array;
}

/**
 * Returns a slice's share of the loss, and adds to `gradients` the loss's derivative in each of its outputs.
 * Every token comes in exactly one slice.
 */
export type Objective = (slice: TokenSlice, outputs: TokenOutputs, gradients: TokenOutputs) => number;

export interface OptimizerStep {
  lr: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  weightDecay: number;
  /** The gradient is scaled down to this norm; 0 never scales. */
  clip: number;
}

export interface UpdateOptions extends Readout {
  optimizer: OptimizerStep;
}

export interface GradientResult {
  loss: number;
  /** Before clipping. */
  gradNorm: number;
  /** Tokens run forward and backward, shared ones counted once. */
  tokens: number;
}

export interface UpdateResult extends GradientResult {
  /** False when the loss or the gradient was not finite: the weights and the optimizer are then untouched. */
  applied: boolean;
}

export interface ScoreOptions extends Readout {
  signal?: AbortSignal;
}

export interface ModelHandle {
  readonly tokenizer: Tokenizer;
  readonly contextLength: number;
  /** A token's outputs do not depend on its batch, so `generate` gives the very log-probabilities that `score` does. */
  readonly batchInvariant?: boolean;
  /** How to read the `values` of a reward model or a PRM. */
  readonly scorer?: Scorer;
  generate(requests: readonly GenerationRequest[], options: GenerateOptions): Promise<Generation[]>;
  score(sequences: readonly Continuation[], options: ScoreOptions): Promise<TokenOutputs[]>;
  /** One optimizer step on the objective, however many micro-batches that takes. */
  update(sequences: readonly Continuation[], objective: Objective, options: UpdateOptions): Promise<UpdateResult>;
  /** The same passes with no step. Dot products follow from norms: 2 a.b = |a + b|^2 - |a|^2 - |b|^2. */
  measureGradient(sequences: readonly Continuation[], objective: Objective, readout: Readout): Promise<GradientResult>;
  /** For each sequence, [token][layer]: the token's logit when the head reads that layer's output, with no final norm. */
  layerLogits?(sequences: readonly Continuation[], signal?: AbortSignal): Promise<Float32Array[]>;
  /**
   * Runs `work` with the weights one step of plain SGD down the objective, and then puts them back exactly. The optimizer
   * is left alone, and a step that is not finite is not taken. Meanwhile the host holds a copy of the trained weights.
   */
  afterStep?<T>(
    sequences: readonly Continuation[],
    objective: Objective,
    options: Readout & { lr: number },
    work: () => Promise<T>,
  ): Promise<T>;
  /** Moves the weights a share of the way to those of another model of this stage that is not frozen. */
  blend(other: ModelHandle, share: number): Promise<void>;
  /** Lets `change` rewrite the scalar head's weights, [output][width]. */
  changeHead?(change: (weights: Float32Array) => void): Promise<void>;
}
