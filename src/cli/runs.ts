import type { Command } from 'commander';
import type { RunListing } from '../store/summary.js';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, table } from './output.js';
import { describeLatest, headingOf } from './views/headline.js';

function describeRuns({ runs }: { runs: RunListing[] }): string[] {
  if (runs.length === 0) return ['No runs yet. Start one with: rlr train lab'];
  return table([
    ['run', 'group', 'status', 'step', headingOf(runs), 'started (UTC)'],
    ...runs.map(({ run, group, status, step, total_steps, created_at, ...latest }) => [
      run,
      group ?? '-',
      status,
      `${step}/${total_steps}`,
      describeLatest(latest, runs),
      created_at.slice(0, 16).replace('T', ' '),
    ]),
  ]);
}

export function runsCommand(): Command {
  return command('runs', 'list the runs in the store').action(async (flags: CommonFlags) => {
    const { runs } = await import('../store/summary.js');
    print(flags, await runs(flags), describeRuns);
  });
}
