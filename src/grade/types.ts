/** `strict` reads only a declared final answer; `lenient` falls back to the last expression. */
export type Extraction = 'strict' | 'lenient';

export interface Verdict {
  correct: boolean;
  /** Null when no answer could be read from the completion. */
  extracted: string | null;
  /** A few words for people: why this verdict. */
  reason: string;
  /** The row cannot be graded, whatever the completion. So `correct` says nothing. */
  missing?: true;
}

export const noAnswer = (reason: string): Verdict => ({ correct: false, extracted: null, reason });
