import { Option, type Command } from 'commander';
import type { InitOptions } from '../recipe/init.js';
import { shellWord } from '../util/text.js';
import { command, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';

export function initCommand(): Command {
  return command('init', "write a commented starter recipe, or convert a config of TRL's")
    .argument('[file]', 'the file to create', 'recipe.yaml')
    .option('--from <config>', "a YAML config of TRL's, to turn into a recipe")
    .addOption(
      new Option('--trainer <name>', 'the trainer that it is for, if its keys do not show that').choices([
        'grpo',
        'rloo',
        'sft',
        'dpo',
        'reward',
      ]),
    )
    .option('--processes <n>', 'the devices that TRL ran it on, which its batch size depends on', wholeNumber)
    .action(async (file: string, flags: CommonFlags & InitOptions) => {
      const { init } = await import('../recipe/init.js');
      const { describeConversion } = await import('../recipe/trl/describe.js');
      const word = shellWord(file);
      print(flags, init({ ...flags, file }), ({ from }) => [
        `Wrote ${file}.`,
        ...(from ? [...describeConversion(from), ''] : []),
        `Check it: rlr train ${word} --dry-run`,
        `Train it: rlr train ${word}`,
      ]);
    });
}
