// Apart from the checkers, so that reading a recipe loads no grader.
export const CHECKER_NAMES = [
  'math',
  'exact',
  'choice',
  'f1',
  'qa',
  'json',
  'constraints',
  'expression',
  'calls',
  'tests',
  'environment',
  'none',
] as const;
export type CheckerName = (typeof CHECKER_NAMES)[number];
