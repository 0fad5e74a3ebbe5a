// IFEval's checkable instructions (Zhou et al., 2023, arXiv:2311.07911).
import { readInstructions } from './constraints/read.js';
import { stripReasoning } from './math.js';
import type { Extraction, Verdict } from './types.js';

export interface ConstraintsVerdict extends Verdict {
  /** One for each of the row's instructions, in order. Empty when they cannot be read. */
  checks: NonNullable<Verdict['checks']>;
}

/** Why a row's instructions cannot be checked, or null when they can. */
export function constraintsProblem(columns: Record<string, unknown>): string | null {
  const instructions = readInstructions(columns);
  return typeof instructions === 'string' ? instructions : null;
}

/** IFEval's loose reading forgives a first line, a last line and Markdown's asterisks. */
function looseReadings(completion: string): string[] {
  const lines = completion.split('\n');
  const trimmed = [lines.slice(1), lines.slice(0, -1), lines.slice(1, -1)].map((kept) => kept.join('\n').trim());
  return [...new Set([completion, ...trimmed].flatMap((text) => [text, text.replaceAll('*', '')]))];
}

/** Correct when the completion follows every instruction in the columns `instruction_id_list` and `kwargs`. */
export function gradeConstraints(
  completion: string,
  columns: Record<string, unknown>,
  extraction: Extraction,
): ConstraintsVerdict {
  const instructions = readInstructions(columns);
  if (typeof instructions === 'string') return { correct: false, extracted: null, reason: instructions, checks: [] };
  const visible = stripReasoning(completion);
  if (!visible?.trim()) {
    const reason = visible === null ? 'the reasoning was never closed' : 'the completion is empty';
    return {
      correct: false,
      extracted: null,
      reason,
      checks: instructions.map(({ id }) => ({ name: id, passed: false })),
    };
  }
  const readings = (extraction === 'lenient' ? looseReadings(visible) : [visible]).filter((text) => text.trim());
  const checks = instructions.map(({ id, check }) => ({ name: id, passed: readings.some((text) => check(text)) }));
  const broken = checks.flatMap(({ name, passed }) => (passed ? [] : name));
  return {
    correct: broken.length === 0,
    extracted: `${checks.length - broken.length} of ${checks.length} followed`,
    reason: broken.length === 0 ? 'follows every instruction' : `breaks ${broken.join(', ')}`,
    checks,
  };
}
