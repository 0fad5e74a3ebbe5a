// A judge's answers from a model in this process.
import { completionText } from '../../../model/completion-text.js';
import type { ModelHandle, Tokenizer } from '../../../model/types.js';
import { greatest, sum } from '../../../util/numbers.js';
import type { Served } from './chat-server.js';
import type { Request } from './question.js';

/** The ids of a word as an answer might open with it: in either case, and with or without a space. */
function spellingsOf(label: string, tokenizer: Tokenizer): number[][] {
  const cases = [label, label.toLowerCase(), label.charAt(0).toUpperCase() + label.slice(1)];
  const spellings = cases.flatMap((word) => [word, ` ${word}`]).map((text) => tokenizer.encodeFollowing(text));
  return [...new Map(spellings.map((ids) => [ids.join(), ids])).values()];
}

/** The requests share one temperature. */
export async function askModel(
  model: ModelHandle,
  requests: readonly Request[],
  signal?: AbortSignal,
): Promise<Served[]> {
  const { tokenizer, contextLength } = model;
  const served: Served[] = [];
  const fitting = requests.flatMap((request, index) => {
    const context = tokenizer.encodePrompt(request.messages);
    const spellings = request.labels?.map((label) => spellingsOf(label, tokenizer));
    const needed = greatest([1, ...(spellings ?? []).flat().map(({ length }) => length)]);
    if (context.length === 0) served[index] = { failure: "the judge's prompt is empty" };
    else if (context.length + needed <= contextLength) return [{ ...request, index, context, spellings }];
    else
      served[index] = { failure: `a prompt of ${context.length} tokens fills the judge's context of ${contextLength}` };
    return [];
  });

  const written = fitting.filter(({ labels }) => !labels);
  if (written.length > 0) {
    const generations = await model.generate(
      written.map(({ context, maxTokens, seed }) => {
        return { context, maxTokens: Math.min(maxTokens, contextLength - context.length), seed };
      }),
      { temperature: written[0]!.temperature, topK: 0, topP: 1, signal },
    );
    written.forEach(({ index, context }, at) => {
      const generation = generations[at]!;
      served[index] = {
        text: completionText(tokenizer, context, generation),
        cutOff: generation.finish === 'length',
        promptTokens: context.length,
        completionTokens: generation.tokens.length,
      };
    });
  }

  const weighed = fitting.filter(({ labels }) => labels);
  const sequences = weighed.flatMap(({ context, spellings }) =>
    spellings!.flat().map((tokens) => ({ context, tokens })),
  );
  const outputs = (await model.score(sequences, { temperature: 1, signal })).values();
  for (const { index, context, spellings } of weighed) {
    const probabilities = spellings!.map((each) => sum(each.map(() => Math.exp(sum(outputs.next().value!.logProbs)))));
    served[index] = { text: '', cutOff: false, probabilities, promptTokens: context.length, completionTokens: 0 };
  }
  return served;
}
