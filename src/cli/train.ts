import { Option } from 'commander';
import type { Command } from 'commander';
import type { TrainOptions } from '../train/train.js';
import { engineCommand, setFlag, withFlag } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { onAllRanks } from './ranks.js';
import { printTraining } from './views/training.js';

interface Flags extends CommonFlags, TrainOptions {
  dryRun?: boolean;
  full?: boolean;
}

export function trainCommand(): Command {
  return engineCommand('train', 'train a model from a recipe')
    .argument('<recipe>', 'a YAML file, or a built-in name such as lab')
    .addOption(withFlag())
    .addOption(setFlag())
    .option('--name <run>', "the run's name (default: the recipe's, with a number)")
    .option('--group <group>', 'put the run in a group, with others that differ only in seed')
    .option('--dry-run', 'check the recipe and the data, estimate memory, disk and time, and train nothing')
    .addOption(
      new Option(
        '--full',
        'a dry run that also prints the resolved recipe, and the whole first example with its ids',
      ).implies({ dryRun: true }),
    )
    .action((recipe: string, flags: Flags, command: Command) =>
      onAllRanks(command, async (engine) => {
        const options = { ...flags, recipe, ...engine };
        if (flags.dryRun) {
          const [{ dryRun }, { describeDryRun }] = await Promise.all([
            import('../train/dry-run.js'),
            import('./views/dry-run.js'),
          ]);
          print(flags, await dryRun({ ...options, timed: true }), (result) => describeDryRun(result, flags.full));
        } else {
          const { train } = await import('../train/train.js');
          printTraining(flags, await train(options));
        }
      }),
    );
}
