// Finds the rows on which a right completion would not be paid.
import { callsIn, OPEN, UNREADABLE_REFERENCE } from '../grade/calls.js';
import { constraintsProblem } from '../grade/constraints.js';
import { NO_PUZZLE, puzzleOf } from '../grade/expression.js';
import { jsonGoldOf, NO_JSON_GOLD } from '../grade/json.js';
import { goldProblem } from '../grade/math.js';
import { namedLetter } from '../grade/options.js';
import { CHECKERS, listsOptions } from './checkers.js';
import type { CheckerName } from './checker-names.js';
import { hasTests, suiteOf } from './tests.js';
import type { Problem } from './types.js';

const SPREADSHEET_ERROR = /^#(N\/A|NAME\?|VALUE!|REF!|DIV\/0!|NUM!|NULL!)$/;
const SPREADSHEET_DATE = /^(\d\d?-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|\d\d?\/\d\d?\/\d{4})$/i;
/** These always match themselves, and most golds are among them. */
const PLAIN_NUMBER = /^-?\d{1,15}(?:\.\d{1,15}|\/[1-9]\d{0,14})?$|^-?\\d?frac\{\d{1,15}\}\{[1-9]\d{0,14}\}$/;
const PLAIN_TEXT = /^[\p{L}\p{N}][^\n<\\]*$/u;
/** The number of `9 (apples)`. Without the brackets, a word may be part of the value, as in `2 dozen`. */
const LABELLED_NUMBER = /^(-?\$?\d[\d,./]*%?) ?\((?=[^)]*\p{L}{3})[\p{L} .'/-]+\)$/u;
const MOST_REMEMBERED = 50_000;

type GoldChecker = 'math' | 'exact' | 'f1' | 'qa';

const boxed = (answer: string): string => `\\boxed{${answer}}`;
/** Some texts fit in no box, such as `} ]`. */
export const waysToGive = (answer: string): string[] => [answer, boxed(answer), `<answer>${answer}</answer>`];

const quoted = (text: string): string => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}...` : text);

function unpaid(gold: string, checker: GoldChecker): string | null {
  const problem = { id: '', prompt: '', answer: gold, columns: {} };
  const pays = (completion: string): boolean => CHECKERS[checker](completion, problem, 'strict').correct;
  const refusal = (completion: string): string =>
    `the checker "${checker}" would not accept ${completion} for the answer ${quoted(gold)}`;
  if (checker !== 'math') return waysToGive(gold).some(pays) ? null : refusal('its own text');
  if (SPREADSHEET_DATE.test(gold)) return `the answer "${gold}" is a date; a spreadsheet may have changed a fraction`;
  if (!pays(boxed(gold))) return goldProblem(gold) ?? refusal('its own text, in a box,');
  const number = LABELLED_NUMBER.exec(gold)?.[1];
  return number === undefined || pays(boxed(number)) ? null : refusal(boxed(number));
}

/** For one file: gives why `checker` could not judge completions to a problem, or null if it can. */
export function goldFaultFinder(checker: CheckerName): (problem: Problem) => string | null {
  const known = new Map<string, string | null>();
  return (problem) => {
    const { answer, choices, columns } = problem;
    if (checker === 'none' || checker === 'environment') return null;
    if (checker === 'constraints') return constraintsProblem(columns);
    if (checker === 'expression') return puzzleOf(columns) ? null : NO_PUZZLE;
    if (checker === 'tests') {
      const suite = suiteOf(problem);
      return typeof suite === 'string' ? suite : null;
    }
    if (answer === null && hasTests(problem))
      return 'it has tests and no answer: set dataset.checker to tests to run them';
    if (answer === null) return 'the answer is empty or missing';
    if (checker === 'calls') return callsIn(answer) ? null : UNREADABLE_REFERENCE;
    if (checker === 'json') return jsonGoldOf(answer) ? null : NO_JSON_GOLD;
    if (SPREADSHEET_ERROR.test(answer)) return `the answer is the spreadsheet error ${answer}`;
    if (checker === 'choice')
      return namedLetter(answer, choices) ? null : `the answer ${quoted(answer)} names no option`;
    if (checker === 'math' && answer.includes(OPEN)) return "the answer is a tool call, unlike the file's others";
    if (checker === 'math' && /^[A-J]{2,}$/.test(answer) && listsOptions(problem))
      return `the answer ${quoted(answer)} names several options`;
    if ((checker === 'math' ? PLAIN_NUMBER : PLAIN_TEXT).test(answer)) return null;
    if (known.size === MOST_REMEMBERED) known.clear();
    if (!known.has(answer)) known.set(answer, unpaid(answer, checker));
    return known.get(answer)!;
  };
}
