// Measures every training problem with the model's tokenizer, so that none can stop a run hours in.
import { questionOf } from '../data/chat.js';
import { describeRejection } from '../data/rejection.js';
import { ORIGIN } from '../data/types.js';
import type { Problem, ProblemList, Rejection, Task } from '../data/types.js';
import type { ModelSource } from '../checkpoint/source.js';
import { asMessages } from '../model/as-content.js';
import { TemplateError } from '../model/chat.js';
import type { Encoded } from '../model/conversation.js';
import type { Tokenizer } from '../model/types.js';
import type { Stage } from '../recipe/schema.js';
import { trainsScorer } from '../recipe/schema.js';
import { breathe } from '../util/breathe.js';
import { groupBy } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { pairOf } from './preference.js';
import { lackOf, longestCompletionOf, samplesReplies } from './scorer/replies.js';
import { demonstrationOf } from './sft.js';

export interface UsableProblems extends ProblemList {
  /** In tokens. A completion is the rollouts' limit in an `rl` stage, and otherwise comes from the data. */
  longestPrompt: number;
  longestCompletion: number;
  /** Left out for their length: how many, and over what limit. */
  tooLong: number;
  limit: number;
  /** Left out of an `sft` stage because they have no completion to learn, or of a `dpo` stage because they have no pair. */
  withoutReply: number;
  /** Left out because the chat template cannot show them. */
  refused: Rejection[];
}

/** No token is this long, and a tokenizer puts no more than these few around a text. */
const LONGEST_TOKEN = 1000;
const ADDED_TOKENS = 4;
const TRIED_ROWS = 20;

/**
 * The prompt's tokens, or a number that serves as well, since tokenising is most of what a large dataset costs. A token
 * has at least one byte, so a prompt of few bytes is known to have no more than `harmless`.
 */
function promptLength({ prompt }: Problem, tokenizer: Tokenizer, harmless: number): number {
  const text = tokenizer.renderPrompt(prompt);
  return Buffer.byteLength(text) + ADDED_TOKENS <= harmless ? harmless : tokenizer.encodeStart(text).length;
}

/** The examples that an `sft` or a `dpo` stage makes of a problem. Undefined if it has no completion to give. */
export function taughtBy(stage: Stage, problem: Problem, task: Task, tokenizer: Tokenizer): Encoded[] | undefined {
  if (stage.type === 'dpo') return pairOf(problem, task, tokenizer);
  const demonstration = stage.type === 'sft' ? demonstrationOf(problem, tokenizer, stage) : undefined;
  return demonstration && [demonstration];
}

/** A template's words would land outside the user's turn of a prompt that came rendered. */
function refuseRewrapping({ prompt, [ORIGIN]: origin }: Problem, { chat }: Tokenizer): void {
  if (!chat || !origin?.question || questionOf(origin.question) === questionOf(prompt)) return;
  if (chat.rendered(asMessages(questionOf(origin.question))) !== undefined)
    throw new TemplateError("the prompt is already in the chat template's form, so dataset.template cannot add to it");
}

/** In tokens, with the longest completion that the stage takes from the data. Undefined if the problem has none to give. */
export function lengthsOf(
  stage: Stage,
  problem: Problem,
  task: Task,
  { tokenizer, scoring }: ModelSource,
  { longestPrompt, limit }: Pick<UsableProblems, 'longestPrompt' | 'limit'>,
): { prompt: number; reply: number } | undefined {
  const { prompt } = problem;
  const text = typeof prompt === 'string' ? prompt : prompt.map(({ content }) => content).join('');
  if (text.length > LONGEST_TOKEN * limit) return { prompt: Infinity, reply: 0 };
  refuseRewrapping(problem, tokenizer);
  if (stage.type === 'sft' || stage.type === 'dpo') {
    const examples = taughtBy(stage, problem, task, tokenizer);
    if (!examples) return undefined;
    const shortest = Math.min(...examples.map(({ context }) => context.length));
    const whole = Math.max(...examples.map(({ context, tokens }) => context.length + tokens.length));
    return { prompt: shortest, reply: whole - shortest };
  }
  const reply = trainsScorer(stage)
    ? longestCompletionOf(stage, problem, task, { tokenizer, scorer: scoring!.scorer })
    : 0;
  if (reply === undefined) return undefined;
  return { prompt: promptLength(problem, tokenizer, Math.min(longestPrompt, limit - reply)), reply };
}

/** A mix's problems come part by part, and `kept` are the indices of the usable ones. */
function placeParts({ parts }: Task, kept: readonly number[]): ProblemList['parts'] {
  let [end, placed] = [0, 0];
  return parts?.map(({ name, weight, task }) => {
    const start = placed;
    end += task.train.length;
    while (placed < kept.length && kept[placed]! < end) placed++;
    return { name, weight, start, length: placed - start };
  });
}

interface Measured extends Omit<UsableProblems, keyof ProblemList> {
  kept: number[];
}

async function measure(
  stage: Stage,
  task: Task,
  source: ModelSource,
  limit: number,
  signal?: AbortSignal,
): Promise<Measured> {
  const found: Measured = {
    kept: [],
    longestPrompt: 0,
    longestCompletion: 0,
    tooLong: 0,
    withoutReply: 0,
    refused: [],
    limit,
  };
  for (let index = 0; index < task.train.length; index++) {
    if (index % 64 === 0) await breathe(signal);
    const problem = task.train.at(index)!;
    let lengths;
    try {
      lengths = lengthsOf(stage, problem, task, source, found);
    } catch (error) {
      // Where no row gets through, the fault is the template's or the recipe's.
      const refusesAll = found.refused.length === index && index === Math.min(task.train.length, TRIED_ROWS) - 1;
      if (!(error instanceof TemplateError) || refusesAll) throw error;
      found.refused.push({ id: problem.id, reason: error.problem });
      continue;
    }
    if (!lengths) {
      found.withoutReply++;
    } else if (lengths.prompt + lengths.reply > limit) {
      found.tooLong++;
    } else {
      found.kept.push(index);
      found.longestPrompt = Math.max(found.longestPrompt, lengths.prompt);
      found.longestCompletion = Math.max(found.longestCompletion, lengths.reply);
    }
  }
  return found;
}

/** The variants of a sweep mostly share their data, which is then measured once for each tokenizer. */
const measured = new WeakMap<Tokenizer, Map<string, Measured>>();

export async function usableProblems(
  stage: Stage,
  task: Task,
  source: ModelSource,
  signal?: AbortSignal,
): Promise<UsableProblems> {
  const { tokenizer, config, scoring } = source;
  const rl = stage.type === 'rl';
  const limit = rl
    ? Math.min(stage.rollout.max_prompt_tokens, config.contextLength - 1)
    : Math.min(stage.train.max_tokens, config.contextLength);
  // Of an `rl` stage only the prompts are measured, so none of its other keys matters.
  const key = hashValue([task.fingerprint, limit, rl ? stage.dataset : [stage, scoring?.scorer ?? null]]);
  const known = measured.get(tokenizer) ?? new Map<string, Measured>();
  measured.set(tokenizer, known);
  if (!known.has(key)) known.set(key, await measure(stage, task, source, limit, signal));
  const { kept, ...found } = known.get(key)!;
  const sampled = rl
    ? stage.rollout.max_tokens
    : trainsScorer(stage) && samplesReplies(stage)
      ? stage.replies.max_tokens
      : 0;
  return {
    ...found,
    longestCompletion: Math.max(found.longestCompletion, Math.min(sampled, config.contextLength)),
    length: kept.length,
    parts: placeParts(task, kept),
    at: (index) => (index < kept.length ? task.train.at(kept[index]!) : undefined),
  };
}

/** A sentence for each kind of problem that is left out. */
export function describeLeftOut(stage: Stage, task: Task, problems: UsableProblems): string[] {
  const { tooLong, withoutReply, refused, limit } = problems;
  const faulty = [...task.rejected.filter(({ holder }) => holder === undefined), ...refused];
  const [first] = faulty;
  const heldOut = groupBy(
    task.rejected.flatMap(({ holder }) => holder ?? []),
    (holder) => holder,
  );
  const setting = stage.type === 'rl' ? 'rollout.max_prompt_tokens' : 'train.max_tokens';
  const lack =
    stage.type === 'sft'
      ? 'no completion to learn from (see dataset.fields.completion)'
      : (trainsScorer(stage) && lackOf(stage)) ||
        'no pair of different completions (see dataset.fields.chosen and rejected)';
  return [
    first && `${faulty.length} cannot be used (${describeRejection(first)})`,
    ...[...heldOut].map(([holder, { length }]) => `${length} are left out, since ${holder} holds them out`),
    tooLong > 0 && `${tooLong} are over the limit of ${limit} tokens, which ${setting} and the model's context set`,
    withoutReply > 0 && `${withoutReply} have ${lack}`,
  ].filter((sentence) => typeof sentence === 'string');
}

export function requireSomeProblems(stage: Stage, task: Task, problems: UsableProblems): void {
  const empty = problems.parts?.find(({ weight, length }) => weight > 0 && length === 0);
  if (problems.length > 0 && !empty) return;
  throw new UserError(
    `no row of ${empty ? `the part ${empty.name}` : task.name} is left to train on: ${describeLeftOut(stage, task, problems).join('; ')}.`,
  );
}
