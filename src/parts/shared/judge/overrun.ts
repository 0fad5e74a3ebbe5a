// Reads a refusal for length. vLLM, SGLang and OpenAI refuse a prompt that fits, if `max_tokens` does not fit beside it,
// in nearly the words that they have for a prompt that is too long.

const OVERRUN = /context[ _](?:size|length|window)|maximum (?:model|allowed|prompt) length|prompt is too long/i;
const CONTEXT = [/"n_ctx":\s*(\d+)/, /context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+)/i];
/** Exact counts only: vLLM's "at least N input tokens" is where it stopped counting. */
const PROMPT = [
  /"n_prompt_tokens":\s*(\d+)/,
  /\((\d+) in (?:the messages|your prompt)[,;] \d+ (?:in|for) the completion/,
  /(\d+) tokens from the input messages/,
  /(?:request has|prompt contains) (\d+) input tokens/,
];
const LONGEST_COMPLETION = [/supports at most (\d+) completion tokens/];

/** In tokens, as far as the server said. */
export interface Overrun {
  context?: number;
  prompt?: number;
  longestCompletion?: number;
}

export function readOverrun(status: number, text: string): Overrun | undefined {
  const find = (forms: RegExp[]): number | undefined =>
    forms.map((form) => Number(form.exec(text)?.[1])).find((count) => count > 0);
  const found = { context: find(CONTEXT), prompt: find(PROMPT), longestCompletion: find(LONGEST_COMPLETION) };
  // Some builds of llama.cpp give 500 for a long prompt.
  if (status >= 500) return found.prompt! >= found.context! ? found : undefined;
  return [400, 413, 422].includes(status) && (found.longestCompletion || OVERRUN.test(text)) ? found : undefined;
}

/** Of a failure that is no overrun: the requests under way have together filled the cache that llama.cpp's slots share. */
export const isCrowded = (status: number, text: string): boolean => status >= 500 && OVERRUN.test(text);
