import { UserError } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import { packagePath } from '../../util/paths.js';
import { deriveSeed } from '../../util/random.js';
import { suggest } from '../../util/suggest.js';
import { pythonOption } from '../../worker/python.js';
import { Count, definePart, OptionalMap, Options, Path, Type } from '../define.js';
import { actionReader, spokenIn } from '../shared/episode/actions.js';
import type { ActionSchema } from '../shared/episode/actions.js';
import { PythonHost } from '../shared/episode/python-host.js';
import type { Declaration } from '../shared/episode/python-host.js';
import type { EpisodeContext, Info, Reaction, ToolCall } from '../shared/episode/types.js';
import { resolveAddress } from '../shared/external/endpoint.js';
import { timeoutOption } from '../shared/rewards/time-limit.js';

/** An MCP environment has tools, and any other an action's schema. */
interface Offer {
  tools: Declaration[];
  action: ActionSchema;
}

interface Result {
  observation: Info;
  metadata: Info;
  reward: number | null;
  done: boolean;
}

const isEmpty = (value: unknown): boolean => ['null', '""', '[]', '{}'].includes(JSON.stringify(value));

/** A lone field as it is, and several as `name: value` lines. */
function textOf(observation: Info, names = Object.keys(observation)): string {
  const unknown = names.find((name) => !Object.hasOwn(observation, name));
  if (unknown !== undefined)
    throw new UserError(
      `environment.observation: there is no "${unknown}".${suggest(unknown, Object.keys(observation))}`,
    );
  const plain = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  const filled = names.filter((name) => !isEmpty(observation[name]));
  return filled.map((name) => `${names.length > 1 ? `${name}: ` : ''}${plain(observation[name])}`).join('\n');
}

/** Each call was a step of the environment's. */
function afterCalls(calls: readonly ToolCall[], success: string | undefined): Reaction {
  const rewards = calls.map(({ info }) => info?.reward).filter((reward) => typeof reward === 'number');
  const verdicts = success === undefined ? [] : calls.flatMap(({ info }) => info?.[success] ?? []);
  return {
    done: calls.some(({ info }) => info?.done),
    ...(rewards.length > 0 && { reward: sum(rewards) }),
    ...(verdicts.length > 0 && { success: Boolean(verdicts.at(-1)) }),
  };
}

export default definePart({
  seam: 'environment',
  type: 'openenv',
  summary: 'Plays an OpenEnv environment, from its Python class or on its server. An MCP environment offers its tools.',
  source: 'OpenEnv',
  options: Options({
    source: Type.Optional(Path('python', { description: 'The file or module, and its class: `echo.py:EchoEnv`.' })),
    options: OptionalMap(Type.Unknown(), 'Keyword arguments for the class.'),
    url: Type.Optional(Type.String({ description: "The server's address, in place of `source`." })),
    headers: OptionalMap(Type.String(), 'Sent to the server. `${NAME}` is an environment variable.'),
    revision: Type.Optional(
      Type.String({ description: "Your name for the server's version. Other runs then reuse its evaluations." }),
    ),
    tag: Type.Optional(
      Type.String({
        pattern: '^[\\w-]+$',
        examples: ['move'],
        description: 'The action is what this tag holds. By default, it is all that follows the reasoning.',
      }),
    ),
    action: Type.Optional(
      Path('python', { description: 'Your function from that text to an action, a dict or None: `moves.py:parse`.' }),
    ),
    observation: Type.Optional(
      Type.Array(Type.String(), { description: "The observation's fields that the policy sees. By default, all." }),
    ),
    success: Type.Optional(
      Type.String({ description: 'The field of an observation, or of its metadata, that says it succeeded.' }),
    ),
    python: pythonOption,
    timeout: timeoutOption(60, 'Seconds to wait for `reset` or `step`. Then the run stops, and can be resumed.'),
    max_turns: Count(100, 'The most turns that the policy writes. Tools that it calls in the last are not run.'),
  }),
  conflict: ({ source, url }) =>
    (source === undefined) === (url === undefined)
      ? { problem: 'an openenv environment needs either "source" or "url".', at: 'type' }
      : undefined,
  async create({ source, url, headers = {}, options = {}, tag, action, observation: shown, success, ...own }, part) {
    const server = url === undefined ? undefined : resolveAddress(url, headers, 'the environment');
    server?.headers.delete('content-type');
    const [host, offer] = await PythonHost.open<Offer>(
      'openenv',
      { ...own, source: source ?? packagePath('python', 'rlr_openenv.py') },
      { options, url: server?.url.href, headers: server && Object.fromEntries(server.headers) },
    );
    const [parser] = await (action === undefined
      ? []
      : PythonHost.open('function', { ...own, source: action }).catch(async (error: unknown) => {
          await host.close();
          throw error;
        }));
    const hasTools = offer.tools.length > 0;
    const reader = actionReader(offer.action, tag);
    const guide = hasTools || parser ? undefined : reader.guide;

    async function act(turn: string, context: EpisodeContext): Promise<Reaction> {
      const text = spokenIn(turn, tag);
      const read =
        text === undefined ? null : parser ? await parser.ask('parse', context, { text }) : reader.read(text);
      const result = read === null ? null : await host.ask<Result | null>('step', context, { action: read });
      if (!result) return { observation: `That is no valid action. ${guide ?? ''}`.trim(), warning: true };
      const { observation, metadata, reward, done } = result;
      const facts = { ...metadata, ...observation };
      return {
        ...{ observation: textOf(observation, shown), reward: reward ?? undefined, done, action: text },
        info: Object.fromEntries(Object.entries(facts).filter(([, one]) => /number|boolean/.test(typeof one))),
        ...(success !== undefined && success in facts && { success: Boolean(facts[success]) }),
      };
    }

    return {
      stops: tag === undefined ? [] : [`</${tag}>`],
      functions: host.functions(offer.tools, (message) => part.warn(message)),
      async reset(context) {
        const { id, dataset = '', columns } = context.problem;
        // The episodes of a group are compared, so they must face one problem.
        const row = { seed: deriveSeed(dataset, id) % 2 ** 31, ...columns };
        const first = await host.ask<Result | null>('reset', context, { row });
        if (!first) return null;
        return {
          observation: [textOf(first.observation, shown), guide].filter(Boolean).join('\n'),
          step: (turn, calls) => (hasTools ? afterCalls(calls, success) : act(turn, context)),
          close: () => host.ask<void>('close', context),
        };
      },
      close: async () => void (await Promise.all([host.close(), parser?.close()])),
    };
  },
});
