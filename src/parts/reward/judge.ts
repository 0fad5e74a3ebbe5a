import { factOf } from '../../data/judge-prompt.js';
import { placeholdersOf } from '../../data/template.js';
import type { Problem, StandIn } from '../../data/types.js';
import { UserError } from '../../util/errors.js';
import { spacedItems } from '../../util/lazy-list.js';
import { definePart } from '../define.js';
import { withoutRepeats } from '../live.js';
import type { Completion, DetailedScore, Setting } from '../seams.js';
import { Judge } from '../shared/judge/judge.js';
import { judgeConsistency } from '../shared/judge/modes/consistency.js';
import { itemsOf, judgeItems } from '../shared/judge/modes/items.js';
import { judgePairwise } from '../shared/judge/modes/pairwise.js';
import { judgePartial, judgePath } from '../shared/judge/modes/path.js';
import { judgeScore, judgeYesNo } from '../shared/judge/modes/single.js';
import { judgeSpans } from '../shared/judge/modes/spans.js';
import { judgeSteps } from '../shared/judge/modes/steps.js';
import { Panel } from '../shared/judge/panel.js';
import { judgeRewardSchema } from '../shared/judge/reward-options.js';
import type { JudgeRewardSettings } from '../shared/judge/reward-options.js';
import { writeCriteria } from '../shared/judge/written-criteria.js';
import { requireEpisodes, requireReferences, requireRollouts } from '../shared/preflight.js';
import { missing } from '../shared/rewards/scoring.js';
import { StepSplitter } from '../shared/steps/split.js';

const MODES = {
  score: judgeScore,
  'yes-no': judgeYesNo,
  pairwise: judgePairwise,
  rubric: judgeItems,
  checklist: judgeItems,
  steps: judgeSteps,
  spans: judgeSpans,
  consistency: judgeConsistency,
  path: judgePath,
  partial: judgePartial,
};
const PROBLEMS_TO_TRY = 1000;

const hasItems = ({ mode }: JudgeRewardSettings): boolean => ['rubric', 'checklist', 'path'].includes(mode);

const knowsPath = (standIn: StandIn, problem: Problem): unknown => standIn.path({ problem, text: '' }, []);

/** The placeholders of the text under judgement. */
function materialOf(settings: JudgeRewardSettings): string[] {
  const { mode, step_verdict: stepVerdict } = settings;
  if (mode === 'pairwise') return ['response_a', 'response_b'];
  if (mode === 'consistency') return ['reasoning'];
  if (mode === 'path') return ['reference_steps', 'response'];
  if (mode === 'steps' && stepVerdict !== 'list') return ['step'];
  return hasItems(settings) ? ['response', 'criterion'] : ['response'];
}

/** What is wrong with a set of options, whatever the data. */
function mistakeIn(settings: JudgeRewardSettings): string | undefined {
  const { mode, read, scale, labels, template, samples, temperature } = settings;
  const form = mode === 'steps' ? settings.step_verdict : mode;
  const isFreeText = ['list', 'spans', 'consistency', 'path', 'partial'].includes(form);
  const where = mode === 'steps' ? `step_verdict: ${form}` : `mode: ${form}`;
  if (scale.min >= scale.max) return 'scale.min must be below scale.max';
  if (
    labels &&
    (labels[0]!.toLowerCase() === labels[1]!.toLowerCase() || labels.some((one) => !/^([\p{L}\p{N}]+|\S)$/u.test(one)))
  )
    return 'the labels must be two different words';
  if (read === 'probabilities' && (isFreeText || form === 'points')) return `${where} needs read: text`;
  if (read === 'probabilities' && ['score', 'rubric'].includes(form) && scale.max > 9)
    return 'read: probabilities needs scores of one digit, so a scale.max of at most 9';
  if (samples > 1 && isFreeText) return `${where} gives no verdicts to average, so samples must be 1`;
  if (samples > 1 && (temperature === 0 || read !== 'text'))
    return 'samples needs read: text and a temperature above 0';
  if (mode === 'path' && settings.write_criteria)
    return 'mode: path takes its reference steps from items, not write_criteria';
  const absent = template && materialOf(settings).find((name) => !placeholdersOf(template).includes(name));
  if (absent) return `the template needs {${absent}} for ${where}`;
  const items = hasItems(settings) && Array.isArray(settings.items) && itemsOf({ columns: {} }, settings);
  return typeof items === 'string' ? items : undefined;
}

/** Refuses data in which no problem has what the prompts need. */
function requireColumns({ problems }: Setting, settings: JudgeRewardSettings, part: string): void {
  const { template = '', criteria = '', criteria_if_wrong: ifWrong = '', write_criteria: writes } = settings;
  const known = [
    ...materialOf(settings),
    'question',
    'earlier_steps',
    'criteria',
    'format',
    ...(writes ? ['checklist'] : []),
  ];
  const names = placeholdersOf([template, criteria, ifWrong].join('\n')).filter((name) => !known.includes(name));
  const lackOf = (problem: Problem): string | undefined => {
    const absent = names.find((name) => factOf(name, problem, 0) === undefined);
    if (absent) return `its prompt holds {${absent}}, which is no column of the data`;
    const items = hasItems(settings) && !writes && itemsOf(problem, settings);
    return typeof items === 'string' ? `${items}. Give it \`items\`: a list, or the name of a column` : undefined;
  };
  const tried = spacedItems(problems, PROBLEMS_TO_TRY);
  if (tried.length > 0 && tried.every(lackOf))
    throw new UserError(`${part} cannot judge this data: ${lackOf(tried[0]!)}.`);
}

async function withWrittenCriteria(
  completions: readonly Completion[],
  panel: Panel,
  count: number,
): Promise<DetailedScore[]> {
  const problems = [...new Set(completions.map(({ problem }) => problem))];
  const readings = await writeCriteria(problems, count, panel);
  readings.forEach(({ value }, index) => value && panel.written.set(problems[index]!, value));
  const ready = completions.filter(({ problem }) => panel.written.has(problem));
  const scores = (await MODES[panel.settings.mode](ready, panel)).values();
  return completions.map(({ problem }) =>
    panel.written.has(problem)
      ? scores.next().value!
      : missing(`no criteria: ${readings[problems.indexOf(problem)]!.reason}`),
  );
}

export default definePart({
  seam: 'reward',
  type: 'judge',
  summary: 'Asks a language model, here or behind a server, for a verdict on each completion, pair, item or step.',
  formula: 'the verdict, from 0 to 1; missing where it cannot be read',
  options: judgeRewardSchema,
  onHeldOut: ({ model, mode, against }) =>
    model === 'policy' || (mode === 'pairwise' && against !== 'solution') ? undefined : {},
  async create(settings, context) {
    const label = `the reward "${context.name}"`;
    const mistake = mistakeIn(settings);
    if (mistake) throw new UserError(`in ${label}, ${mistake}.`);
    const part = { ...context, warn: withoutRepeats((message) => context.warn(message)) };
    const splitter = new StepSplitter(settings);
    const judge = await Judge.open(settings, context);
    const { mode, against, write_criteria: writes } = settings;
    return {
      range: settings.read === 'probabilities' ? [0, 1] : undefined,
      models: judge.models,
      deferred: true,
      preflight(setting) {
        judge.preflight(setting, mode === 'path' || mode === 'partial' ? knowsPath : undefined);
        requireColumns(setting, settings, label);
        if (mode === 'path') requireEpisodes(setting, label, 'a tool such as search');
        if (mode !== 'pairwise') return;
        if (against === 'solution') requireReferences(setting, label);
        else requireRollouts(setting, label, 2);
      },
      score(completions, rewardContext) {
        const panel = new Panel(judge, settings, rewardContext, { ...part, splitter });
        return writes ? withWrittenCriteria(completions, panel, writes) : MODES[mode](completions, panel);
      },
    };
  },
});
