import type { Command } from 'commander';
import type { CompareOptions } from '../eval/compare.js';
import { commaSeparated, engineCommand, nonNegativeNumber, stopFlag, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';

export function compareCommand(): Command {
  return engineCommand('compare', 'compare runs or groups, each against the first')
    .argument('<subjects...>', 'two or more runs or groups; name@step takes one at that step')
    .option(
      '--bench <names>',
      'built-in benches or files, separated by commas (default: those that any run has a result on)',
      commaSeparated,
    )
    .option(
      '--target <accuracy>',
      "give the cost of reaching this (default: the first subject's last)",
      nonNegativeNumber,
    )
    .option('--html <file>', 'also write a report as one web page')
    .optionsGroup('To evaluate all the runs alike:')
    .option('--samples <n>', 'completions to each problem', wholeNumber)
    .option('--limit <n>', 'use only the first n problems', wholeNumber)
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
      const withoutSteps = new Set(comparison.subjects.map(({ subject }) => subject));
      await report({ store: flags.store, subjects: [...withoutSteps], html: flags.html, comparison });
      supervision.reporter.info(`Wrote ${flags.html}.`);
    });
}
