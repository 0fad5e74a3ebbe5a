import { Option } from 'commander';
import type { Command } from 'commander';
import type { CompareOptions } from '../eval/compare.js';
import { METRICS } from '../store/headline.js';
import { UserError } from '../util/errors.js';
import { commaSeparated, engineCommand, finiteNumber, nonNegativeNumber, stopFlag, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';

export function compareCommand(): Command {
  return engineCommand('compare', 'compare runs, groups or models, each against the first')
    .argument(
      '<subjects...>',
      'two or more runs, groups, Hugging Face ids or folders; name@<step>, name@best and name@<stage> too',
    )
    .option(
      '--bench <names>',
      "built-in benches or files, separated by commas (default: those of the runs' own results)",
      commaSeparated,
    )
    .addOption(new Option('--metric <name>', "what the verdict is of (default: the first run's)").choices(METRICS))
    .option('--recipe <recipe>', 'for models with no run among them: the recipe whose data and rewards they get')
    .option('--target <result>', "give the cost of reaching this (default: the first subject's last)", finiteNumber)
    .option('--html <file>', 'also write a report as one web page')
    .optionsGroup('To evaluate all the runs alike:')
    .option('--samples <n>', 'completions to each problem', wholeNumber)
    .option('--limit <n>', 'use only a fixed sample of n problems', wholeNumber)
    .option('--max-tokens <n>', 'the longest completion', wholeNumber)
    .option('--temperature <t>', '0 is greedy', nonNegativeNumber)
    .addOption(stopFlag())
    .action(async (subjects: string[], flags: CommonFlags & CompareOptions & { html?: string }) => {
      const supervision = await superviseInTerminal();
      const [{ compare }, { describeComparison }] = await Promise.all([
        import('../eval/compare.js'),
        import('./views/comparison.js'),
      ]);
      const comparison = await compare({ ...flags, subjects, ...supervision });
      print(flags, comparison, describeComparison);
      if (flags.html === undefined) return;
      const { report } = await import('../report/report.js');
      const withoutSteps = new Set(
        comparison.subjects.flatMap(({ subject, runs }) => (runs.length > 0 ? subject : [])),
      );
      if (withoutSteps.size === 0)
        throw new UserError('--html writes a report of runs, and there is none among these.');
      await report({ store: flags.store, subjects: [...withoutSteps], html: flags.html, comparison });
      supervision.reporter.info(`Wrote ${flags.html}.`);
    });
}
