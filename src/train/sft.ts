import type { Problem } from '../data/types.js';
import { asMessages } from '../model/as-content.js';
import { encodeConversation } from '../model/conversation.js';
import type { Conversation, Encoded } from '../model/conversation.js';
import type { Tokenizer } from '../model/types.js';
import type { SftStage } from '../recipe/schema.js';
import { supervisedTrainer } from './supervised.js';
import type { PartRack, Trainer } from './trainer.js';

/** The reference completion, or else the prompt's own last assistant turn, or else the bare answer. */
function conversationOf(problem: Problem): Conversation | undefined {
  const { prompt, completion, completionMessages, answer, teachesPrompt, columns } = problem;
  // In TRL's unpaired preferences, this marks a completion to avoid.
  if (answer === null && columns.label === false) return undefined;
  const reply = completionMessages ?? (completion || undefined);
  if (reply !== undefined) return { prompt, reply, turns: teachesPrompt ? 'all' : 'reply' };
  const messages = asMessages(prompt);
  const last = messages.findLastIndex(({ role }) => role === 'assistant');
  const isClosing = last >= 0 && last === messages.length - 1;
  // Beside an answer, that turn is only the start of a completion, and the answer need not be its rest.
  if (isClosing && answer !== null) return undefined;
  if (isClosing || (last >= 0 && teachesPrompt)) {
    const start = messages.findLastIndex(({ role }, at) => at < last && role !== 'assistant') + 1;
    return { prompt: messages.slice(0, start), reply: messages.slice(start, last + 1), turns: 'all' };
  }
  return answer === null ? undefined : { prompt, reply: answer };
}

/** What an `sft` stage teaches. Undefined where the problem has nothing to learn from. */
export function demonstrationOf(
  problem: Problem,
  tokenizer: Tokenizer,
  { given, turns }: Pick<SftStage, 'given' | 'turns'>,
): Encoded | undefined {
  const conversation = conversationOf(problem);
  return conversation && encodeConversation(tokenizer, { ...conversation, given, ...(turns === 'last' && { turns }) });
}

export function sftTrainer(stage: SftStage, rack: PartRack): Promise<Trainer> {
  return supervisedTrainer(stage, rack, {
    async examplesOf(problems, context) {
      const { tokenizer } = await context.model('policy');
      return problems.map((problem, group) => ({ ...demonstrationOf(problem, tokenizer, stage)!, group }));
    },
  });
}
