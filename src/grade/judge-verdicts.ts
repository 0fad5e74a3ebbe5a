// The forms that a verdict takes: how each is asked for, and read as a number from 0 to 1.
import { range } from '../util/collections.js';
import { withoutReasoning } from '../util/text.js';

interface Reply {
  text: string;
  /** It reached the limit on tokens. */
  cutOff: boolean;
}

export interface Scale {
  /** Opens the line that holds the verdict. */
  cue: string;
  /** What may follow the cue, in words. */
  wanted: string;
  /** The verdicts whose probabilities are weighed, with their values. */
  labels: ReadonlyMap<string, number>;
  /** Of the text that follows the cue. */
  valueOf(verdict: string): number | undefined;
  /** The verdict that is nearest to a value, for the stand-in. */
  write(value: number): string;
}

/** The instruction that ends a prompt. `bare` asks for the verdict alone, as reading its probability needs. */
export function formatOf({ cue, wanted, labels }: Scale, bare: boolean): string {
  if (!bare) return `Reason briefly. Then end with a line of "${cue}:" and ${wanted}.`;
  return `Answer with nothing but ${cue === 'Score' ? wanted : [...labels.keys()].join(' or ')}.`;
}

export const nearestLabel = (labels: Scale['labels'], wanted: number): string =>
  [...labels].reduce((best, next) => (Math.abs(next[1] - wanted) < Math.abs(best[1] - wanted) ? next : best))[0];

/** The first word is worth 1 and the second 0. */
export function wordScale([first, second]: readonly string[], tie?: string): Scale {
  const labels = new Map([first!, second!].map((word, at) => [word, 1 - at]));
  const words = new Map(tie ? [...labels, [tie, 0.5]] : labels);
  const valueOfWord = (text: string): number | undefined => {
    const word = /^[\p{L}\p{N}]+|^\S/u.exec(text)?.[0].toLowerCase();
    return [...words].find(([label]) => label.toLowerCase() === word)?.[1];
  };
  return {
    cue: 'Verdict',
    wanted: tie ? `${first}, ${second} or ${tie}` : `${first} or ${second}`,
    labels,
    valueOf(verdict) {
      const text = verdict.replace(/^response[ _]/i, '');
      // "yes or no" repeats the question, and in "a close call" the label is an article.
      const rest = /^[\p{L}\p{N}]+(?:\/|,? or |, )(.*)/u.exec(text)?.[1];
      const hedges = rest !== undefined && valueOfWord(rest) !== undefined && !/^\p{L}+ (?!or )\p{L}/u.test(rest);
      return hedges || /^a +(?!is\b|because\b)\p{L}/iu.test(text) ? undefined : valueOfWord(text);
    },
    write: (value) => nearestLabel(words, value),
  };
}

const FRACTION = /^(-?\d+(?:\.\d+)?)(?!\d|[-,–]\d| to \d)(?:\**\s*(?:\/|out of)\s*(\d+(?:\.\d+)?))?/;

export function numberScale({ min, max }: { min: number; max: number }): Scale {
  const labels = new Map(range(max - min + 1).map((above) => [String(min + above), above / (max - min)]));
  return {
    cue: 'Score',
    wanted: `a whole number from ${min} (worst) to ${max} (best)`,
    labels,
    valueOf(verdict) {
      const [, score, outOf = max] = FRACTION.exec(verdict) ?? [];
      const value = (Number(score) - min) / (max - min);
      return Number(outOf) === max && value >= 0 && value <= 1 ? value : undefined;
    },
    write: (value) => nearestLabel(labels, value),
  };
}

/** The judge chooses how many points there are to earn. */
export const pointsScale: Scale = {
  cue: 'Score',
  wanted: 'the points earned and the points possible, as in 4/6',
  labels: new Map(),
  valueOf(verdict) {
    const [, earned, possible] = FRACTION.exec(verdict) ?? [];
    const value = Number(earned) / Number(possible);
    return value >= 0 && value <= 1 ? value : undefined;
  },
  write: (value) => `${Math.round(2 * value)}/2`,
};

/** Without its thinking. Of a completion that was cut off only an opening such as "Yes," counts: the rest led to no end. */
export function spokenPart({ text, cutOff }: Reply): string {
  const spoken = withoutReasoning(text).trim();
  return cutOff
    ? (/^\W*(?:\w+\W*:\W*)?[\w/]+(?:\.\d+)?(?=\**(?:[,!\n]|\.(?<!\d\.)|$))/.exec(spoken)?.[0] ?? '')
    : spoken;
}

/** The rest of the line after the last `Cue:`, as plain text or in Markdown, JSON or a tag. */
export function afterCue(text: string, cue: string): string | undefined {
  const cues = new RegExp(String.raw`\b(?:${cue})[*_"]{0,3} ?[:=]|<(?:${cue})>`, 'gi');
  const last = [...text.matchAll(cues)].at(-1);
  if (!last) return undefined;
  return text
    .slice(last.index + last[0].length)
    .replace(/^[\s*]+/, '')
    .split('\n', 1)[0];
}

/**
 * The last verdict stands, since a judge may quote one from the text before it gives its own. It follows its cue, or
 * the marks that trained judges use: `[[A]]` and `[RESULT] 4`. With none of those, it must be the last line or open the completion.
 */
export function readVerdict(completion: Reply, scale: Scale): number | undefined {
  const text = spokenPart(completion).replace(/\[\[(?=[\w.]{1,9}\]\])|\[RESULT\]/g, 'verdict:');
  const valueOf = (verdict: string): number | undefined => scale.valueOf(verdict.replace(/^[\s*_"'`[(]+/, ''));
  const cued = afterCue(text, 'verdict|score|rating');
  if (cued !== undefined) return valueOf(cued);
  const lastLine = text.split('\n').at(-1)!;
  if (/^\W{0,8}[\w./]{1,40}\W{0,8}$/.test(lastLine)) return valueOf(lastLine);
  // A number that opens a longer completion is as likely to number a list, and "No errors..." is no verdict.
  return scale.cue !== 'Score' && /^\W*\w+\**[.,!\n]/.test(text) ? valueOf(text) : undefined;
}
