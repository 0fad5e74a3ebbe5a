import { relative } from 'node:path';
import { Option } from 'commander';
import type { Command } from 'commander';
import type { ExportOptions, ExportResult } from '../export/export.js';
import { formatBytes } from '../util/bytes.js';
import { command, MODEL_NAMES, wholeNumber } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, table } from './output.js';
import { superviseInTerminal } from './supervision.js';

const FORMATS = { huggingface: 'a Hugging Face model', adapter: 'a PEFT adapter', gguf: 'GGUF' };

function describeExport({ run, step, format, dtype, out, pushed, files }: ExportResult<string | null>): string[] {
  const listed = files.map(({ path, bytes }) => [`  ${(out && relative(out, path)) || path}`, formatBytes(bytes)]);
  const what = run === null ? 'the model' : `${step === null ? 'an earlier stage' : `step ${step}`} of ${run}`;
  const seen = pushed?.private === null ? '' : pushed?.private ? ' (private)' : ' (public)';
  const places = [out, pushed && pushed.url + seen].filter(Boolean).join(' and ');
  return [`Wrote ${what} to ${places}, as ${FORMATS[format]} in ${dtype}:`, ...table(listed)];
}

export function exportCommand(): Command {
  return command('export', 'write a trained model for transformers, PEFT, llama.cpp or Ollama')
    .argument('[model]', `${MODEL_NAMES} (default: the latest run)`)
    .option('--out <dir>', 'a new or empty folder, or a new file that ends in .gguf')
    .option('--push <owner/name>', 'upload to a repository of the Hugging Face hub, which is created private')
    .option('--public', 'with --push: create a public repository, or allow one')
    .option('--adapter', 'write only the LoRA adapter, for PEFT')
    .option('--gguf', 'write GGUF for llama.cpp, with a Modelfile for Ollama')
    .addOption(
      new Option('--dtype <dtype>', '16 bits halve the size, and can round a small update away')
        .choices(['float32', 'bfloat16', 'float16'])
        .default('float32'),
    )
    .option('--step <n>', "which checkpoint (default: the run's latest)", wholeNumber)
    .action(async (subject: string | undefined, flags: CommonFlags & ExportOptions) => {
      const supervision = await superviseInTerminal();
      const { exportModel } = await import('../export/export.js');
      print(flags, await exportModel({ ...flags, subject, ...supervision }), describeExport);
    });
}
