import { basename } from 'node:path';
import { isRecord } from '../../util/collections.js';
import { Interrupted, messageOf, UserError } from '../../util/errors.js';
import { suggest } from '../../util/suggest.js';
import { untilAborted, within } from '../../util/waiting.js';
import { definePart, Options, Path, Type } from '../define.js';
import { loadExport, ownContext, settingsOption } from '../shared/episode/own-code.js';
import type { Episode, EpisodeContext, Reaction } from '../shared/episode/types.js';
import { timeoutOption } from '../shared/rewards/time-limit.js';

/** What a `module` environment's file exports as `reset`. */
export type Reset = (context: EpisodeContext & { options: Record<string, unknown> }) => Episode | Promise<Episode>;

const KINDS: Record<keyof Reaction, string> = {
  observation: 'string',
  reward: 'number',
  done: 'boolean',
  success: 'boolean',
  warning: 'boolean',
  action: 'string',
  info: 'object',
};

/** A copy, so that the module's later changes to it do not rewrite the record. */
function checked(reaction: unknown): Reaction {
  if (!isRecord(reaction)) throw new Error('it must return an object, such as {observation, reward, done}');
  const entries = Object.entries(reaction).filter(([, value]) => value !== undefined && value !== null);
  for (const [key, value] of entries) {
    if (!Object.hasOwn(KINDS, key))
      throw new Error(`it returned the unknown key "${key}".${suggest(key, Object.keys(KINDS))}`);
    const kind = KINDS[key as keyof Reaction];
    if (typeof value !== kind) throw new Error(`its ${key} is of type ${typeof value}, and must be of type ${kind}`);
    if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`its ${key} is ${value}`);
  }
  return JSON.parse(JSON.stringify(Object.fromEntries(entries))) as Reaction;
}

/** Where in the file it was thrown, if its stack says. TypeScript's stack has the lines of the compiled code. */
function lineIn(file: string, error: unknown): number | undefined {
  const frames = error instanceof Error && file.endsWith('js') ? (error.stack ?? '').split('\n    at ').slice(1) : [];
  const line = /:(\d+):\d+\)?$/.exec(frames.find((frame) => frame.includes(`/${basename(file)}`)) ?? '')?.[1];
  return line === undefined ? undefined : Number(line);
}

export default definePart({
  seam: 'environment',
  type: 'module',
  summary: 'Plays your own environment, from a JavaScript or TypeScript module. It runs in this process.',
  options: Options({
    source: Path('export', { description: 'The file, which exports `reset`; or another export, as `games.ts:maze`.' }),
    options: settingsOption,
    stops: Type.Optional(
      Type.Array(Type.String({ minLength: 1, maxLength: 64 }), {
        description: 'Texts that end a turn, such as `</move>`, besides the end of a completion.',
      }),
    ),
    timeout: timeoutOption(
      60,
      'Seconds to wait for `reset`, `step` or `close`. Then the run stops, and can be resumed.',
    ),
  }),
  async create({ source, options = {}, stops, timeout }) {
    const { file, name, value } = await loadExport(source);
    const reset = (name === undefined ? (value as { reset?: unknown }).reset : value) as Reset;
    if (typeof reset !== 'function')
      throw new UserError(`it must export a function ${name ?? 'reset'}(context) that returns {step(text) {...}}.`, {
        file,
      });

    async function guarded<T>(what: string, { problem }: EpisodeContext, work: () => T | Promise<T>): Promise<T> {
      try {
        return await within(timeout, work, () => new Error(`it gave no answer in ${timeout} s`));
      } catch (error) {
        if (error instanceof Interrupted) throw error;
        throw new UserError(`${what} failed on problem ${problem.id}: ${messageOf(error)}`, {
          file,
          line: lineIn(file, error),
        });
      }
    }

    return {
      stops,
      reset: (context) =>
        guarded('reset', context, async () => {
          const episode = await reset(ownContext(context, options));
          if (typeof episode?.step !== 'function') throw new Error('it must return an object with a function step');
          return {
            observation: checked({ observation: episode.observation }).observation,
            step: (text, calls) =>
              guarded('step', context, async () =>
                checked(await untilAborted(Promise.resolve(episode.step(text, calls)), context.signal)),
              ),
            close: () => guarded('close', context, () => episode.close?.()),
          };
        }),
    };
  },
});
