// What decides accuracy, and which checker suits a file.
import { gradeCalls, OPEN } from '../grade/calls.js';
import { gradeChoice } from '../grade/choice.js';
import { gradeConstraints } from '../grade/constraints.js';
import { checkExpression } from '../grade/expression.js';
import { gradeJson, jsonGoldOf } from '../grade/json.js';
import { goldProblem, gradeMath } from '../grade/math.js';
import { gradeQa } from '../grade/qa.js';
import { gradeExact, gradeF1 } from '../grade/text.js';
import { noAnswer } from '../grade/types.js';
import type { Extraction, Verdict } from '../grade/types.js';
import { questionOf } from './chat.js';
import type { CheckerName } from './checker-names.js';
import { isCommon, isMostly, isStray } from './stray.js';
import { checkTests } from './tests.js';
import { toleranceOf } from './types.js';
import type { Checker, Problem } from './types.js';

type Grader = (completion: string, gold: string, extraction: Extraction) => Verdict;

const againstAnyAlias =
  (grade: Grader): Checker =>
  (completion, { answer, aliases = [] }, extraction) => {
    const verdicts = [answer ?? '', ...aliases].map((gold) => grade(completion, gold, extraction));
    return verdicts.find(({ correct }) => correct) ?? verdicts[0]!;
  };

export const listsOptions = ({ prompt }: Problem): boolean => /^\(?A[.)].*\n+\(?B[.)]/m.test(questionOf(prompt));

/** An exam mixes formulas with multiple-choice questions. */
export const mathGrader =
  (problem: Problem, tolerance = toleranceOf(problem)): Grader =>
  (completion, gold, extraction) =>
    /^[A-J]$/.test(gold) && listsOptions(problem)
      ? gradeChoice(completion, gold, extraction, problem.choices)
      : gradeMath(completion, gold, extraction, tolerance);

export const CHECKERS = {
  math: (completion, problem, extraction) => againstAnyAlias(mathGrader(problem))(completion, problem, extraction),
  exact: againstAnyAlias(gradeExact),
  f1: againstAnyAlias(gradeF1),
  qa: againstAnyAlias(gradeQa),
  json: againstAnyAlias(gradeJson),
  choice: (completion, { answer, choices }, extraction) => gradeChoice(completion, answer ?? '', extraction, choices),
  constraints: (completion, { columns }, extraction) => gradeConstraints(completion, columns, extraction),
  expression: checkExpression,
  tests: checkTests,
  calls: againstAnyAlias(gradeCalls),
  // An episode's `success` comes before any checker, so this is for one that never gave it.
  environment: () => noAnswer('no environment said that it succeeded'),
  none: null,
} satisfies Record<CheckerName, Checker | null>;

const FULL_DATE = /^(\d\d?\/\d\d?\/\d{4}|\d{4}-\d\d-\d\d)$/;
/** With more golds than this that are no letters, a file mixes kinds of question. */
const STRAY_AMONG_LETTERS = 0.1;

/** LaTeX, a number with at most a unit after it, or a formula with no words. */
function looksMathematical(answer: string): boolean {
  if (FULL_DATE.test(answer)) return false;
  if (!/[\p{L}\\]/u.test(answer)) return goldProblem(answer) === null;
  return /\\|^\W*\d\S*( \S+| \(.*\))?$/.test(answer) || (!/\p{L}{3}/u.test(answer) && !/^\p{L}{2}$/u.test(answer));
}

/** Letters past J name options only in brackets, or beside an A: T and F do not. */
function areLettered(answers: readonly string[]): boolean {
  const letter = isCommon(answers, (answer) => answer === 'A') ? /^\(?[A-Z]\)?$/ : /^(\(?[A-J]\)?|\([K-Z]\))$/;
  return !isCommon(answers, (answer) => !letter.test(answer), STRAY_AMONG_LETTERS);
}

/** `[1, 2]` is as likely an interval, and `{}` a set. */
const holdsJsonObjects = (answer: string): boolean => /"\s*:/.test(answer) && jsonGoldOf(answer) !== undefined;

/** `problems` stand for the whole file. */
export function chooseChecker(problems: readonly Problem[]): CheckerName {
  if (isCommon(problems, ({ columns }) => columns.instruction_id_list)) return 'constraints';
  const answers = problems.flatMap(({ answer }) => answer ?? []);
  if (isStray(answers.length, problems.length)) return 'none';
  // A reference that needs no call is a `<response>`.
  const references = answers.filter((answer) => answer.includes(OPEN) || answer.endsWith('</response>'));
  if (!isStray(references.length, answers.length) && references.some((one) => one.includes(OPEN))) return 'calls';
  if (isMostly(answers, holdsJsonObjects)) return 'json';
  if (areLettered(answers) || isMostly(problems, ({ choices }) => choices)) return 'choice';
  return answers.filter(looksMathematical).length >= answers.length / 2 ? 'math' : 'exact';
}
