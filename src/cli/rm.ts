import type { Command } from 'commander';
import { UserError } from '../util/errors.js';
import { command, commaSeparated, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';

interface Flags extends CommonFlags {
  force?: boolean;
  trials?: boolean;
  eval?: number[];
}

export function rmCommand(): Command {
  return command('rm', 'remove runs, with their checkpoints and rollouts, or trial evaluations')
    .argument('[runs...]', "the runs' exact names")
    .option('--force', 'go on although another run starts from one of their checkpoints')
    .option('--trials', "remove only these runs' trial evaluations")
    .option(
      '--eval <ids>',
      'remove these trials or evaluations of models, separated by commas',
      (text: string, before: number[] = []) => [...before, ...commaSeparated(text).map((id) => wholeNumber(id))],
    )
    .action(async (runs: string[], flags: Flags) => {
      const { removeRuns, removeTrials } = await import('../store/remove.js');
      if (runs.length === 0 && !flags.eval?.length)
        throw new UserError('name the runs to remove, or evaluations with --eval <ids>.');
      if (runs.length > 0 && flags.eval && !flags.trials)
        throw new UserError('--eval takes no runs: an id names its evaluation.');
      if (flags.trials || flags.eval) {
        const result = await removeTrials({ ...flags, runs, evaluations: flags.eval });
        return print(flags, result, ({ removed_evaluations: ids }) => [
          ids.length > 0
            ? `Removed the evaluation${ids.length > 1 ? 's' : ''} ${ids.join(', ')}.`
            : 'There are no trials.',
        ]);
      }
      print(flags, await removeRuns({ ...flags, runs }), ({ removed, left }) => [
        `Removed ${removed.join(', ')}.`,
        ...left.map((path) => `Left ${path}, which is no part of the run.`),
      ]);
    });
}
