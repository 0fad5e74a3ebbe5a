// A verdict on each step of a completion.
import type { StandIn } from '../../../../data/types.js';
import { mean } from '../../../../util/numbers.js';
import { missing } from '../../rewards/scoring.js';
import { transcriptOf } from '../../episode/transcript.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import { samplingTokenizer, withValues } from '../../steps/split.js';
import type { Step } from '../../steps/split.js';
import type { Panel } from '../panel.js';
import type { Reply } from '../question.js';
import { afterCue, numberScale, pointsScale, spokenPart } from '../../../../grade/judge-verdicts.js';
import { yesOrNo } from './single.js';

interface Cut {
  completion: Completion;
  steps: Step[];
}

const startOf = ({ characters, text }: Step): number => characters - text.length;
const shown = ({ completion }: Cut, step: Step): string =>
  transcriptOf(completion, startOf(step), step.characters).trim();

const standInVerdicts = (standIn: StandIn, { completion, steps }: Cut): number[] | undefined => {
  const faults = standIn.faults(completion);
  return (
    faults &&
    steps.map((step) => Number(!faults.some(({ start }) => start >= startOf(step) && start < step.characters)))
  );
};

/** 0 for each step that the last "Steps:" line lists, and 1 for the others. */
function readList(completion: Reply, count: number): number[] | undefined {
  const line = afterCue(spokenPart(completion), 'steps');
  if (line === undefined || completion.cutOff) return undefined;
  const values = new Array<number>(count).fill(1);
  if (/^\W*none\b|^\[\]/i.test(line)) return values;
  if (!/\d/.test(line) || /\p{L}/u.test(line.replace(/and|steps?/gi, ''))) return undefined;
  for (const [, from, to = from] of line.matchAll(/(\d+)(?: ?[-–] ?(\d+))?/g)) {
    if (Number(from) < 1 || Number(to) < Number(from) || Number(to) > count) return undefined;
    values.fill(0, Number(from) - 1, Number(to));
  }
  return values;
}

async function inOneCall(cuts: readonly Cut[], panel: Panel): Promise<DetailedScore[][]> {
  const cases = cuts.map((cut) => ({
    completion: cut.completion,
    // A step's later lines are indented, so that none can pass for the start of another.
    material: {
      response: cut.steps.map((step, at) => `Step ${at + 1}: ${shown(cut, step).replaceAll('\n', '\n  ')}`).join('\n'),
    },
    criteria: 'Which steps of the response hold a mistake?',
    format: 'Reason briefly. Then end with a line of "Steps:" and their numbers, or the word none.',
    standIn(standIn: StandIn) {
      const listed = standInVerdicts(standIn, cut)?.flatMap((value, at) => (value ? [] : at + 1));
      return listed && `Steps: ${listed.join(', ') || 'none'}`;
    },
  }));
  const readings = await panel.inquire(cases, (completion, index) => readList(completion, cuts[index]!.steps.length));
  return readings.map((reading, index) =>
    cuts[index]!.steps.map((_, at) =>
      reading.value ? { value: reading.value[at]!, reason: reading.reason } : panel.fallback(reading),
    ),
  );
}

async function oneByOne(cuts: readonly Cut[], panel: Panel): Promise<DetailedScore[][]> {
  const { step_verdict: form, scale } = panel.settings;
  const cases = cuts.flatMap((cut) =>
    cut.steps.map((step, at) => ({
      completion: cut.completion,
      material: { earlier_steps: transcriptOf(cut.completion, 0, startOf(step)).trim(), step: shown(cut, step) },
      criteria: `${form === 'yes-no' ? 'Is the step right' : 'How good is the step'}, given the question and the earlier steps?`,
      truth: (standIn: StandIn) => standInVerdicts(standIn, cut)?.[at],
    })),
  );
  const scales = { 'yes-no': yesOrNo(panel), score: numberScale(scale), points: pointsScale };
  const verdicts = (await panel.rate(cases, scales[form as keyof typeof scales])).values();
  return cuts.map(({ steps }) => steps.map(() => verdicts.next().value!));
}

export async function judgeSteps(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const { settings, context, part } = panel;
  const tokenizer = await samplingTokenizer(context);
  const cuts = completions.map((completion) => ({
    completion,
    steps: part.splitter.steps(completion, context.task, tokenizer),
  }));
  const verdicts = await (settings.step_verdict === 'list' ? inOneCall : oneByOne)(cuts, panel);
  return verdicts.map((own, index) => {
    const values = own.flatMap(({ value }) => value ?? []);
    if (values.length === 0) return missing(own[0]!.reason!);
    const steps = withValues(
      cuts[index]!.steps,
      own.map(({ value }) => value),
    );
    return { value: mean(values), steps, reason: (own.find(({ value }) => value !== 1) ?? own[0]!).reason };
  });
}
