import { messageOf, UserError } from '../../util/errors.js';
import { Choice, definePart, Options, Type } from '../define.js';
import type { DetailedScore } from '../scores.js';
import { scoreAgainstGold, scoreEach, UNCLOSED_REASONING } from '../shared/rewards/scoring.js';
import { timeLimit, timeoutOption } from '../shared/rewards/time-limit.js';

const NO_MATCH: DetailedScore = { value: 0, extracted: null, reason: 'the pattern does not match' };

export function compile(pattern: string, flags: string, name: string): RegExp {
  const refuse = (why: string) => new UserError(`the reward "${name}" has a bad pattern: ${why}`);
  // Without the flag u, JavaScript would take these for letters, and the pattern would quietly never match.
  const foreign = pattern.match(/\\[^]/g)?.find((escape) => (flags.includes('u') ? /[AZz]/ : /[AZzpP]/).test(escape));
  if (foreign) {
    throw refuse(/p/i.test(foreign) ? `${foreign} needs "flags: u".` : `JavaScript has no ${foreign}; use ^ or $.`);
  }
  try {
    return new RegExp(pattern, `${flags}g`);
  } catch (error) {
    throw refuse(`${messageOf(error)}. Patterns are in JavaScript's syntax, with any flags under "flags".`);
  }
}

export default definePart({
  seam: 'reward',
  type: 'regex',
  summary: 'Pays for a completion that a regular expression matches, or whose captured text is the gold answer.',
  formula: '1 on a match, else 0; missing after a time-out',
  options: Options({
    pattern: Type.String({
      minLength: 1,
      description:
        "In JavaScript's syntax. It may match anywhere: anchor it with ^ and $ to hold the whole completion.",
    }),
    flags: Type.String({ pattern: '^[imsu]*$', default: '', description: 'Any of `i`, `m`, `s` and `u`.' }),
    pays: Choice(['match', 'answer', 'number'], {
      default: 'match',
      description:
        '`match`: any match in the completion. `answer`: the last match outside the reasoning, when its first group ' +
        '(or all of it) is the gold answer. `number`: the number that this group of the last match holds.',
    }),
    otherwise: Type.Optional(
      Type.Number({ description: 'For `number`, the score where there is none. By default, missing.' }),
    ),
    timeout: timeoutOption(1, 'Seconds allowed for one completion.'),
  }),
  async create({ pattern, flags, pays, otherwise, timeout }, { name }) {
    const expression = compile(pattern, flags, name);
    const limited = timeLimit(timeout);
    const captured = (match: RegExpMatchArray): string => match.slice(1).find((text) => text !== undefined) ?? match[0];
    if (pays === 'match') {
      return scoreEach(({ text }) =>
        limited(() => {
          const [match] = text.matchAll(expression);
          return match ? { value: 1, extracted: captured(match), reason: 'the pattern matches' } : NO_MATCH;
        }),
      );
    }
    if (pays === 'number') {
      return scoreEach(({ text }) =>
        limited(() => {
          const match = [...text.matchAll(expression)].at(-1);
          const extracted = match ? captured(match) : null;
          const value = extracted?.trim() ? Number(extracted) : NaN;
          if (Number.isFinite(value)) return { value, extracted };
          return { value: otherwise ?? null, extracted, reason: 'the pattern captures no number' };
        }),
      );
    }
    const { stripReasoning } = await import('../../grade/math.js');
    const fold = (text: string): string => (expression.ignoreCase ? text.toLowerCase() : text).trim();
    return scoreAgainstGold(({ text }, gold) => {
      const visible = stripReasoning(text);
      if (visible === null) return UNCLOSED_REASONING;
      return limited(() => {
        const match = [...visible.matchAll(expression)].at(-1);
        if (!match) return NO_MATCH;
        const extracted = captured(match);
        const equal = fold(extracted) === fold(gold);
        return { value: Number(equal), extracted, reason: `${equal ? 'equals' : 'differs from'} the gold answer` };
      });
    });
  },
});
