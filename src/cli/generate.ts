import type { Command } from 'commander';
import type { GenerateRequest, GenerateResult } from '../generate/generate.js';
import { readingFiles } from './dialect.js';
import { finiteNumber, engineCommand, MODEL_NAMES, nonNegativeNumber, stopFlag, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';

/** A command that has a model write, with the flags that `generate` and `chat` share. */
export const speakingCommand = (name: string, description: string): Command =>
  engineCommand(name, description)
    .argument('<model>', MODEL_NAMES)
    .option('--system <text>', "a system message in place of the run's; '' for none")
    .option('--max-tokens <n>', "the longest completion (default: 512, or the run's if that is more)", wholeNumber)
    .option(
      '--temperature <t>',
      '0 is greedy (default: 0, or 0.7 where another flag asks for sampling)',
      nonNegativeNumber,
    )
    .option('--top-k <n>', 'sample only from this many tokens', finiteNumber)
    .option('--top-p <p>', 'sample only from the tokens that hold this mass', finiteNumber)
    .option('--min-p <p>', 'sample only from the tokens at least this share as probable as the likeliest', finiteNumber)
    .option('--seed <n>', 'decides the samples (default: 0)', finiteNumber)
    .addOption(stopFlag());

function describeCompletions({ prompts, samples, out, resumed, completions }: GenerateResult): string[] {
  const total = prompts * samples;
  if (out !== null)
    return [`${out} has all ${total} rows${resumed > 0 ? `, of which ${resumed} were there already` : ''}.`];
  return completions.flatMap(({ prompt, sample, text, turns }) => {
    const said = turns?.flatMap((turn, at) => [
      turn.text,
      ...(at < turns.length - 1 ? [`-> ${turn.observation}`] : []),
    ]);
    const heading = `--- prompt ${prompt + 1}${samples > 1 ? `, sample ${sample + 1}` : ''}`;
    return [...(total > 1 ? [heading] : []), ...(said ?? [text])];
  });
}

export function generateCommand(): Command {
  return readingFiles(speakingCommand('generate', 'write completions to prompts, or to the rows of a file'))
    .option('--prompt <text...>', 'what to ask (repeatable)')
    .option('--file <rows>', 'a file of prompts, in any form that a dataset may have')
    .option('--samples <n>', 'completions to each prompt', wholeNumber)
    .option('--out <file>', 'write rows as JSON Lines; the same command goes on where the file ends')
    .option('--template', "put each --prompt in the run's template, as the rows of --file are")
    .option('--no-template', "ask the rows of --file without the run's template")
    .action(async (model: string, flags: CommonFlags & GenerateRequest) => {
      const supervision = await superviseInTerminal({ saves: false });
      const { generate } = await import('../generate/generate.js');
      const collect = flags.json === true || flags.out === undefined;
      print(flags, await generate({ ...flags, model, collect, ...supervision }), describeCompletions);
    });
}
