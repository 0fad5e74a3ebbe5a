import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import { UserError } from '../util/errors.js';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print } from './output.js';
import { superviseInTerminal } from './supervision.js';

interface Flags extends CommonFlags {
  html?: string;
  serve?: boolean;
  port?: number;
}

function portNumber(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

async function serve(subjects: string[], flags: Flags): Promise<void> {
  const { serveReport } = await import('../report/serve/server.js');
  const served = await serveReport({ ...flags, subjects });
  // Where cores are short, training comes first.
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  const { signal } = await superviseInTerminal({ saves: false });
  print(flags, { url: served.url }, ({ url }) => [`Serving the report at ${url} until Ctrl-C.`]);
  await once(signal, 'abort');
  await served.close();
}

export function reportCommand(): Command {
  return command('report', 'show runs and groups on one web page, live or as a file')
    .argument('[subjects...]', 'runs or groups (default: all)')
    .addOption(new Option('--html <file>', 'write the page to a file').conflicts(['serve', 'port']))
    .option('--serve', 'serve a live page, to this machine only')
    .option('--port <n>', 'the port to serve on (default: 7575, or any if that is taken)', portNumber)
    .action(async (subjects: string[], flags: Flags) => {
      if (flags.serve) return serve(subjects, flags);
      if (flags.html === undefined) throw new UserError('give --serve for a live page, or --html <file> to write one.');
      const { report } = await import('../report/report.js');
      print(flags, await report({ ...flags, html: flags.html, subjects }), ({ html, bytes }) => [
        `Wrote ${html} (${Math.ceil(bytes / 1000).toLocaleString('en')} kB).`,
      ]);
    });
}
