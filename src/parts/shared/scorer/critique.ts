// A reward model that thinks aloud: it writes a critique of a completion, and its heads are read where the critique ends.
import { critiquePrompt } from '../../../data/judging.js';
import type { Problem } from '../../../data/types.js';
import type { ModelHandle } from '../../../model/types.js';
import { range } from '../../../util/collections.js';
import { mean } from '../../../util/numbers.js';
import { deriveSeed } from '../../../util/random.js';
import type { Encoded, Reader } from './encode.js';
import { readScores } from './read.js';
import type { ScorerModel } from './read.js';

interface Critiqued {
  problem: Problem;
  text: string;
}

/** With a critique that is not yet written. The end of the turn closes it, even where it was cut off. */
export function encodeCritique({ tokenizer, scorer }: Reader, { problem, text }: Critiqued, critique: number[] = []) {
  const context = tokenizer.encodePrompt(critiquePrompt(problem, text, scorer.critique!, tokenizer.specialTexts));
  return { context, tokens: [...critique, tokenizer.endId, tokenizer.endId], places: [critique.length + 1] };
}

/** `writer` has the reader's tokenizer. A critique ends where `limit` tokens are reached, with its prompt. */
export async function withCritiques(
  reader: Reader,
  writer: ModelHandle,
  replies: readonly (Critiqued & { seed: number })[],
  { temperature, limit = writer.contextLength, signal }: { temperature: number; limit?: number; signal?: AbortSignal },
): Promise<Encoded[]> {
  const requests = replies.map((reply) => {
    const { context } = encodeCritique(reader, reply);
    const maxTokens = Math.min(reader.scorer.critique!.max_tokens, limit - context.length - 1);
    return { context, maxTokens, seed: reply.seed };
  });
  const fitting = requests.filter(({ maxTokens }) => maxTokens > 0);
  const written = (await writer.generate(fitting, { temperature, topK: 0, topP: 1, signal })).values();
  return replies.map((reply, at) => {
    const { tokens = [], finish = 'length' } = requests[at]!.maxTokens > 0 ? written.next().value! : {};
    return encodeCritique(reader, reply, finish === 'stop' ? tokens.slice(0, -1) : tokens);
  });
}

/**
 * Each output's mean over `count` critiques: one greedy, or several sampled. Undefined for a completion that does not fit
 * the scorer's context.
 */
export async function readAfterCritiques(
  model: ScorerModel,
  replies: readonly Critiqued[],
  { count, seed }: { count: number; seed: number },
  signal?: AbortSignal,
): Promise<({ outputs: number[]; critique: string } | undefined)[]> {
  const asked = replies.flatMap(({ problem, text }) =>
    range(count).map((draw) => ({ problem, text, seed: deriveSeed(seed, problem.id, text, draw) })),
  );
  const encoded = await withCritiques(model, model, asked, { temperature: count > 1 ? 0.5 : 0, signal });
  const read = await readScores(model, encoded, signal);
  return replies.map((_, index) => {
    const own = read.slice(index * count, (index + 1) * count).flatMap((places) => places ?? []);
    const critique = model.tokenizer.decode(encoded[index * count]!.tokens.slice(0, -2));
    return own[0] && { outputs: own[0].map((_, output) => mean(own.map((row) => row[output]!))), critique };
  });
}
