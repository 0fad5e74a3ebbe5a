/** `strict` reads only a declared final answer; `lenient` falls back to the last expression. */
export type Extraction = 'strict' | 'lenient';

export interface Verdict {
  correct: boolean;
  /** Null when no answer could be read from the completion. */
  extracted: string | null;
  /** A few words for people: why this verdict. */
  reason: string;
  /** From a checker that makes several. Their names depend on the row alone, and may repeat. */
  checks?: { name: string; passed: boolean }[];
  /** The row cannot be graded, whatever the completion. So `correct` says nothing. */
  missing?: true;
}

export const noAnswer = (reason: string): Verdict => ({ correct: false, extracted: null, reason });
