// A user's code, kept loaded in worker processes.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { hashWithImports, reportImports } from '../inputs/modules.js';
import { Interrupted, RunError, UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { suggest } from '../util/suggest.js';
import { namesPythonModule, splitExport } from '../util/user-module.js';
import { timedOut } from '../util/waiting.js';
import { WorkerProcess } from './process.js';
import { describeFault, type Fault, type Greeting } from './protocol.js';

/** Loading may import a large library or a model, so it has at least this long whatever the time-out. */
export const SECONDS_TO_LOAD = 300;

export interface Runtime {
  /** The worker's command line, which the user's file and function name follow. */
  command: string;
  args: string[];
  /** What to do when the command cannot be run. */
  advice?: string;
  /** What the user is to name in the file, as in "reward function". */
  wanted: string;
}

/** `retry` says what another try costs: `costly` after a worker was lost, and `futile` where none starts. */
export interface Failure {
  failure: string;
  retry: 'cheap' | 'costly' | 'futile';
}

/** `source` is the user's file or module, with `:name` after it or not. `timeout` is the seconds for one call. */
export class WorkerPool {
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

  /** Gives the request to an idle worker, or to a new one. */
  async call<Reply extends object>(request: unknown, signal?: AbortSignal): Promise<Reply | Failure> {
    let worker = this.idle.pop();
    while (worker && !worker.alive) worker = this.idle.pop();
    try {
      worker ??= await this.start(signal);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { failure: `a new worker did not start: ${error.message}`, retry: 'futile' };
    }
    worker.send(request);
    const heard = await worker.listen<Reply | { fault: Fault }>(this.timeout, signal);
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

  /** A new worker, for the caller alone. It is closed with the pool. */
  async start(signal?: AbortSignal): Promise<WorkerProcess> {
    if (this.closed) throw new Interrupted();
    const { file, name } = splitExport(this.source);
    const { command, args, advice = '', wanted } = this.runtime;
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
        ? `name the ${wanted}, as in "${basename(file)}:${functions[0] ?? wanted.split(' ')[0]}".${suggest('', functions)}`
        : `has no function "${name}".${suggest(name, functions)}`,
      { file },
    );
  }
}
