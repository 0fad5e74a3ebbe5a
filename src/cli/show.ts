import { Option } from 'commander';
import type { Command } from 'commander';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, printError } from './output.js';

interface Flags extends CommonFlags {
  stage?: string;
  csv?: string | true;
  follow?: boolean;
}

export function showCommand(): Command {
  return command('show', "draw a run's curves, and warn of what went wrong")
    .argument('[run]', 'a run (default: the latest)')
    .option('--stage <name>', 'an earlier stage (default: the last)')
    .addOption(new Option('--csv [file]', "export every step's metrics, to a file or to stdout").conflicts('json'))
    .addOption(
      new Option('-f, --follow', 'go on showing new steps and evaluations until the run ends').conflicts([
        'csv',
        'stage',
      ]),
    )
    .action(async (run: string | undefined, flags: Flags) => {
      if (flags.follow) return (await import('./follow.js')).followRun(run, flags);
      const [{ show }, { metricsCsv }, { writeOutput }, { describeRun }] = await Promise.all([
        import('../report/show.js'),
        import('../report/metrics.js'),
        import('../report/write.js'),
        import('./views/show.js'),
      ]);
      const result = await show({ ...flags, run });
      if (flags.csv === undefined) print(flags, result, () => describeRun(result, flags));
      else if (flags.csv === true) print(flags, metricsCsv(result.steps), (csv) => [csv.trimEnd()]);
      else {
        const file = writeOutput(flags.csv, metricsCsv(result.steps));
        printError(`Wrote ${result.steps.length} steps of ${result.run} to ${file}`);
      }
    });
}
