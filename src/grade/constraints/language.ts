import { createRequire } from 'node:module';
import type * as Franc from 'franc';
import { UserError } from '../../util/errors.js';

/** IFEval's languages and other common ones. Among all that it knows, franc often picks a rare neighbour. */
const LANGUAGES = (
  'afr als amh arb azj bel ben bul cat ces cmn dan deu ekk ell eng fin fra guj heb hin hrv hun hye ind ita jpn kan ' +
  'kat kor lao lit lvs mal mar mkd nld npi pan pes pol por ron rus slk slv som spa srp swe swh tam tel tha tur ukr ' +
  'urd vie yor ckb nob tgl zlm'
).split(' ');

/** Where `Intl` shortens franc's code to another than the usual ISO 639-1 one. */
const SHORT_CODES: Record<string, string> = { ckb: 'ku', nob: 'no', tgl: 'tl', zlm: 'ms' };

/** A few letters say little, so English, the likeliest language by far, has a head start worth this many of them. */
const HEAD_START = 7;

let franc: typeof Franc | undefined;

function languageOf(passage: string): string {
  // Grading is synchronous and the tables are large, so they are required at their first use.
  franc ??= createRequire(import.meta.url)('franc') as typeof Franc;
  // The best language comes first, with a score of 1.
  const scores = franc.francAll(passage, { only: LANGUAGES, minLength: 1 });
  const english = scores.find(([language]) => language === 'eng');
  return english && english[1] + HEAD_START / passage.length >= 1 ? 'eng' : scores[0]![0];
}

/** franc reads only the start of a long text, so its passages vote, each by its length. */
function prevailing(text: string): string | undefined {
  const votes = new Map<string, number>();
  for (const passage of text.match(/[^]{1,300}\S{0,30}/gu) ?? []) {
    const language = languageOf(passage);
    if (language !== 'und') votes.set(language, (votes.get(language) ?? 0) + passage.length);
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}

const BY_SHORT_CODE = new Map(LANGUAGES.map((long) => [SHORT_CODES[long] ?? new Intl.Locale(long).language, long]));

/** A test that a text is in the language with this ISO 639-1 code. Text with no words is in none. */
export function languageTest(code: string): (text: string) => boolean {
  const language = BY_SHORT_CODE.get(code);
  if (!language) throw new UserError(`names the language "${code}", which rlr cannot detect`);
  return (text) => prevailing(text) === language;
}
