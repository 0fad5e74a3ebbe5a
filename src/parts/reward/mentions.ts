import type { Problem } from '../../data/types.js';
import { Choice, definePart, Options, Type } from '../define.js';
import { requireData, requireReferences } from '../shared/preflight.js';
import { missing, scoreEach, UNCLOSED_REASONING } from '../shared/rewards/scoring.js';

/** Han characters are words of their own, since no spaces part them. */
const WORD = /\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{M}\p{N}_])+/gu;
const NUMBER = /\d+(?:,\d{3}(?!\d))*(?:\.\d+)?/g;

const plain = (text: string): string => (text.toLowerCase().match(WORD) ?? []).join(' ');
const numbersIn = (text: string): Set<string> => new Set(text.match(NUMBER)?.map((own) => own.replaceAll(',', '')));

function listedIn({ columns }: Problem, column: string): string[] | undefined {
  const listed = columns[column];
  const isTerm = (term: unknown): boolean => typeof term === 'string' || typeof term === 'number';
  return Array.isArray(listed) && listed.every(isTerm) ? listed.map(String).map(plain).filter(Boolean) : undefined;
}

function derivedNumbers({ prompt, completion }: Problem): string[] | undefined {
  if (completion === undefined) return undefined;
  const given = numbersIn(typeof prompt === 'string' ? prompt : prompt.map(({ content }) => content).join(' '));
  return [...numbersIn(completion)].filter((number) => !given.has(number));
}

export default definePart({
  seam: 'reward',
  type: 'mentions',
  summary:
    "Pays for the row's key terms that a completion mentions. Give it `when: outcome > 0`, or a mere list earns it all.",
  formula: 'terms found / terms; 0 for no terms, and missing where the row has no list',
  source: 'LongTraceRL',
  options: Options({
    terms: Choice(['column', 'solution-numbers'], {
      default: 'column',
      description:
        '`column`: texts, found anywhere, ignoring case and punctuation. `solution-numbers`: the numbers that the ' +
        'reference solution has and the prompt lacks, found whole.',
    }),
    column: Type.String({ default: 'entities', description: 'The column that holds the list of terms.' }),
    reasoning: Type.Boolean({ default: false, description: 'Also looks inside a `<think>` block.' }),
  }),
  async create({ terms, column, reasoning }, { name }) {
    const { stripReasoning } = await import('../../grade/math.js');
    const fromColumn = terms === 'column';
    return {
      range: [0, 1],
      ...scoreEach(({ text, problem }) => {
        const wanted = fromColumn ? listedIn(problem, column) : derivedNumbers(problem);
        if (!wanted) return missing(`the row has no ${fromColumn ? `list in "${column}"` : 'reference solution'}`);
        const searched = reasoning ? text : stripReasoning(text);
        if (searched === null) return UNCLOSED_REASONING;
        const said = fromColumn ? plain(searched) : [...numbersIn(searched)];
        const found = wanted.filter((term) => said.includes(term)).length;
        return { value: found / Math.max(1, wanted.length), reason: `mentions ${found} of ${wanted.length} terms` };
      }),
      preflight(setting) {
        if (!fromColumn) return requireReferences(setting, `the reward "${name}"`);
        const need = `the reward "${name}" needs a list of terms in the column "${column}"`;
        const advice = `Name yours in rewards.${name}.column, or set rewards.${name}.terms=solution-numbers.`;
        requireData(setting, (problem) => listedIn(problem, column), need, advice);
      },
    };
  },
});
