import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import type { SweepOptions } from '../sweep/sweep.js';
import { commaSeparated, engineCommand, repeated, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { superviseInTerminal } from './supervision.js';
import { printSweep } from './views/sweep.js';

function seedList(text: string, earlier: number[] = []): number[] {
  const seeds = commaSeparated(text);
  if (seeds.length === 0 || !seeds.every((seed) => /^\d+$/.test(seed)))
    throw new InvalidArgumentError('It must be whole numbers separated by commas, such as 1,2,3.');
  return [...earlier, ...seeds.map(Number)];
}

export function sweepCommand(): Command {
  return engineCommand('sweep', 'train recipes over seeds and a grid of settings')
    .argument('<recipes...>', 'YAML files, or built-in names such as lab')
    .option('--seeds <list>', "seeds, separated by commas (default: the recipe's)", seedList)
    .option('--grid <key.path=a,b>', 'try each of these values (repeatable)', repeated)
    .option('--with <method>', 'lay a method over every recipe (repeatable)', commaSeparated)
    .option('--set <key.path=value>', 'replace a value of every recipe (repeatable)', repeated)
    .option('--controls', 'also train each variant with a random reward, and with a reward for format alone')
    .option('--name <group>', "the group's name, or the start of each group's (default: the recipe's)")
    .option('--jobs <n>', 'runs at once, sharing the threads (default: what the cores and memory allow)', wholeNumber)
    .option('--dry-run', 'check every variant and list the runs, and train nothing')
    .addOption(new Option('--on <place>', 'where the runs go').choices(['local', 'slurm']).default('local'))
    .optionsGroup('With --on slurm:')
    .option('--sbatch <--option=value>', 'pass an option to sbatch (repeatable)', repeated)
    .option('--shared <dir>', 'a folder that every node sees (default: .slurm in the store)')
    .option('--detach', 'import what has ended and submit what is left, without waiting')
    .option('--cancel', "stop the sweep's jobs, and import what they have saved")
    .action(async (recipes: string[], flags: CommonFlags & SweepOptions) => {
      const supervision = await superviseInTerminal();
      const { sweep } = await import('../sweep/sweep.js');
      printSweep(flags, await sweep({ ...flags, recipes, ...supervision }), supervision.signal.aborted);
    });
}
