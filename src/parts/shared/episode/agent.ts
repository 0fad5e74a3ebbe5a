// A stage's environment and tools, and the playing of episodes with them.
import { setMaxListeners } from 'node:events';
import type { ModelHandle, Tokenizer } from '../../../model/types.js';
import { Interrupted, UserError } from '../../../util/errors.js';
import { deriveSeed } from '../../../util/random.js';
import { secretMask } from '../../../util/secrets.js';
import { limiter, untilAborted } from '../../../util/waiting.js';
import type { PartSpec } from '../../registry.js';
import type { Environment, Seam, Seams, Tool } from '../../seams.js';
import { asText } from './as-text.js';
import { chatProtocol } from './chat.js';
import { Play } from './play.js';
import type { Table } from './play.js';
import { withOpening } from './protocol.js';
import type { Protocol } from './protocol.js';
import type { EpisodeSettings } from './settings.js';
import { tagProtocol } from './tags.js';
import { Toolbox } from './toolbox.js';
import type { Episode, EpisodeContext, Opening, Player, PlayOptions } from './types.js';

export interface AgentSpec {
  environment: PartSpec & EpisodeSettings;
  tools?: readonly PartSpec[];
}

export class Agent implements Player {
  private readonly toolbox: Toolbox;

  private constructor(
    readonly spec: AgentSpec,
    private readonly environment: Environment,
    private readonly tools: readonly Tool[],
  ) {
    this.toolbox = new Toolbox(tools);
  }

  /** Whoever `create`s the parts closes them. */
  static async open(spec: AgentSpec, create: <S extends Seam>(seam: S, part: PartSpec) => Promise<Seams[S]>) {
    const tools: Tool[] = [];
    for (const tool of spec.tools ?? []) tools.push(await create('tool', tool));
    return new Agent(spec, await create('environment', spec.environment), tools);
  }

  /** The frozen models that it asks. */
  get models(): string[] {
    return [...new Set([this.environment, ...this.tools].flatMap(({ models = [] }) => models))];
  }

  private protocolFor(tokenizer: Tokenizer): Protocol {
    const [{ functions }, settings, { chat }] = [this.toolbox, this.spec.environment, tokenizer];
    const suitsChat = chat !== undefined && (chat.takesTools || functions.length === 0);
    const usesChat = settings.protocol === 'auto' ? suitsChat : settings.protocol === 'chat';
    return (usesChat ? chatProtocol : tagProtocol)(tokenizer, functions, settings);
  }

  prompting(tokenizer: Tokenizer): Tokenizer {
    const protocol = this.protocolFor(tokenizer);
    const listed = (prompt: Parameters<Tokenizer['encodePrompt']>[0]) =>
      typeof prompt === 'string' ? prompt : [...prompt];
    return {
      ...tokenizer,
      renderPrompt: (prompt) => protocol.render(listed(prompt)),
      encodePrompt: (prompt) => protocol.encode(listed(prompt)),
    };
  }

  async play(model: ModelHandle, openings: readonly Opening[], options: PlayOptions): Promise<void> {
    const { open_episodes: most } = this.spec.environment;
    for (let first = 0; first < openings.length; first += most) {
      const onEnd: PlayOptions['onEnd'] = (index, ...rest) => options.onEnd(first + index, ...rest);
      await this.playTogether(model, openings.slice(first, first + most), { ...options, onEnd });
    }
  }

  private async playTogether(model: ModelHandle, openings: readonly Opening[], options: PlayOptions): Promise<void> {
    const { tokenizer, contextLength } = model;
    const [settings, protocol] = [this.spec.environment, this.protocolFor(tokenizer)];
    const table: Table = { tokenizer, protocol, settings, toolbox: this.toolbox };
    // Once one episode fails, the others' tools are told to stop, and nothing more is started.
    const failure = new AbortController();
    const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
    setMaxListeners(0, signal);
    const limited = limiter(settings.concurrency);
    const inTurn = <T>(work: () => Promise<T>): Promise<T> =>
      limited(() => (signal.aborted ? Promise.reject(new Interrupted()) : untilAborted(work(), signal)));
    const open = new Set<Episode>();
    const close = async (episode: Episode): Promise<void> => void (open.delete(episode) && (await episode.close?.()));

    const begin = async ({ problem: given, seed, maxTokens }: Opening, index: number) => {
      const situation = { problem: given, seed: deriveSeed(seed, 'episode'), signal, ...lent(options) };
      const episode = await this.environment.reset(situation);
      open.add(episode);
      if (failure.signal.aborted) await close(episode);
      const added = episode.observation && asText(secretMask()(episode.observation), tokenizer);
      const problem = added ? { ...given, prompt: withOpening(given.prompt, added) } : given;
      const context = protocol.encode(problem.prompt);
      const request = { context, seed, maxTokens: Math.min(maxTokens, contextLength - context.length) };
      return { index, problem, added, episode, request, play: new Play(table, episode, situation, context) };
    };

    try {
      const begun = await Promise.all(openings.map((opening, index) => inTurn(() => begin(opening, index))));
      for (const { index, request } of begun) if (request.maxTokens < 1) options.onEnd(index, null);
      const games = begun.filter(({ request }) => request.maxTokens >= 1);
      if (games.length === 0) return;
      const { temperature, topK, topP, stops } = options;
      await model.generate(
        games.map(({ request }) => request),
        {
          ...{ temperature, topK, topP, stops, signal },
          dialogue: {
            stops: [...protocol.stops, ...(this.environment.stops ?? [])],
            turnTokens: settings.turn_tokens,
            respond: (at, turn) =>
              inTurn(async () => {
                const given = await games[at]!.play.respond(turn);
                if (given === null) await close(games[at]!.episode);
                return given;
              }),
          },
          onFinish(generation, at) {
            const { index, play, problem, added } = games[at]!;
            options.onEnd(index, { ...play.record(generation), problem }, added);
          },
        },
      );
    } finally {
      failure.abort();
      await Promise.allSettled([...open].map(close));
    }
  }
}

function lent(options: PlayOptions): Pick<EpisodeContext, 'training' | 'model'> {
  const busy = 'a tool or an environment cannot ask the policy, which is writing the episodes. Name "reference".';
  return {
    training: options.training,
    model: (name) => (name === 'policy' ? Promise.reject(new UserError(busy)) : options.model(name)),
  };
}
