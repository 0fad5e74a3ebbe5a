// The ids that a scorer reads, and the places where its heads are read. Training and scoring both come through here.
import { questionOf, withQuestion } from '../../../data/chat.js';
import { fillTemplate, placeholdersOf } from '../../../data/template.js';
import type { Problem } from '../../../data/types.js';
import { sharedLength } from '../../../inference/prefix-tree.js';
import { asMessages, plainPrompt } from '../../../model/as-content.js';
import type { Conversation } from '../../../model/conversation.js';
import { cameRendered } from '../../../model/prompt.js';
import type { Scorer } from '../../../model/scorer.js';
import { finishedText } from '../../../model/turns.js';
import type { Continuation, Message, Tokenizer } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { asTurn } from '../episode/as-text.js';

export interface Reader {
  tokenizer: Tokenizer;
  scorer: Scorer;
}

/**
 * A token's outputs come from the position before it, so `tokens` ends with a filler, and place k holds the heads'
 * values once k tokens have been read.
 */
export interface Encoded extends Continuation {
  places: number[];
}

function promptFor({ template }: Scorer, { id, prompt, answer }: Problem): Problem['prompt'] {
  if (template === undefined) return prompt;
  if (answer === null && placeholdersOf(template).includes('answer'))
    throw new UserError(`this scorer reads the gold answer, and row ${id} has none.`);
  const values = new Map(Object.entries({ prompt: questionOf(prompt), answer: answer ?? '' }));
  return withQuestion(
    prompt,
    fillTemplate(template, (name) => values.get(name)),
  );
}

/** One list, in which the completion's first turn goes on from an assistant turn that closes the prompt. */
function joined(prompt: Conversation['prompt'], reply: Conversation['reply']): Message[] {
  const [asked, [first, ...rest]] = [asMessages(prompt), asMessages(reply, 'assistant')];
  const begun = asked.at(-1);
  if (begun?.role !== 'assistant' || first?.role !== 'assistant') return [...asked, first!, ...rest];
  return [...asked.slice(0, -1), { ...begun, ...first, content: begun.content + first.content }, ...rest];
}

/** As TRL's RewardTrainer: a finished conversation or, with no chat template, one text and the end token. */
export function encodeReply({ tokenizer, scorer }: Reader, problem: Problem, said: Conversation['reply']): Encoded {
  const reply = typeof said === 'string' ? asTurn(said, tokenizer) : said;
  const [prompt, { chat }] = [promptFor(scorer, problem), tokenizer];
  const ids =
    chat && !cameRendered(chat, asMessages(prompt))
      ? tokenizer.encodeStart(finishedText(chat, joined(prompt, reply)))
      : [...tokenizer.encodeStart(tokenizer.renderPrompt(prompt) + plainPrompt(reply)), tokenizer.endId];
  while (ids.length > 1 && ids.at(-1) === scorer.padId) ids.pop();
  const start = Math.max(1, sharedLength(tokenizer.encodePrompt(prompt), ids));
  return { context: ids.slice(0, start), tokens: [...ids.slice(start), tokenizer.endId], places: [ids.length - start] };
}

/** As TRL's PRMTrainer: each step is encoded alone, and read at the end of the separator that follows it. */
export function encodeSteps({ tokenizer, scorer }: Reader, problem: Problem, steps: readonly string[]): Encoded {
  const separator = tokenizer.encode(scorer.separator!);
  const tokens: number[] = [];
  const places = steps.map((step) => tokens.push(...tokenizer.encode(asTurn(step, tokenizer).trimEnd()), ...separator));
  const context = tokenizer.encodePrompt(promptFor(scorer, problem));
  return { context: context.length > 0 ? context : separator, tokens: [...tokens, tokenizer.endId], places };
}

export const lengthOf = ({ context, tokens }: Continuation): number => context.length + tokens.length - 1;
