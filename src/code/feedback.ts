// What the environment `revise` says.

export interface Failure {
  test: string;
  detail?: string;
}

export interface Wording {
  /** By whose tests are run. */
  opening: { row: string; written: string };
  askForTests: string;
  noTests: string;
  failed(failures: readonly Failure[], of: number): string;
}

const SHOWN_FAILURES = 3;
const ASK_FOR_CODE = 'Write the whole program again, between <code> and </code>.';

export const pythonFeedback: Wording = {
  opening: {
    row: 'Put your program between <code> and </code>. If it fails a test, you may revise it.',
    written: 'Put your program between <code> and </code>. You will then write tests, and may revise it.',
  },
  askForTests:
    'Now write tests that could expose a mistake, between <test> and </test>. Each is one line, ' +
    '`assert function(arguments) == result`, with literal arguments and a literal result.',
  noTests: `None of those tests could be used. ${ASK_FOR_CODE}`,
  failed: (failures, of) =>
    [
      `${failures.length} of ${of} tests failed:`,
      ...failures.slice(0, SHOWN_FAILURES).map(({ test, detail }) => `${test}  # ${detail}`),
      ASK_FOR_CODE,
    ].join('\n'),
};
