// Each command's file only declares its flags; what it needs is imported when it runs, so that starting is quick.
import { Command, CommanderError } from 'commander';
import { codeOf, Interrupted, messageOf, RunError, UserError } from '../util/errors.js';
import { hasImportedUserCode } from '../util/user-module.js';
import { VERSION } from '../util/version.js';
import { chatCommand } from './chat.js';
import { compareCommand } from './compare.js';
import { completionCommand } from './completion.js';
import { doctorCommand } from './doctor.js';
import { evalCommand } from './eval.js';
import { exportCommand } from './export.js';
import { generateCommand } from './generate.js';
import { importCommand } from './import.js';
import { initCommand } from './init.js';
import { linkTensorflowCommand } from './link-tensorflow.js';
import { listCommand } from './list.js';
import { maskOutput, printError } from './output.js';
import { reportCommand } from './report.js';
import { resumeCommand } from './resume.js';
import { rmCommand } from './rm.js';
import { runsCommand } from './runs.js';
import { scoreCommand } from './score.js';
import { samplesCommand } from './samples.js';
import { showCommand } from './show.js';
import { sweepCommand } from './sweep.js';
import { trackCommand } from './track.js';
import { trainCommand } from './train.js';

export const EXIT = { failure: 1, mistake: 2, interrupted: 130 };

export function buildProgram(): Command {
  const program = new Command('rlr')
    .description('Reinforcement learning of language models, from a recipe.')
    .version(VERSION)
    .exitOverride();
  const commands = [
    trainCommand,
    resumeCommand,
    evalCommand,
    sweepCommand,
    compareCommand,
    runsCommand,
    rmCommand,
    importCommand,
    showCommand,
    samplesCommand,
    reportCommand,
    trackCommand,
    generateCommand,
    chatCommand,
    exportCommand,
    scoreCommand,
    listCommand,
    initCommand,
    completionCommand,
    doctorCommand,
    linkTensorflowCommand,
  ];
  for (const command of commands) program.addCommand(command().exitOverride());
  program.hook('preAction', async (_, command) => {
    if (command.opts().device) (await import('../device/open.js')).prepareProcess(command.opts());
  });
  return program.addHelpText('after', '\nStart with: rlr train lab');
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.mistake;
  if (error instanceof Interrupted) {
    printError(error.message);
    return EXIT.interrupted;
  }
  // The system's own failures, such as a full disk, carry a code and need no stack trace either.
  const explained =
    error instanceof UserError || error instanceof RunError || /^(E[A-Z]+|SQLITE_\w+)$/.test(codeOf(error) ?? '');
  printError(`error: ${explained || !(error instanceof Error) ? messageOf(error) : error.stack}`);
  return error instanceof UserError ? EXIT.mistake : EXIT.failure;
}

const GRACE_MS = 2000;

/** A user's module may leave a child, a socket or a call that hangs, which would keep the process alive. */
function exitDespiteUserCode(): void {
  if (hasImportedUserCode()) process.stdout.write('', () => setTimeout(() => process.exit(), GRACE_MS).unref());
}

/** Returns the exit code. */
export async function main(argv: string[]): Promise<number> {
  maskOutput();
  // `rlr ... | head` closes the pipe early, which is no failure.
  process.stdout.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') throw error;
  });
  try {
    await buildProgram().parseAsync(argv);
    return 0;
  } catch (error) {
    return exitCodeFor(error);
  } finally {
    exitDespiteUserCode();
  }
}
