// How calls are read from a turn, and how what answers them is put to the model.
import type { Problem } from '../../../data/types.js';
import { isRecord } from '../../../util/collections.js';
import { jsonIn } from '../../../util/json.js';
import type { ToolFunction } from './types.js';

export type Prompt = Problem['prompt'];

/** `arguments` is null where they are no JSON object. */
export interface CallRequest {
  name: string;
  arguments: Record<string, unknown> | null;
}

/** Text that holds no special token. */
export interface Observation {
  from: 'tool' | 'environment' | 'warning';
  text: string;
}

export interface Protocol {
  kind: 'chat' | 'tags';
  /** Texts that end a turn. */
  stops: readonly string[];
  /** The tags that an observation must not be able to close or open. */
  fences: readonly string[];
  render(prompt: Prompt): string;
  encode(prompt: Prompt): number[];
  callsIn(turn: string): CallRequest[];
  /** The ids between two turns. `closed` says that the first ended with a stop id. */
  between(observations: readonly Observation[], closed: boolean): number[];
}

export function objectIn(json: string): Record<string, unknown> | null {
  const value = jsonIn(json);
  return isRecord(value) ? value : null;
}

/** Adds to the last message. */
export function withEnding(prompt: Prompt, ending: string): Prompt {
  if (typeof prompt === 'string') return prompt + ending;
  return prompt.with(-1, { ...prompt.at(-1)!, content: prompt.at(-1)!.content + ending });
}

/** With an environment's first observation. */
export function withOpening(prompt: Prompt, opening?: string, likeTrl = false): Prompt {
  const last = typeof prompt === 'string' ? prompt : prompt.at(-1)!.content;
  return opening ? withEnding(prompt, likeTrl || last === '' ? opening : `\n${opening}`) : prompt;
}

/** As OpenAI's API and chat templates take it. */
export const declarationOf = ({ name, description, parameters, declaration }: ToolFunction): object =>
  declaration ?? { type: 'function', function: { name, description, parameters } };

/** The parameters of a function that takes one text. */
export const oneText = (name: string, description: string): ToolFunction['parameters'] => ({
  type: 'object',
  properties: { [name]: { type: 'string', description } },
  required: [name],
});
