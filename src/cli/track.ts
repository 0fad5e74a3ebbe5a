import type { Command } from 'commander';
import { RunError } from '../util/errors.js';
import { command, commaSeparated } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';

export function trackCommand(): Command {
  return command('track', 'send runs to TensorBoard, Weights & Biases or MLflow')
    .argument('<subjects...>', 'runs or groups')
    .option('--to <trackers>', "tensorboard, wandb or mlflow (default: the recipe's track)", commaSeparated)
    .action(async (subjects: string[], flags: CommonFlags & { to?: string[] }) => {
      const { track } = await import('../track/track.js');
      const result = await track({ ...flags, subjects });
      const failed = result.deliveries.filter(({ error }) => error !== null);
      const sent = result.deliveries.filter(({ error }) => error === null);
      if (flags.json || sent.length > 0)
        print(flags, result, () =>
          sent.map(
            ({ run, to, rows, address }) =>
              `Sent ${rows} ${rows === 1 ? 'row' : 'rows'} of ${run} to ${to}: ${address}`,
          ),
        );
      if (failed.length > 0)
        throw new RunError(failed.map(({ run, to, error }) => `could not send ${run} to ${to}: ${error}.`).join('\n'));
    });
}
