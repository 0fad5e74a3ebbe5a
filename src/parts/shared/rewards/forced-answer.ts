// Asks a model how likely the gold answer is after some of a rollout's tokens. A forced answer begins with the sampled ids
// themselves, so on the token forest it is a short branch of its rollout.
import { taskOf } from '../../../data/mix.js';
import type { Problem, Task } from '../../../data/types.js';
import { completionText, spokenTokens } from '../../../model/completion-text.js';
import { tokensWithin } from '../../../model/token-text.js';
import type { Continuation, ModelHandle, ScoreOptions, Tokenizer } from '../../../model/types.js';
import { Type } from '../../options.js';
import type { ForcedAnswer, Setting } from '../../seams.js';
import { requireData } from '../preflight.js';
import type { Sampled } from './training.js';

const BOX = '\\boxed{';

export const cueOption = Type.Optional(
  Type.String({
    pattern: '\\S',
    description: "The text that comes just before a final answer, such as `Answer: `; by default the task's.",
  }),
);

export type Trace = Pick<Sampled, 'context' | 'tokens' | 'finish' | 'problem'>;

/** The final answer, or in data that has none the reference completion. */
export const goldOf = ({ answer, completion }: Problem): string | undefined =>
  answer?.trim() || completion?.trim() || undefined;

/** Refuses data in which no problem has one. */
export function requireGold(setting: Setting, part: string): void {
  requireData(setting, goldOf, `${part} needs gold answers`, 'Name their column in dataset.fields.answer.');
}

/** Where the last cue stands in a completion. A box counts whatever words lead up to it. */
export function findCue(text: string, cue: string): { start: number; end: number } | undefined {
  const mark = cue.endsWith(BOX) ? BOX : cue.trim();
  const start = text.lastIndexOf(mark);
  return start < 0 ? undefined : { start, end: start + mark.length };
}

export const continuationOf = (rollout: Pick<Trace, 'context' | 'tokens'>, forced: ForcedAnswer): Continuation => ({
  context: [...rollout.context, ...rollout.tokens.slice(0, forced.kept), ...forced.cue],
  tokens: forced.answer,
});

/** [rollout][answer][token of the answer]: log-probabilities, from one pass that computes each rollout once. */
export async function scoreAnswers(
  model: ModelHandle,
  answered: readonly { rollout: Pick<Trace, 'context' | 'tokens'>; answers: readonly (ForcedAnswer | undefined)[] }[],
  options: ScoreOptions,
): Promise<(number[] | undefined)[][]> {
  const asked = answered
    .flatMap(({ rollout, answers }) => answers.flatMap((forced, place) => (forced ? { rollout, forced, place } : [])))
    .sort((a, b) => a.place - b.place);
  const outputs = await model.score(
    asked.map(({ rollout, forced }) => continuationOf(rollout, forced)),
    options,
  );
  const read = new Map(asked.map(({ forced }, at) => [forced, [...outputs[at]!.logProbs]]));
  return answered.map(({ answers }) => answers.map((forced) => forced && read.get(forced)));
}

/** Its forced answers are undefined where a problem has no gold answer, or one that overruns the context. */
export class AnswerForcer {
  private readonly tokenizer: Tokenizer;

  /** `cue` stands in for the task's. With `stop`, the end of the completion is scored after the answer. */
  constructor(
    private readonly model: Pick<ModelHandle, 'tokenizer' | 'contextLength'>,
    private readonly task: Task,
    private readonly options: { cue?: string; stop?: boolean } = {},
  ) {
    this.tokenizer = model.tokenizer;
  }

  private formOf(problem: Problem): { cue: string; separator: string } {
    const { answerCue, stepSeparator } = taskOf(this.task, problem);
    return { cue: this.options.cue ?? answerCue, separator: stepSeparator };
  }

  /** The text that makes the answer come next after the first `kept` tokens. It closes reasoning that is still open. */
  leadAfter(rollout: Trace, kept: number): string {
    const { cue, separator } = this.formOf(rollout.problem);
    const text = completionText(this.tokenizer, rollout.context, {
      tokens: rollout.tokens.slice(0, kept),
      finish: 'length',
    });
    const gap = text === '' || text.endsWith(separator) ? '' : separator;
    const closing = text.lastIndexOf('<think>') > text.lastIndexOf('</think>') ? '</think>\n\n' : '';
    return gap + closing + cue.trimEnd();
  }

  /** After the first `kept` tokens, such as the end of a step. */
  after(rollout: Trace, kept: number): ForcedAnswer | undefined {
    return this.force(rollout, kept, this.leadAfter(rollout, kept));
  }

  /**
   * In the place of the rollout's own answer, or after all of it if it gives no cue. `trace` counts the tokens that lead
   * there, the decision to stop included.
   */
  instead(rollout: Trace): (ForcedAnswer & { trace: number }) | undefined {
    const spoken = spokenTokens(this.tokenizer, rollout);
    const text = this.tokenizer.decode(spoken);
    const found = findCue(text, this.formOf(rollout.problem).cue);
    if (!found) {
      const forced = this.after(rollout, spoken.length);
      return forced && { ...forced, trace: rollout.tokens.length };
    }
    // A token may run from the cue into the answer. It is dropped, and its share of the cue is written out.
    const kept = tokensWithin(this.tokenizer, spoken, found.end);
    const forced = this.force(
      rollout,
      kept,
      text.slice(this.tokenizer.decode(spoken.slice(0, kept)).length, found.end),
    );
    return forced && { ...forced, trace: kept };
  }

  private force({ context, problem }: Trace, kept: number, lead: string): ForcedAnswer | undefined {
    const gold = goldOf(problem);
    if (gold === undefined) return undefined;
    const form = this.formOf(problem);
    // Tokenizers join a space to the word after it, so the cue's last space goes with the answer.
    const space = /\s*$/.exec(form.cue)![0] || (/[a-z]$/i.test(form.cue) ? ' ' : '');
    const answer = this.tokenizer.encodeFollowing(space + gold + (form.cue.endsWith('{') ? '}' : ''));
    if (this.options.stop) answer.push(this.tokenizer.endId);
    const cue = lead === '' ? [] : this.tokenizer.encodeFollowing(lead);
    const room = this.model.contextLength - context.length - cue.length - answer.length;
    if (room < 0) return undefined;
    // The end of a trace gives way to the answer, and takes its own cue with it.
    if (kept <= room) return { kept, cue, answer };
    const fresh = this.tokenizer.encodeFollowing(form.separator + form.cue.trimEnd());
    const fitting = room + cue.length - fresh.length;
    return fitting < 0 ? undefined : { kept: Math.min(kept, fitting), cue: fresh, answer };
  }
}
