// The judge reads the reasoning without the final answer and says where it leads. It never sees the gold answer.
import { taskOf } from '../../../../data/mix.js';
import type { Checker, StandIn } from '../../../../data/types.js';
import { findCue } from '../../rewards/forced-answer.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import type { Panel } from '../panel.js';
import { afterCue, spokenPart } from '../../../../grade/judge-verdicts.js';

const USUAL_CUES = ['<answer>', '\\boxed{', 'Answer:', 'answer is', '####'];

/** The thinking, or else the text before the final answer's cue. */
function reasoningOf({ text, problem }: Completion, cues: readonly string[]): string {
  const thought = /^\s*<think>(.*)<\/think>/s.exec(text)?.[1]!.trim();
  // The last paragraph of thinking about options usually names the choice, which would give it away.
  if (thought)
    return problem.choices && thought.includes('\n\n') ? thought.slice(0, thought.lastIndexOf('\n\n')) : thought;
  const start = cues.map((cue) => findCue(text, cue)?.start).find((one) => one !== undefined);
  return text.slice(0, start).trim();
}

/** Outside training there is no task to say how answers are checked. */
async function usualChecker(): Promise<Checker> {
  const [{ gradeChoice }, { gradeMath }] = await Promise.all([
    import('../../../../grade/choice.js'),
    import('../../../../grade/math.js'),
  ]);
  return (completion, { answer, choices }, extraction) =>
    choices ? gradeChoice(completion, answer!, extraction, choices) : gradeMath(completion, answer!, extraction);
}

export async function judgeConsistency(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const { task } = panel.context;
  const usual = await usualChecker();
  const cases = completions.map((completion) => {
    const own = task && taskOf(task, completion.problem);
    const reasoning = reasoningOf(completion, own ? [own.answerCue, ...USUAL_CUES] : USUAL_CUES);
    const standIn = (reader: StandIn): string | undefined => {
      const conclusion = reader.conclusion({ ...completion, text: reasoning });
      return conclusion && `Conclusion: ${conclusion}`;
    };
    return {
      completion,
      check: own?.check ?? usual,
      material: { reasoning },
      criteria:
        'Which final answer does this reasoning arrive at? Do not solve the question, or correct the reasoning.',
      format: `End with a line of "Conclusion:" and that ${completion.problem.choices ? "option's letter" : 'answer alone'}, or the word none.`,
      standIn,
    };
  });
  const readings = await panel.inquire(
    cases,
    (reply) => afterCue(spokenPart(reply), 'conclusion')?.replace(/[\s*.]+$/, '') || undefined,
  );
  return readings.map((reading, index) => {
    if (reading.value === null) return panel.fallback(reading);
    const { completion, check } = cases[index]!;
    const concluded = { ...completion.problem, answer: reading.value, aliases: undefined };
    const agrees = !/^none$/i.test(reading.value) && check(completion.text, concluded, 'strict').correct;
    return { value: Number(agrees), extracted: reading.value, reason: reading.reason };
  });
}
