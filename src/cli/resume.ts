import type { Command } from 'commander';
import type { ResumeOptions } from '../train/train.js';
import { readingFiles } from './dialect.js';
import { engineCommand, setFlag, wholeNumber } from './flags.js';
import type { EngineFlags } from './flags.js';
import { onAllRanks } from './ranks.js';
import { printTraining } from './views/training.js';

const SET = 'change the length, learning rate, patience, checkpoints, memory or tracking, on record (repeatable)';

export function resumeCommand(): Command {
  return readingFiles(engineCommand('resume', 'continue a run from its latest checkpoint'))
    .argument('<run>', "the run's name")
    .option('--steps <n>', 'lengthen the run, finished or not, to this many steps in all', wholeNumber)
    .addOption(Object.assign(setFlag(), { description: SET }))
    .option('--fresh-optimizer', "go on without the optimizer's state, where the checkpoint has none")
    .option('--force', 'go on although the data, the starting model or the reward code has changed')
    .action((run: string, flags: EngineFlags & Omit<ResumeOptions, 'run'>, command: Command) =>
      onAllRanks(command, async (engine) => {
        const { resume } = await import('../train/train.js');
        printTraining(flags, await resume({ ...flags, run, ...engine }));
      }),
    );
}
