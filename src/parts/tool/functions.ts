import { isRecord } from '../../util/collections.js';
import { Interrupted, messageOf, UserError } from '../../util/errors.js';
import { splitExport } from '../../util/user-module.js';
import { untilAborted, within } from '../../util/waiting.js';
import { pythonOption } from '../../worker/python.js';
import { definePart, Options, Path } from '../define.js';
import { failedCall, loadExport, ownContext, settingsOption } from '../shared/episode/own-code.js';
import { PythonHost, type Declaration } from '../shared/episode/python-host.js';
import type { EpisodeContext, ToolFunction } from '../shared/episode/types.js';
import { timeoutOption } from '../shared/rewards/time-limit.js';

/** What a `functions` tool's file exports, under the name that the policy calls it by. */
export interface OwnFunction {
  description: string;
  /** A JSON schema of an object. By default it takes nothing. */
  parameters?: ToolFunction['parameters'];
  /** Text is shown as it is, and anything else as JSON. What it throws is shown as a failed call. */
  call(args: Record<string, unknown>, context: EpisodeContext & { options: Record<string, unknown> }): unknown;
}

const FORM = '{description, parameters, call(args, context) {...}}';

function functionsOf({ file, name, value }: Awaited<ReturnType<typeof loadExport>>): [string, OwnFunction][] {
  const exported = name === undefined ? Object.entries(value as object) : [[name, value] as const];
  const found = exported.filter(([, one]) => isRecord(one) && typeof one.call === 'function') as [
    string,
    OwnFunction,
  ][];
  if (found.length === 0) throw new UserError(`it exports no tool. Export each by name, as ${FORM}.`, { file });
  for (const [own, { description, parameters }] of found) {
    if (own === 'default') throw new UserError('export a tool by its name, and not as the default.', { file });
    if (typeof description !== 'string') throw new UserError(`the tool "${own}" needs a description.`, { file });
    if (parameters !== undefined && (parameters?.type !== 'object' || !isRecord(parameters.properties)))
      throw new UserError(`the parameters of "${own}" must be {type: 'object', properties: {...}}.`, { file });
  }
  return found;
}

export default definePart({
  seam: 'tool',
  type: 'functions',
  summary:
    "Offers your own functions: those that a JavaScript or TypeScript module exports, or Python's, as TRL's `tools`.",
  options: Options({
    source: Path('export', { description: 'The file; or one of its exports, as `tools.ts:weather`.' }),
    options: settingsOption,
    python: pythonOption,
    timeout: timeoutOption(60, 'Seconds to wait for a call, which then fails.'),
  }),
  async create({ source, options = {}, python, timeout }, context) {
    if (splitExport(source).file.endsWith('.py')) {
      if (Object.keys(options).length > 0) throw new UserError('a Python function is given no options. Remove them.');
      const [host, tools] = await PythonHost.open<Declaration[]>('tools', { source, python, timeout });
      const functions = host.functions(tools, (message) => context.warn(message));
      return { functions, likeTrl: true, close: () => host.close() };
    }
    const warned = new Set<string>();
    const functions = functionsOf(await loadExport(source)).map(([name, own]): ToolFunction => ({
      name,
      description: own.description,
      parameters: own.parameters ?? { type: 'object', properties: {} },
      async call(args, episode) {
        try {
          const work = () =>
            untilAborted(
              Promise.resolve(own.call(structuredClone(args), ownContext(episode, options))),
              episode.signal,
            );
          const result = await within(timeout, work, () => new Error(`no result after ${timeout} s`));
          return typeof result === 'string' ? result : (JSON.stringify(result) ?? '');
        } catch (error) {
          if (error instanceof Interrupted || error instanceof UserError) throw error;
          if (!warned.has(name)) context.warn(failedCall(name, messageOf(error)));
          warned.add(name);
          return { text: `Error: ${messageOf(error)}`, failed: true };
        }
      },
    }));
    return { functions };
  },
});
