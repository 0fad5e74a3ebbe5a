// One verdict on each completion.
import { transcriptOf } from '../../episode/transcript.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import type { Panel, RatedCase } from '../panel.js';
import { numberScale, wordScale } from '../../../../grade/judge-verdicts.js';
import type { Scale } from '../../../../grade/judge-verdicts.js';

export const yesOrNo = ({ settings }: Panel): Scale => wordScale(settings.labels ?? ['yes', 'no']);

const casesOf = (completions: readonly Completion[], criteria: string, opinion: 'quality' | 'approval') =>
  completions.map((completion): RatedCase => {
    const material = { response: transcriptOf(completion) };
    return { completion, material, criteria, truth: (standIn) => standIn[opinion](completion) };
  });

export function judgeScore(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const criteria = 'How correct, complete and clear is the response?';
  return panel.rate(casesOf(completions, criteria, 'quality'), numberScale(panel.settings.scale));
}

export function judgeYesNo(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const criteria = 'Does the response answer the question correctly, with sound reasoning?';
  return panel.rate(casesOf(completions, criteria, 'approval'), yesOrNo(panel));
}
