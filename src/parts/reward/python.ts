import { parse } from 'node:path';
import { pythonOption, pythonRuntime } from '../../worker/python.js';
import { Choice, definePart, Options, Path } from '../define.js';
import type { FunctionCompletion, RewardContext } from '../scores.js';
import { trlMessages } from '../shared/episode/transcript.js';
import { batchingOptions } from '../shared/external/options.js';
import { stepOptions } from '../shared/external/steps.js';
import { sourceOf } from '../shared/rewards/source.js';

/** TRL passes no columns of these names. */
const WITHHELD_COLUMNS = ['prompt', 'completion', 'completion_ids'];

/** verl's scorers choose by these names. */
const VERL_SOURCES: Record<string, string> = {
  gsm8k: 'openai/gsm8k',
  math: 'DigitalLearningGmbH/MATH-lighteval',
  math500: 'HuggingFaceH4/MATH-500',
};

/** For rows with no `data_source` of their own. */
function dataSource({ problem }: FunctionCompletion, context: RewardContext): string {
  const source = sourceOf(problem, context) ?? '';
  return VERL_SOURCES[source] ?? problem.dataset ?? parse(source).name;
}

function trlArguments(batch: readonly FunctionCompletion[], alwaysChat: boolean): Record<string, unknown[]> {
  const rows: Record<string, unknown>[] = batch.map(({ problem: { answer, columns } }) =>
    answer === null ? columns : { answer, ...columns },
  );
  const names = [...new Set(rows.flatMap(Object.keys))].filter((name) => !WITHHELD_COLUMNS.includes(name));
  const prompts = batch.map(({ problem: { prompt }, turns }) =>
    (alwaysChat || turns?.[0]?.likeTrl) && typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt,
  );
  return {
    ...Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name] ?? null)])),
    prompts,
    completions: batch.map(({ text, turns }, index) => {
      if (turns?.[0]?.likeTrl) return trlMessages(turns);
      return typeof prompts[index] === 'string' ? text : [{ role: 'assistant', content: text }];
    }),
    parsed_gold: batch.map(({ problem }) => problem.answer),
    completion_ids: batch.map(({ tokens }) => tokens ?? null),
    ...(batch.some(({ turns }) => turns) && { completion_turns: batch.map(({ turns }) => turns ?? null) }),
    ...(batch[0]?.steps && { completion_steps: batch.map(({ steps }) => steps) }),
  };
}

/** As the `trl` environment left them. */
function environmentsOf(batch: readonly FunctionCompletion[]): unknown[] | undefined {
  const ended = batch.map(({ turns }) => (turns?.[0]?.likeTrl && turns.at(-1)!.info?.environment) ?? null);
  return ended.some(Boolean) ? ended : undefined;
}

/** TRL counts the steps that are done. Outside training, a schedule sees the start of a run. */
function trainerState({ step, totalSteps }: RewardContext): Record<string, number | null> {
  return { global_step: Math.max(0, step - 1), max_steps: totalSteps ?? (step === 0 ? 1 : null) };
}

export default definePart({
  seam: 'reward',
  type: 'python',
  summary: "Calls your own Python function, written for TRL's GRPOTrainer or for verl, in worker processes.",
  options: Options({
    source: Path('python', {
      description: 'The file or module, and its function: `rewards.py:units`, `pkg.rewards:units`.',
    }),
    python: pythonOption,
    chat: Choice(['auto', 'always'], {
      default: 'auto',
      description: 'When prompts and completions are lists of messages: `auto` where the prompt is one, as in TRL.',
    }),
    ...stepOptions,
    ...batchingOptions(2, 'The most processes at once. Each loads the file for itself.'),
  }),
  async create(options, { name }) {
    const { createProcessReward } = await import('../shared/external/process-reward.js');
    return createProcessReward(
      {
        ...pythonRuntime('reward_worker.py', options.python, 'this reward'),
        request: (batch, context) => ({
          arguments: trlArguments(batch, options.chat === 'always'),
          environments: environmentsOf(batch),
          sources: batch.map((completion) => dataSource(completion, context)),
          state: trainerState(context),
          split: options.split !== undefined,
        }),
      },
      options,
      name,
    );
  },
});
