import { InvalidArgumentError } from 'commander';
import type { Command } from 'commander';
import type { SamplesOptions } from '../report/sample.js';
import { command, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';

const NAMES = `
A condition may use each reward by name, outcome (the main reward), step, group, sample, reward, advantage, correct,
origin, trained, measured, tokens, finish, text, prompt, answer, problem_id, extracted and reason; and in an
evaluation, failed. For example:
  rlr samples --where 'format > 0 and math == 0'
  rlr samples --where 'text contains "wait" and tokens > 200'
  rlr samples lab-1@best --bench lab --where failed`;

/** Step 0 is the evaluation before training. */
function stepNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function samplesCommand(): Command {
  return command('samples', 'find and read the completions of a run or a model')
    .argument(
      '[model]',
      'run, run@<step>, run@best, run@<stage>, or a Hugging Face id or folder that was evaluated (default: the latest run)',
    )
    .option('--where <condition>', 'only those that meet a condition')
    .option('--step <n>', 'only those of one step', stepNumber)
    .option('--limit <n>', 'how many to show (default: 10)', wholeNumber)
    .option('--bench <name>', 'search an evaluation, and not the rollouts of training')
    .option('--trial', "search the latest trial evaluation, and not the run's own")
    .option('--stage <name>', 'an earlier stage (default: the last)')
    .addHelpText('after', NAMES)
    .action(async (run: string | undefined, flags: CommonFlags & SamplesOptions) => {
      const [{ samples }, { describeSamples }] = await Promise.all([
        import('../report/samples.js'),
        import('./views/samples.js'),
      ]);
      print(flags, await samples({ ...flags, run }), describeSamples);
    });
}
