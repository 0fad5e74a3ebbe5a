// Measures every training problem with the model's tokenizer, so that none can stop a run hours in.
import { describeRejection } from '../data/rejection.js';
import type { Problem, ProblemList, Task } from '../data/types.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { Tokenizer } from '../model/types.js';
import type { Stage } from '../recipe/schema.js';
import { trainsScorer } from '../recipe/schema.js';
import { breathe } from '../util/breathe.js';
import { groupBy } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { pairOf } from './preference.js';
import { lackOf, longestReplyOf, samplesReplies } from './scorer/replies.js';
import { demonstrationOf } from './sft.js';

export interface UsableProblems extends ProblemList {
  /** In tokens. A reply is the rollouts' limit in an `rl` stage, and otherwise comes from the data. */
  longestPrompt: number;
  longestReply: number;
  /** Left out for their length: how many, and over what limit. */
  tooLong: number;
  limit: number;
  /** Left out of an `sft` stage because they have no reply to learn, or of a `dpo` stage because they have no pair. */
  withoutReply: number;
}

/** The tokens of the longest reply that the stage takes from the data. Undefined if the problem has none to give. */
function replyLength(
  stage: Stage,
  problem: Problem,
  task: Task,
  { tokenizer, scoring }: ModelSource,
): number | undefined {
  if (trainsScorer(stage)) return longestReplyOf(stage, problem, task, { tokenizer, scorer: scoring!.scorer });
  const { type } = stage;
  if (type === 'rl') return 0;
  if (type === 'sft') return demonstrationOf(problem, tokenizer, stage.given)?.tokens.length;
  return pairOf(problem, task, tokenizer)?.reduce((longest, { length }) => Math.max(longest, length), 0);
}

/** No token is this long, and a tokenizer puts no more than these few around a text. */
const LONGEST_TOKEN = 1000;
const ADDED_TOKENS = 4;

/**
 * The prompt's tokens, or a number that serves as well, since tokenising is most of what a large dataset costs. A token
 * has at least one byte, so a prompt of few bytes is known to have no more than `harmless`.
 */
function promptLength({ prompt }: Problem, tokenizer: Tokenizer, harmless: number, limit: number): number {
  const text = typeof prompt === 'string' ? prompt : prompt.map(({ content }) => content).join('');
  if (text.length > LONGEST_TOKEN * limit) return Infinity;
  const isShort =
    text.length < harmless && Buffer.byteLength(tokenizer.renderPrompt(prompt)) + ADDED_TOKENS <= harmless;
  return isShort ? harmless : tokenizer.encodePrompt(prompt).length;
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

interface Measured extends Pick<UsableProblems, 'longestPrompt' | 'longestReply' | 'tooLong' | 'withoutReply'> {
  kept: number[];
}

async function measure(
  stage: Stage,
  task: Task,
  source: ModelSource,
  limit: number,
  signal?: AbortSignal,
): Promise<Measured> {
  const found: Measured = { kept: [], longestPrompt: 0, longestReply: 0, tooLong: 0, withoutReply: 0 };
  for (let index = 0; index < task.train.length; index++) {
    if (index % 64 === 0) await breathe(signal);
    const problem = task.train.at(index)!;
    const reply = replyLength(stage, problem, task, source);
    const prompt = promptLength(problem, source.tokenizer, Math.min(found.longestPrompt, limit - (reply ?? 0)), limit);
    if (reply === undefined) {
      found.withoutReply++;
    } else if (prompt + reply > limit) {
      found.tooLong++;
    } else {
      found.kept.push(index);
      found.longestPrompt = Math.max(found.longestPrompt, prompt);
      found.longestReply = Math.max(found.longestReply, reply);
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
    longestReply: Math.max(found.longestReply, Math.min(sampled, config.contextLength)),
    limit,
    length: kept.length,
    parts: placeParts(task, kept),
    at: (index) => (index < kept.length ? task.train.at(kept[index]!) : undefined),
  };
}

/** A sentence for each kind of problem that is left out. */
export function describeLeftOut(stage: Stage, task: Task, { tooLong, withoutReply, limit }: UsableProblems): string[] {
  const faulty = task.rejected.filter(({ holder }) => holder === undefined);
  const [first] = faulty;
  const heldOut = groupBy(
    task.rejected.flatMap(({ holder }) => holder ?? []),
    (holder) => holder,
  );
  const setting = stage.type === 'rl' ? 'rollout.max_prompt_tokens' : 'train.max_tokens';
  const lack =
    stage.type === 'sft'
      ? 'no reply to learn from (see dataset.fields.completion)'
      : (trainsScorer(stage) && lackOf(stage)) ||
        'no pair of different replies (see dataset.fields.chosen and rejected)';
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
