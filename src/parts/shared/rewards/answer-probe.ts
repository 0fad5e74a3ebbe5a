// Asks a model how likely the gold answer is after some of a rollout's tokens. A probe begins with the sampled ids
// themselves, so on the token forest it is a short branch of its rollout.
import { taskOf } from '../../../data/mix.js';
import type { Problem, Task } from '../../../data/types.js';
import { replyText, spokenTokens } from '../../../model/reply-text.js';
import { tokensWithin } from '../../../model/token-text.js';
import type { Continuation, ModelHandle, ScoreOptions, Tokenizer } from '../../../model/types.js';
import { Type } from '../../options.js';
import type { AnswerProbe, Setting } from '../../seams.js';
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

/** The final answer, or in data that has none the reference reply. */
export const goldOf = ({ answer, completion }: Problem): string | undefined =>
  answer?.trim() || completion?.trim() || undefined;

/** Refuses data in which no problem has one. */
export function requireGold(setting: Setting, part: string): void {
  requireData(setting, goldOf, `${part} needs gold answers`, 'Name their column in dataset.fields.answer.');
}

/** Where the last cue stands in a reply. A box counts whatever words lead up to it. */
export function findCue(text: string, cue: string): { start: number; end: number } | undefined {
  const mark = cue.endsWith(BOX) ? BOX : cue.trim();
  const start = text.lastIndexOf(mark);
  return start < 0 ? undefined : { start, end: start + mark.length };
}

export const continuationOf = (rollout: Pick<Trace, 'context' | 'tokens'>, probe: AnswerProbe): Continuation => ({
  context: [...rollout.context, ...rollout.tokens.slice(0, probe.kept), ...probe.cue],
  tokens: probe.answer,
});

/** [rollout][probe][token of the answer]: log-probabilities, from one pass that computes each rollout once. */
export async function readProbes(
  model: ModelHandle,
  probed: readonly { rollout: Pick<Trace, 'context' | 'tokens'>; probes: readonly (AnswerProbe | undefined)[] }[],
  options: ScoreOptions,
): Promise<(number[] | undefined)[][]> {
  const asked = probed
    .flatMap(({ rollout, probes }) => probes.flatMap((probe, place) => (probe ? { rollout, probe, place } : [])))
    .sort((a, b) => a.place - b.place);
  const outputs = await model.score(
    asked.map(({ rollout, probe }) => continuationOf(rollout, probe)),
    options,
  );
  const read = new Map(asked.map(({ probe }, at) => [probe, [...outputs[at]!.logProbs]]));
  return probed.map(({ probes }) => probes.map((probe) => probe && read.get(probe)));
}

/** Its probes are undefined where a problem has no gold answer, or one that overruns the context. */
export class AnswerProber {
  private readonly tokenizer: Tokenizer;

  /** `cue` stands in for the task's. With `stop`, the end of the reply is scored after the answer. */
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
    const text = replyText(this.tokenizer, rollout.context, {
      tokens: rollout.tokens.slice(0, kept),
      finish: 'length',
    });
    const gap = text === '' || text.endsWith(separator) ? '' : separator;
    const closing = text.lastIndexOf('<think>') > text.lastIndexOf('</think>') ? '</think>\n\n' : '';
    return gap + closing + cue.trimEnd();
  }

  /** After the first `kept` tokens, such as the end of a step. */
  after(rollout: Trace, kept: number): AnswerProbe | undefined {
    return this.probe(rollout, kept, this.leadAfter(rollout, kept));
  }

  /**
   * In the place of the rollout's own answer, or after all of it if it gives no cue. `trace` counts the tokens that lead
   * there, the decision to stop included.
   */
  instead(rollout: Trace): (AnswerProbe & { trace: number }) | undefined {
    const spoken = spokenTokens(this.tokenizer, rollout);
    const text = this.tokenizer.decode(spoken);
    const found = findCue(text, this.formOf(rollout.problem).cue);
    if (!found) {
      const probe = this.after(rollout, spoken.length);
      return probe && { ...probe, trace: rollout.tokens.length };
    }
    // A token may run from the cue into the answer. It is dropped, and its share of the cue is written out.
    const kept = tokensWithin(this.tokenizer, spoken, found.end);
    const probe = this.probe(rollout, kept, text.slice(this.tokenizer.decode(spoken.slice(0, kept)).length, found.end));
    return probe && { ...probe, trace: kept };
  }

  private probe({ context, problem }: Trace, kept: number, lead: string): AnswerProbe | undefined {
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
