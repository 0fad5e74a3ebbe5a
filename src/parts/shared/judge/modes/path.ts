// Verdicts on an agent's way to its answer: how much of a plan it carried out, and what a wrong answer still deserves.
import { afterCue, spokenPart } from '../../../../grade/judge-verdicts.js';
import { transcriptOf } from '../../episode/transcript.js';
import { missing } from '../../rewards/scoring.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import { callsOf } from '../../episode/counts.js';
import type { OpenCase, Panel } from '../panel.js';
import type { Reply } from '../question.js';
import { itemsOf } from './items.js';

interface PathCounts {
  /** The plan's rating, from 0 to 1. */
  plan: number;
  planned: number;
  executed: number;
  /** Of the reference steps. */
  covered: number;
}

const ANSWER_SHARE = 0.8;

/** The number after each cue, where all are there and none is above its limit. */
function numbersIn<Cue extends string>(
  completion: Reply,
  limits: Record<Cue, number>,
): Record<Cue, number> | undefined {
  const read = Object.entries<number>(limits).map(([cue, most]): [string, number] => {
    const value = Number(/^[\s*]*(\d+(?:\.\d+)?)[\s*.]*$/.exec(afterCue(spokenPart(completion), cue) ?? '')?.[1]);
    return [cue, value <= most ? value : NaN];
  });
  if (completion.cutOff || read.some(([, value]) => Number.isNaN(value))) return undefined;
  return Object.fromEntries(read) as Record<Cue, number>;
}

const asLines = (numbers?: object): string | undefined =>
  numbers &&
  Object.entries(numbers)
    .map(([cue, value]) => `${cue}: ${value as number}`)
    .join('\n');

const ratio = (part: number, whole: number): number => (whole > 0 ? Math.min(1, part / whole) : 0);

/** The better of two tracks: its own plan, and the reference steps. Each pays coverage times efficiency. */
function pathScore({ plan, planned, executed, covered }: PathCounts, references: number, actions: number): number {
  const own = plan * ratio(executed, planned) * ratio(executed, actions);
  return Math.max(own, ratio(covered, references) * ratio(covered, actions));
}

export async function judgePath(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const lists = completions.map(({ problem }) => itemsOf(problem, panel.settings));
  const cases = completions.flatMap((completion, index): OpenCase | [] => {
    const steps = lists[index]!;
    // With no action both tracks are 0, whatever a judge would say.
    if (typeof steps === 'string' || callsOf(completion).length === 0) return [];
    return {
      completion,
      material: {
        reference_steps: steps.map(({ text }) => `- ${text}`).join('\n'),
        response: transcriptOf(completion),
      },
      criteria:
        'The response may open with a plan, and then acts by calling tools. Judge how it went about the question.',
      format: [
        'Reason briefly. Then end with these four lines, each with one number:',
        'Plan: how good its plan is, from 0 to 1, or 0 if it has none',
        'Planned: how many steps its plan has',
        'Executed: how many of those it carried out',
        'Covered: how many of the reference steps it carried out, in any order',
      ].join('\n'),
      standIn: (standIn) => asLines(standIn.path(completion, callsOf(completion))),
    };
  });
  const limits = { plan: 1, planned: Infinity, executed: Infinity, covered: Infinity };
  const readings = (await panel.inquire(cases, (reply) => numbersIn(reply, limits))).values();
  return completions.map((completion, index) => {
    const [steps, actions] = [lists[index]!, callsOf(completion).length];
    if (typeof steps === 'string') return missing(steps);
    if (actions === 0) return { value: 0, reason: 'it calls no tool' };
    const reading = readings.next().value!;
    return reading.value
      ? { value: pathScore(reading.value, steps.length, actions), reason: reading.reason }
      : panel.fallback(reading);
  });
}

export async function judgePartial(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const cases = completions.map((completion): OpenCase => {
    const { answer } = completion.problem;
    return {
      completion,
      material: { ...(answer !== null && { right_answer: answer }), response: transcriptOf(completion) },
      criteria: 'How much credit does the response deserve, even if its answer is not quite right?',
      format: [
        'Reason briefly. Then end with these two lines, each with one number from 0 to 1:',
        'Accuracy: how near its final answer is to the right one',
        'Reasoning: how sound its reasoning is',
      ].join('\n'),
      standIn: (standIn) => asLines(standIn.partialCredit(completion, callsOf(completion))),
    };
  });
  const readings = await panel.inquire(cases, (reply) => numbersIn(reply, { accuracy: 1, reasoning: 1 }));
  return readings.map((reading) => {
    if (!reading.value) return panel.fallback(reading);
    const { accuracy, reasoning } = reading.value;
    return { value: ANSWER_SHARE * accuracy + (1 - ANSWER_SHARE) * reasoning, reason: reading.reason };
  });
}
