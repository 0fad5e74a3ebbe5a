// Rules on self-play by running programs: whether a proposal is a task, and whether an answer solves it.
import { trialOf } from '../../../code/puzzles.js';
import type { Phrasing, Puzzle, PuzzleKind } from '../../../code/puzzles.js';
import type { Language } from '../../../code/language.js';
import type { Running } from '../../../code/types.js';

export const learnability = (solveRate: number): number => (solveRate > 0 ? 1 - solveRate : 0);

export class Referee {
  readonly phrasing: Phrasing;

  constructor(
    private readonly language: Language,
    private readonly running: Running,
  ) {
    this.phrasing = language.phrasing;
  }

  /** Null unless the completion's program runs on each input, and gives the same twice. */
  async puzzleIn(kind: PuzzleKind, completion: string, examples: readonly Puzzle[]): Promise<Puzzle | null> {
    const proposal = this.phrasing.proposalIn(kind, completion, examples);
    if (!proposal) return null;
    const cases = proposal.inputs.map((input) => this.phrasing.caseOf(input));
    // In two processes, and twice in the second, so that neither addresses nor leftover state can decide a result.
    const once = await this.language.test(proposal.program, { cases }, this.running);
    if (!once.every(({ passed }) => passed)) return null;
    const outputs = once.map(({ value }) => value!);
    const again = await this.language.test(proposal.program, { cases: [...cases, ...cases] }, this.running);
    return again.every(({ value }, at) => value === outputs[at % outputs.length]) ? { ...proposal, outputs } : null;
  }

  /** Null for a completion with no answer. */
  async solves(kind: PuzzleKind, puzzle: Puzzle, completion: string): Promise<boolean | null> {
    const answer = this.phrasing.answerIn(kind, completion);
    if (answer === null) return null;
    const { program, cases } = trialOf(this.phrasing, kind, puzzle, answer);
    return (await this.language.test(program, { cases }, this.running)).every(({ passed }) => passed);
  }
}
