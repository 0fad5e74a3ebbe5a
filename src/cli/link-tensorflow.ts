import type { Command } from 'commander';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';

export function linkTensorflowCommand(): Command {
  return command('link-tensorflow', "build the TensorFlow device's binding against a libtensorflow")
    .argument('<folder>', "a libtensorflow with include/ and lib/, or the Python package's tensorflow folder")
    .action(async (libtensorflow: string, flags: CommonFlags) => {
      const [{ linkTensorflow }, { TerminalReporter }] = await Promise.all([
        import('../device/tfjs/link.js'),
        import('./progress.js'),
      ]);
      print(flags, linkTensorflow({ libtensorflow, reporter: new TerminalReporter() }), ({ version, folder, gpu }) => [
        `Built the binding for TensorFlow ${version} in ${folder}.`,
        gpu
          ? 'It uses the GPU. Try it: rlr train lab --device gpu'
          : 'It finds no GPU, so it serves only --device tfjs. If there is one, `rlr doctor` says why.',
      ]);
    });
}
