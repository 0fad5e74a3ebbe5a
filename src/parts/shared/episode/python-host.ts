// The Python process in which a user's tools or environments live. python/environment_worker.py is its other side.
import { existsSync } from 'node:fs';
import { sep } from 'node:path';
import { isRecord } from '../../../util/collections.js';
import { UserError } from '../../../util/errors.js';
import { packagePath } from '../../../util/paths.js';
import { deriveSeed } from '../../../util/random.js';
import { splitExport } from '../../../util/user-module.js';
import { untilAborted } from '../../../util/waiting.js';
import { SECONDS_TO_LOAD, WorkerPool } from '../../../worker/pool.js';
import type { Fault } from '../../../worker/protocol.js';
import { pythonRuntime } from '../../../worker/python.js';
import { WorkerSession } from '../../../worker/session.js';
import { failedCall } from './own-code.js';
import type { EpisodeContext, ToolFunction, ToolResult } from './types.js';

/** The worker keeps the time itself. This is for code that it cannot interrupt. */
const GRACE_SECONDS = 5;

/** A tool, as chat templates take it. */
export interface Declaration {
  type: 'function';
  function: Omit<ToolFunction, 'call'>;
}

/** `cause` says why it failed, for the user. */
type Called = ToolResult & { cause?: string };

/** transformers marks any optional argument `nullable`, which JSON Schema lacks. */
export const asJsonSchema = <Schema>(schema: Schema): Schema =>
  JSON.parse(JSON.stringify(schema), (key, value: unknown) => {
    if (key === '$schema') return undefined;
    if (!isRecord(value) || value.nullable !== true) return value;
    const rest = { ...value, nullable: undefined };
    return value.enum || !value.type ? { anyOf: [rest, { type: 'null' }] } : value;
  }) as Schema;

interface HostOptions {
  source: string;
  python?: string;
  timeout: number;
}

export class PythonHost {
  /** An episode's tools and environment are given one context, and the worker knows it by a number. */
  private readonly episodes = new WeakMap<EpisodeContext, { episode: number; asked: number }>();
  private begun = 0;

  private constructor(
    private readonly pool: WorkerPool,
    private readonly session: WorkerSession,
    private readonly options: HostOptions,
  ) {}

  /** Loads the user's code as one of the worker's kinds, and gives what that says of it. */
  static async open<Offer>(kind: string, options: HostOptions, settings: object = {}): Promise<[PythonHost, Offer]> {
    const { source, python, timeout } = options;
    const runtime = pythonRuntime('environment_worker.py', python, kind === 'tools' ? 'this tool' : 'the environment');
    const pool = new WorkerPool({ ...runtime, wanted: 'environment' }, source, timeout);
    const host = new PythonHost(pool, new WorkerSession(await pool.start()), options);
    const opened = await host.session.ask<Offer>({ kind, timeout, settings }, SECONDS_TO_LOAD);
    if ('reply' in opened) return [host, opened.reply];
    await host.close();
    const { message } = opened.fault;
    const advice = message.startsWith('ModuleNotFound') ? `. It ran under ${runtime.command}. ${runtime.advice}` : '';
    throw new UserError(message + advice, host.placeOf(opened.fault));
  }

  private placeOf({ file = splitExport(this.options.source).file, line }: Fault) {
    return existsSync(file) && !file.startsWith(packagePath('python', sep)) ? { file, line } : undefined;
  }

  /** Calls a method of the worker's kind. A fault there stops the run. */
  async ask<Reply>(method: string, context: EpisodeContext, given: object = {}): Promise<Reply> {
    if (!this.episodes.has(context)) this.episodes.set(context, { episode: this.begun++, asked: 0 });
    const own = this.episodes.get(context)!;
    const request = { method, episode: own.episode, seed: deriveSeed(context.seed, own.asked++), given };
    const asked = this.session.ask<Reply>(request, this.options.timeout + GRACE_SECONDS);
    const answer = await untilAborted(asked, context.signal);
    if ('reply' in answer) return answer.reply;
    const { fault } = answer;
    throw new UserError(`${method} failed on problem ${context.problem.id}: ${fault.message}`, this.placeOf(fault));
  }

  functions(declarations: readonly Declaration[], warn: (message: string) => void): ToolFunction[] {
    return declarations.map((declaration) => {
      const { name, description, parameters } = declaration.function;
      let warned = false;
      const call: ToolFunction['call'] = async (args, context) => {
        const { cause, ...result } = await this.ask<Called>('call', context, { name, arguments: args });
        if (cause !== undefined && !warned) warn(failedCall(name, cause));
        warned ||= cause !== undefined;
        return result;
      };
      return { name, description, parameters: asJsonSchema(parameters), declaration, call };
    });
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
