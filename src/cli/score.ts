import type { Command } from 'commander';
import type { RewardRequest } from '../score/rewards.js';
import { readingFiles } from './dialect.js';
import { engineCommand, repeated, setFlag, withFlag } from './flags.js';
import type { EngineFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';
import { describeScores } from './views/scores.js';

export function scoreCommand(): Command {
  return readingFiles(engineCommand('score', "try rewards on a file of completions, or on a run's rollouts"))
    .argument('<subject>', 'a file whose rows have a completion, or a run')
    .option(
      '--reward <reward>',
      "a type, a function as rewards.py:units, or a part as '{type: math, extract: lenient}' (repeatable)",
      repeated,
    )
    .option('--recipe <recipe>', "use this recipe's rewards (default for a run: its own)")
    .addOption(withFlag())
    .addOption(setFlag())
    .action(async (subject: string, flags: EngineFlags & RewardRequest) => {
      const supervision = await superviseInTerminal();
      const { score } = await import('../score/score.js');
      print(flags, await score({ ...flags, subject, ...supervision }), describeScores);
    });
}
