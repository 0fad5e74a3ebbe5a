import { asMessages } from '../../model/as-content.js';
import { UserError } from '../../util/errors.js';
import { hideSecrets, isSecretName, secretMask } from '../../util/secrets.js';
import { suggest } from '../../util/suggest.js';
import { pythonOption } from '../../worker/python.js';
import { Count, definePart, OptionalMap, Options, Path, Type } from '../define.js';
import { PythonHost } from '../shared/episode/python-host.js';
import type { Declaration } from '../shared/episode/python-host.js';
import type { Ending } from '../shared/episode/types.js';
import { timeoutOption } from '../shared/rewards/time-limit.js';

const NO_LIMIT = 1 << 20;
/** A game's `secret` is a word, and a service's is longer. */
const SHORTEST_KEY = 12;

/** By the names of a dict of factories. A lone factory's name is empty. */
interface Offer {
  tools: Record<string, Declaration[]>;
  paysItself: boolean;
}

/** The attributes of an environment are stored, and may hold its keys. See python/rlr_snapshot.py. */
function withoutSecrets(ending: Ending): Ending {
  const mask = secretMask();
  const isSecret = (name: string, text: string): boolean =>
    (text.length >= SHORTEST_KEY && isSecretName(name)) || hideSecrets(text, '', mask) !== text;
  return JSON.parse(JSON.stringify(ending), (name, value: unknown) =>
    typeof value === 'string' && isSecret(name, value) ? { $: 'lost', why: 'it looks like a secret' } : value,
  ) as Ending;
}

export default definePart({
  seam: 'environment',
  type: 'trl',
  summary: "Plays a Python class that was written for TRL's `environment_factory`. Its public methods are the tools.",
  source: 'TRL',
  options: Options({
    source: Path('python', {
      description: 'The file or module, and its class, factory or dict of factories: `games.py:Wordle`.',
    }),
    options: OptionalMap(Type.Unknown(), 'Keyword arguments for the factory.'),
    success: Type.Optional(
      Type.String({ description: 'The attribute that says at the end whether the episode succeeded.' }),
    ),
    python: pythonOption,
    timeout: timeoutOption(60, "Seconds for a tool's call, which then fails; or for `reset`, and then the run stops."),
    max_turns: Count(100, 'The most turns that the policy writes. Tools that it calls in the last are not run.'),
    turn_tokens: Count(NO_LIMIT, 'The longest turn. By default, only `rollout.max_tokens` limits it.'),
    observation_tokens: Count(NO_LIMIT, 'A longer result is cut. By default, none is.'),
  }),
  async create({ options = {}, success, ...own }, part) {
    const [host, { tools, paysItself }] = await PythonHost.open<Offer>('trl', own, { options, success });
    const warn = (message: string): void => part.warn(message);
    const offered = new Map(Object.entries(tools).map(([name, one]) => [name, host.functions(one, warn)]));
    return {
      likeTrl: true,
      functions: [...new Map([...offered.values()].flat().map((tool) => [tool.name, tool])).values()],
      preflight({ rewards }) {
        if (paysItself && !rewards.includes('environment'))
          warn("The environment's get_reward is paid only by a reward of the type environment. Add one to rewards.");
      },
      async reset(context) {
        const { id, prompt, columns } = context.problem;
        const factory = offered.has('') ? '' : String(columns.environment);
        if (!offered.has(factory))
          throw new UserError(
            `the column "environment" of problem ${id} must name one of the factories.${suggest(factory, [...offered.keys()])}`,
          );
        const row = { ...columns, prompt: asMessages(prompt).map(({ role, content }) => ({ role, content })) };
        return {
          observation: (await host.ask<string | null>('reset', context, { factory, row })) ?? undefined,
          functions: offered.get(factory),
          step: () => ({}),
          end: async () => withoutSecrets(await host.ask<Ending>('end', context)),
          close: () => host.ask<void>('close', context),
        };
      },
      close: () => host.close(),
    };
  },
});
