// The completions that a reward-model or prm stage takes from a row of its data.
import { questionOf } from '../../data/chat.js';
import { taskOf, tasksIn } from '../../data/mix.js';
import { labelledStepsOf, numberAt } from '../../data/ratings.js';
import type { Problem, Task } from '../../data/types.js';
import type { Message, Tokenizer } from '../../model/types.js';
import { encodeCritique } from '../../parts/shared/scorer/critique.js';
import { encodeReply, encodeSteps, lengthOf } from '../../parts/shared/scorer/encode.js';
import type { Encoded, Reader } from '../../parts/shared/scorer/encode.js';
import { StepSplitter } from '../../parts/shared/steps/split.js';
import type { PrmStage, RewardModelStage, ScorerStage } from '../../recipe/schema.js';
import { UserError } from '../../util/errors.js';
import { greatest } from '../../util/numbers.js';
import { preferenceOf } from '../preference.js';

const PREFIX_SHARE = 1 / 3;

export interface Reply {
  problem: Problem;
  text: string;
  /** Where the text is not all of it. */
  messages?: Message[];
  /** For a PRM. */
  steps?: string[];
  /** One for each step, or one for the completion. */
  labels?: (number | null)[];
}

export const compares = (stage: ScorerStage): boolean =>
  stage.type === 'reward-model' && stage.replies.form !== 'rated';

export const samplesReplies = (stage: ScorerStage): boolean =>
  stage.replies.samples > 0 ||
  (stage.type === 'prm' ? stage.labels.from === 'rollouts' : stage.scorer.critique !== undefined);

/** For planning memory. */
export function repliesPerRow(stage: ScorerStage): number {
  if (stage.type === 'prm')
    return Math.max(1, stage.replies.samples) * (stage.labels.from === 'rollouts' ? stage.labels.rollouts : 1);
  const { samples, form, negatives } = stage.replies;
  return samples || { pairs: 2, rated: 1, continuations: Math.min(stage.train.batch, 1 + negatives) }[form];
}

export const encodeFor = (reader: Reader, { problem, text, messages, steps }: Reply): Encoded =>
  steps ? encodeSteps(reader, problem, steps) : encodeReply(reader, problem, messages ?? text);

export const verdictOn = (text: string, problem: Problem, task: Task): number | undefined => {
  const verdict = taskOf(task, problem).check?.(text, problem, 'strict');
  return !verdict || verdict.missing ? undefined : Number(verdict.correct);
};

/** The row as one text, cut a third of the way in: before the next white space, where that is near. */
function continuationOf(problem: Problem): Reply[] {
  const characters = [...(questionOf(problem.prompt) + (problem.completion ?? ''))];
  const least = Math.ceil(PREFIX_SHARE * characters.length);
  const space = characters.findIndex((character, at) => at >= least && at < 2 * least && /\s/.test(character));
  const cut = space < 0 ? least : space;
  const [prompt, text] = [characters.slice(0, cut).join(''), characters.slice(cut).join('')];
  return text.trim() ? [{ problem: { ...problem, prompt }, text }] : [];
}

function ratedReply({ replies: { label } }: RewardModelStage, problem: Problem, task: Task): Reply[] {
  const { completion: text } = problem;
  if (text === undefined) return [];
  const rating = numberAt(problem, label ?? 'label') ?? (label ? undefined : verdictOn(text, problem, task));
  return rating === undefined ? [] : [{ problem, text, messages: problem.completionMessages, labels: [rating] }];
}

/** By the task's checker of lines. A step is right if all of its lines are. */
export function checkedLabels(steps: readonly string[], problem: Problem, task: Task): number[] | undefined {
  const verdicts = taskOf(task, problem).checkSteps?.(steps.join(''), problem);
  const linesIn = (step: string): number => step.split('\n').filter((line) => line.trim()).length;
  return verdicts && steps.map((step) => Number(verdicts.splice(0, linesIn(step)).every(Boolean)));
}

/** Labelled by the task's checker of steps, or left for rollouts to label. */
export function cutIntoSteps({ labels }: PrmStage, problem: Problem, text: string, task: Task): Reply[] {
  if (!text.trim()) return [];
  const cut = new StepSplitter(labels).steps({ problem, text, group: 0, sample: 0, finish: 'stop' }, task);
  const steps = cut.map((step) => step.text);
  if (labels.from !== 'checker') return [{ problem, text, steps }];
  const checked = checkedLabels(steps, problem, task);
  return checked ? [{ problem, text, steps, labels: checked }] : [];
}

/** A chosen completion comes before its rejected one. Empty where the row has nothing that the stage can use. */
export function repliesInData(stage: ScorerStage, problem: Problem, task: Task, tokenizer: Tokenizer): Reply[] {
  if (stage.type === 'prm') {
    if (stage.labels.from !== 'data') return cutIntoSteps(stage, problem, problem.completion ?? '', task);
    return (labelledStepsOf(problem) ?? []).map((reply) => ({ problem, text: reply.steps.join('\n'), ...reply }));
  }
  if (stage.replies.form === 'rated') return ratedReply(stage, problem, task);
  if (stage.replies.form === 'continuations') return continuationOf(problem);
  const pair = preferenceOf(problem, task, tokenizer);
  if (!pair) return [];
  return (['chosen', 'rejected'] as const).map((side) => ({
    problem,
    text: pair[side],
    messages: pair.messages?.[side],
  }));
}

/** The tokens that its longest completion adds to its prompt. Undefined where the row has none. */
export function longestCompletionOf(
  stage: ScorerStage,
  problem: Problem,
  task: Task,
  reader: Reader,
): number | undefined {
  if (stage.replies.samples > 0) return 0;
  const { critique } = reader.scorer;
  const lengths = repliesInData(stage, problem, task, reader.tokenizer).map((reply) =>
    critique ? lengthOf(encodeCritique(reader, reply)) + critique.max_tokens : lengthOf(encodeFor(reader, reply)),
  );
  return lengths.length === 0 ? undefined : greatest(lengths) - reader.tokenizer.encodePrompt(problem.prompt).length;
}

/** What a row lacks if `repliesInData` finds nothing in it. */
export function lackOf(stage: ScorerStage): string | undefined {
  if (stage.type === 'prm') {
    return stage.labels.from === 'data'
      ? "no labelled steps in TRL's, PRM800K's, Math-Shepherd's or ProcessBench's columns (see labels.from)"
      : 'no completion to label (see dataset.fields.completion and replies.samples)';
  }
  const lacks = {
    rated: 'no rated completion (see dataset.fields.completion and replies.label)',
    continuations: 'too little text to cut in two',
  };
  return stage.replies.form === 'pairs' ? undefined : lacks[stage.replies.form];
}

/** Refuses settings that the task cannot serve. */
export function checkReplies(stage: ScorerStage, task: Task): void {
  const { samples } = stage.replies;
  const from = stage.type === 'prm' ? stage.labels.from : undefined;
  const form = stage.type === 'prm' ? undefined : stage.replies.form;
  const tasks = tasksIn(task);
  const faults = [
    stage.type === 'reward-model' &&
      stage.scorer.critique &&
      stage.scorer.template &&
      'a critique has its own prompt, so scorer.template does not apply. Use scorer.critique.template',
    stage.type === 'prm' &&
      stage.labels.variants > 0 &&
      from !== 'checker' &&
      'labels.variants needs labels.from: checker',
    stage.type === 'prm' &&
      from === 'checker' &&
      !['task', 'lines', 'paragraphs'].includes(stage.labels.split) &&
      'the checker judges whole lines, so labels.split must be task, lines or paragraphs',
    samples > 0 && from === 'data' && 'the data has no labels for sampled completions. Set labels.from to rollouts',
    from === 'checker' &&
      tasks.some(({ checkSteps }) => !checkSteps) &&
      `no program checks the steps of ${task.name}. Set labels.from to data or rollouts`,
    (from === 'rollouts' || (form && samples > 0)) &&
      tasks.some(({ check }) => !check) &&
      `sampled completions are judged by their answers, and ${task.name} has none`,
    form === 'pairs' && samples === 1 && 'a pair needs replies.samples of at least 2',
    form === 'continuations' && samples > 0 && 'continuations come from the data, so replies.samples must be 0',
    form === 'continuations' && stage.train.batch < 2 && 'continuations need a train.batch of at least 2',
  ];
  const fault = faults.find(Boolean);
  if (fault) throw new UserError(`${fault}.`);
}
