import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { ChatOptions, Conversation } from '../generate/chat.js';
import type { Completion } from '../generate/speaker.js';
import { Interrupted, UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import type { CommonFlags } from './flags.js';
import { speakingCommand } from './generate.js';
import { print, printError, printText } from './output.js';

/** A line that ends in a backslash goes on in the next. */
async function* messagesIn(lines: AsyncIterable<string>, prompt: (text: string) => void): AsyncGenerator<string> {
  let begun = '';
  prompt('> ');
  for await (const line of lines) {
    const message = begun + line.replace(/^\uFEFF/, '');
    begun = line.endsWith('\\') ? `${message.slice(0, -1)}\n` : '';
    if (!begun && message.trim() !== '') yield message;
    prompt(begun ? '. ' : '> ');
  }
  if (begun.trim() !== '') yield begun.slice(0, -1);
}

/** Ctrl-C stops a reply, and at any other time the chat. */
async function converse(conversation: Conversation, { json }: CommonFlags, reporter: Reporter): Promise<Completion[]> {
  const { stdin: input, stderr } = process;
  const terminal = Boolean(input.isTTY && stderr.isTTY);
  if (terminal)
    reporter.info(`${conversation.speaker.label}. Ctrl-C stops a reply, /clear starts over, and Ctrl-D leaves.`);
  if (!conversation.remembers) reporter.info('This model has no chat template, so it answers each message on its own.');
  const lines = createInterface({ input, output: terminal ? stderr : undefined, terminal, crlfDelay: Infinity });
  let reply: AbortController | undefined;
  let [isOpen, isInterrupted] = [true, false];
  const interrupt = (): void => {
    if (reply) return reply.abort();
    isInterrupted = true;
    lines.close();
  };
  lines.on('SIGINT', interrupt).on('close', () => (isOpen = false));
  process.on('SIGINT', interrupt);
  const prompt = (text: string): void => {
    if (!terminal || !isOpen) return;
    lines.setPrompt(text);
    lines.prompt();
  };
  const write = (text: string): void => void (json || printText(text));
  const completions: Completion[] = [];
  try {
    for await (const message of messagesIn(lines, prompt)) {
      // Nobody reads on after `rlr chat | head`.
      if (message.trim() === '/exit' || !process.stdout.writable) break;
      if (message.trim() === '/clear') {
        conversation.clear();
        continue;
      }
      const { signal } = (reply = new AbortController());
      try {
        const completion = await conversation.say(message, {
          signal,
          onText: write,
          onResult: (text) => write(`-> ${text}\n`),
        });
        if (completion) completions.push(completion);
      } catch (error) {
        if (!(terminal && error instanceof UserError)) throw error;
        printError(`error: ${error.message}`);
      }
      reply = undefined;
    }
  } finally {
    process.off('SIGINT', interrupt);
    lines.close();
    input.destroy();
  }
  if (terminal) stderr.write('\n');
  if (isInterrupted) throw new Interrupted();
  return completions;
}

export function chatCommand(): Command {
  return speakingCommand('chat', 'talk to a model, a line for each message')
    .option('--template', "put each message in the run's template")
    .action(async (model: string, flags: CommonFlags & ChatOptions) => {
      const [{ withConversation }, { TerminalReporter }] = await Promise.all([
        import('../generate/chat.js'),
        import('./progress.js'),
      ]);
      const reporter = new TerminalReporter();
      const completions = await withConversation({ ...flags, model, reporter }, (conversation) =>
        converse(conversation, flags, reporter),
      );
      if (flags.json) print(flags, { completions }, () => []);
    });
}
