// Cuts a completion into steps, and finds them among the sampled ids. The steps cover the completion, with nothing between them.
import type { Static, TObject } from '@sinclair/typebox';
import { taskOf } from '../../../data/mix.js';
import type { Task } from '../../../data/types.js';
import { spokenTokens } from '../../../model/completion-text.js';
import type { Tokenizer } from '../../../model/types.js';
import { messageOf, UserError } from '../../../util/errors.js';
import { literalPattern } from '../../../util/text.js';
import { Choice, Type } from '../../options.js';
import type { Completion, RewardContext, StepEnd, StepScore, Turn } from '../../seams.js';
import { TURN_SEPARATOR } from '../episode/turns.js';
import { Positions } from './positions.js';
import type { Reply } from './positions.js';
import { uncertainCuts, uncertainOption } from './uncertain.js';

const SPLITS = ['task', 'lines', 'paragraphs', 'sentences', 'tags', 'pattern', 'entropy', 'turns'] as const;

/** Spread these into the options of any part that works on steps. */
export const splitOptions = {
  split: Choice(SPLITS, {
    default: 'task',
    description:
      "Where a step ends: at the task's separator, a line break, a blank line or a sentence's end, after a closing " +
      'tag, before a match of a pattern, or before a token that the generator was unsure of. It also ends with each turn ' +
      'of an episode, and under `task` and `turns` only there.',
  }),
  marker: Type.Optional(
    Type.String({
      minLength: 1,
      description: 'For `tags`, the name of the tag (any by default). For `pattern`, a regular expression.',
    }),
  ),
  uncertain: Type.Optional(uncertainOption),
};

/** For a part that cuts steps only when it is asked to. */
export const optionalSplitOptions = (description: string) => ({
  ...splitOptions,
  split: Type.Optional(Choice(SPLITS, { description })),
});

export type SplitSettings = Static<TObject<typeof splitOptions>>;

export interface Step extends StepEnd {
  /** With the separator that ends it. */
  text: string;
}

const ENDINGS = {
  lines: /\n+/g,
  paragraphs: /\n(?:[ \t\r]*\n)+/g,
  // Tokenizers join a space to the word after it, so a space goes with the next sentence.
  sentences: /\n+|(?<!^\s*\d+)[.!?]["')\]]*(?= )|[。！？](?!\n)/gm,
};

function userPattern(marker: string | undefined): RegExp {
  if (marker === undefined) throw new UserError('split: pattern needs a marker, such as "^Step \\\\d+".');
  try {
    return new RegExp(marker, 'gmu');
  } catch (error) {
    throw new UserError(`the marker is no regular expression: ${messageOf(error)}`);
  }
}

export class StepSplitter {
  private readonly pattern?: RegExp;

  constructor(private readonly settings: SplitSettings) {
    const { split, marker, uncertain } = settings;
    if (uncertain && split !== 'entropy') throw new UserError('uncertain needs split: entropy.');
    if (split === 'pattern') this.pattern = userPattern(marker);
    else if (split === 'tags') this.pattern = new RegExp(`</${marker ? literalPattern(marker) : '[\\w-]+'}>\\n*`, 'g');
    else if (marker !== undefined) throw new UserError('a marker needs split: tags or split: pattern.');
    else if (split !== 'task' && split !== 'entropy' && split !== 'turns') this.pattern = ENDINGS[split];
  }

  /** Where each step of a text ends. A step of nothing but white space joins its neighbour. */
  private cuts(text: string, separator: string): number[] {
    const pattern = this.pattern ?? new RegExp(`(?:${literalPattern(separator)})+`, 'g');
    const cuts: number[] = [];
    const spoken = text.trimEnd().length;
    for (const match of text.matchAll(pattern)) {
      const cut = match.index + (this.settings.split === 'pattern' ? 0 : match[0].length);
      if (cut < spoken && text.slice(cuts.at(-1) ?? 0, cut).trim()) cuts.push(cut);
    }
    return [...cuts, text.length];
  }

  private cutsByEntropy({ text, tokens, entropies, finish }: Completion, tokenizer?: Tokenizer): number[] {
    if (!tokens || !entropies || !tokenizer)
      throw new UserError("split: entropy needs the generator's entropies, which only a rollout in training has.");
    const completion = { text, tokens, finish };
    const positions = new Positions(completion, tokenizer);
    const starts = uncertainCuts(
      entropies.slice(0, spokenTokens(tokenizer, completion).length),
      this.settings.uncertain,
    );
    return [...starts.map((start) => positions.charactersIn(start)), text.length];
  }

  /**
   * At least one step. With a tokenizer and sampled ids, each has `tokens`, and holds at least one: a token that runs
   * across a cut goes to the later step, and the stop token to the last.
   */
  steps(completion: Completion, task?: Task, tokenizer?: Tokenizer): Step[] {
    const { text, turns } = completion;
    const ends = turns ? this.endsInTurns(completion, turns, tokenizer) : this.ends(completion, task, tokenizer);
    return ends.map((end, index) => ({ ...end, text: text.slice(ends[index - 1]?.characters ?? 0, end.characters) }));
  }

  /** Each turn is cut as a completion of its own. Its observation's tokens go with its last step. */
  private endsInTurns(completion: Completion, turns: readonly Turn[], tokenizer?: Tokenizer): StepEnd[] {
    const ends = turnEnds(turns);
    if (this.settings.split === 'task' || this.settings.split === 'turns') return ends;
    return turns.flatMap(({ start, end, text }, at) => {
      const [tokens, entropies] = [completion.tokens?.slice(start, end), completion.entropies?.slice(start, end)];
      const inner = this.ends(
        { ...completion, text, tokens, entropies, finish: 'stop', turns: undefined },
        undefined,
        tokenizer,
      ).slice(0, -1);
      const before = ends[at - 1]?.characters ?? 0;
      const placed = inner.map((one) => ({
        characters: before + one.characters,
        tokens: one.tokens && start + one.tokens,
      }));
      return [...placed, ends[at]!];
    });
  }

  private ends(completion: Completion, task?: Task, tokenizer?: Tokenizer): StepEnd[] {
    const { text, tokens, problem, stepEnds } = completion;
    const cuts =
      (this.settings.split === 'turns' ? [text.length] : stepEnds) ??
      (this.settings.split === 'entropy'
        ? this.cutsByEntropy(completion, tokenizer)
        : this.cuts(text, task ? taskOf(task, problem).stepSeparator : '\n'));
    return tokens && tokenizer
      ? amongTokens(cuts, { ...completion, tokens }, tokenizer)
      : cuts.map((characters) => ({ characters }));
  }
}

/** A step for each turn, with the tokens of the observation that follows it. */
export function turnEnds(turns: readonly Turn[]): Required<StepEnd>[] {
  let characters = 0;
  return turns.map(({ text, end }, at) => {
    const next = turns[at + 1];
    characters += text.length + (next ? TURN_SEPARATOR.length : 0);
    return { characters, tokens: next?.start ?? end };
  });
}

export function optionalSplitter({ split, marker, uncertain }: Partial<SplitSettings>): StepSplitter | undefined {
  if (split === undefined && marker === undefined && uncertain === undefined) return undefined;
  return new StepSplitter({ split: split ?? 'task', marker, uncertain });
}

/** The tokenizer that sampled the completions. Outside training there is none, and steps are known only as text. */
export async function samplingTokenizer(context: RewardContext): Promise<Tokenizer | undefined> {
  return context.rollout && (await context.model('policy')).tokenizer;
}

/** What a reward returns as its `steps`. */
export function withValues(steps: readonly StepEnd[], values: readonly (number | null)[]): StepScore[] {
  return steps.map(({ characters, tokens }, at) => ({ characters, tokens, value: values[at] ?? null }));
}

function amongTokens(cuts: readonly number[], completion: Reply, tokenizer: Tokenizer): StepEnd[] {
  const { text, tokens } = completion;
  const positions = new Positions(completion, tokenizer);
  const ends: StepEnd[] = [];
  for (const characters of cuts.slice(0, -1)) {
    const count = positions.tokensBefore(characters);
    if (count > (ends.at(-1)?.tokens ?? 0) && count < tokens.length) ends.push({ characters, tokens: count });
  }
  return [...ends, { characters: text.length, tokens: tokens.length }];
}
