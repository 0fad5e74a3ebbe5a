// A reward that is a user's function, kept loaded in a pool of worker processes.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { hashWithImports, reportImports } from '../../../inputs/modules.js';
import { Interrupted, RunError, UserError } from '../../../util/errors.js';
import { hashValue } from '../../../util/hash.js';
import { suggest } from '../../../util/suggest.js';
import { namesPythonModule, splitExport } from '../../../util/user-module.js';
import type { FunctionCompletion, Reward, RewardContext } from '../../seams.js';
import { timedOut } from '../rewards/time-limit.js';
import type { SplitSettings } from '../steps/split.js';
import { scoreInBatches, type CallResult } from './batches.js';
import type { Batching } from './options.js';
import { describeFault, type Greeting, type Reply } from './protocol.js';
import { withSteps } from './steps.js';
import { WorkerProcess } from './worker-process.js';

/** Loading may import a large library or a model, so it has at least this long whatever the time-out. */
const SECONDS_TO_LOAD = 300;

export interface Runtime {
  /** The worker's command line, which the user's file and function name follow. */
  command: string;
  args: string[];
  /** What to do when the command cannot be run. */
  advice?: string;
  request(batch: readonly FunctionCompletion[], context: RewardContext): unknown;
}

class WorkerPool {
  private readonly all = new Set<WorkerProcess>();
  private readonly idle: WorkerProcess[] = [];
  private closed = false;
  private loaded?: string;

  constructor(
    private readonly runtime: Runtime,
    private readonly source: string,
    private readonly timeout: number,
  ) {}

  /** Starts one worker now, so that a mistake in the user's file shows before any work. */
  async open(): Promise<void> {
    this.idle.push(await this.start());
  }

  async call(request: unknown, signal: AbortSignal): Promise<CallResult> {
    let worker = this.idle.pop();
    while (worker && !worker.alive) worker = this.idle.pop();
    try {
      worker ??= await this.start(signal);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { failure: `a new worker did not start: ${error.message}`, retry: 'futile' };
    }
    worker.send(request);
    const heard = await worker.listen<Reply>(this.timeout, signal);
    if (heard.kind === 'aborted') throw new Interrupted();
    if (heard.kind === 'late') return { failure: timedOut(this.timeout), retry: 'costly' };
    if (heard.kind === 'ended') return { failure: `the worker ${heard.how}`, retry: 'costly' };
    this.idle.push(worker);
    return 'fault' in heard.message ? { failure: describeFault(heard.message.fault), retry: 'cheap' } : heard.message;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.all].map((worker) => worker.close()));
  }

  private async start(signal?: AbortSignal): Promise<WorkerProcess> {
    if (this.closed) throw new Interrupted();
    const { file, name } = splitExport(this.source);
    const { command, args, advice = '' } = this.runtime;
    if (!existsSync(file) && !namesPythonModule(this.source)) throw new UserError(`the file ${file} does not exist.`);
    for (const worker of this.all) if (!worker.alive) this.all.delete(worker);
    const worker = new WorkerProcess(command, [...args, file, ...(name === undefined ? [] : [name])]);
    this.all.add(worker);

    const seconds = Math.max(SECONDS_TO_LOAD, this.timeout);
    const heard = await worker.listen<Greeting>(seconds, signal);
    if (heard.kind === 'message' && 'ready' in heard.message) {
      if (heard.message.imports) reportImports(file, heard.message.imports);
      // A later worker reads the files anew, and must not pay by other code than the first did.
      const loaded = hashValue(await hashWithImports(file));
      if (loaded === (this.loaded ??= loaded)) return worker;
      await worker.close();
      throw new RunError(`${file}, or a file that it imports, has been edited since it was loaded.`);
    }
    await worker.close();
    if (heard.kind === 'aborted') throw new Interrupted();
    if (heard.kind === 'late') throw new UserError(`loading this file ${timedOut(seconds)}.`, { file });
    if (heard.kind === 'ended') {
      throw heard.error
        ? new UserError(`cannot run ${command} (${heard.how}). ${advice}`.trim())
        : new UserError(`${command} ${heard.how} while loading this file.`, { file });
    }
    if ('fault' in heard.message) {
      const { fault } = heard.message;
      const hint = fault.message.startsWith('ModuleNotFoundError') ? `. It ran under ${command}. ${advice}` : '';
      const own = existsSync(file) ? file : basename(file);
      throw new UserError(fault.message + hint, { file: fault.file ?? own, line: fault.line });
    }
    const functions = 'functions' in heard.message ? heard.message.functions : [];
    throw new UserError(
      name === undefined
        ? `name the reward function, as in "${basename(file)}:${functions[0] ?? 'reward'}".${suggest('', functions)}`
        : `has no function "${name}".${suggest(name, functions)}`,
      { file },
    );
  }
}

export async function createProcessReward(
  runtime: Runtime,
  options: Batching & Partial<SplitSettings> & { source: string },
  name: string,
): Promise<Reward> {
  const pool = new WorkerPool(runtime, options.source, options.timeout);
  const label = `the reward "${name}" (${basename(options.source)})`;
  const score = withSteps(options, (completions, context) =>
    scoreInBatches(
      completions,
      (batch, signal) => pool.call(runtime.request(batch, context), signal),
      options,
      label,
      context.signal,
    ),
  );
  await pool.open();
  return { score, close: () => pool.close() };
}
