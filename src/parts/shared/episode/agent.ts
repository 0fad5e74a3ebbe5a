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
import type { Episode, EpisodeContext, Opening, Player, PlayOptions, ToolFunction } from './types.js';

export interface AgentSpec {
  environment: PartSpec & EpisodeSettings;
  tools?: readonly PartSpec[];
}

export class Agent implements Player {
  private readonly toolbox: Toolbox;
  /** For episodes that have tools of their own. */
  private readonly toolboxes = new WeakMap<object, Toolbox>();

  private constructor(
    readonly spec: AgentSpec,
    private readonly environment: Environment,
    private readonly tools: readonly Tool[],
  ) {
    this.toolbox = new Toolbox([...tools, environment]);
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

  private toolboxOf({ functions }: Episode): Toolbox {
    if (!functions) return this.toolbox;
    if (!this.toolboxes.has(functions)) this.toolboxes.set(functions, new Toolbox([...this.tools, { functions }]));
    return this.toolboxes.get(functions)!;
  }

  get functions(): ToolFunction[] {
    return this.toolbox.functions;
  }

  protocolFor(tokenizer: Tokenizer, { functions } = this.toolbox): Protocol {
    const [settings, { chat }] = [this.spec.environment, tokenizer];
    const suitsChat = chat !== undefined && (chat.takesTools || this.toolbox.functions.length === 0);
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
    const waiting = [...openings.keys()];
    for (let size = most; waiting.length > 0;) {
      const wave = waiting.splice(0, size);
      const onEnd: PlayOptions['onEnd'] = (at, ...rest) => options.onEnd(wave[at]!, ...rest);
      const own = wave.map((index) => openings[index]!);
      const refused = await this.playTogether(model, own, { ...options, onEnd });
      if (refused.length === wave.length) throw new UserError('the environment has no room for even one episode.');
      waiting.unshift(...refused.map((at) => wave[at]!));
      size = Math.min(most, 2 * (wave.length - refused.length));
    }
  }

  /** Resolves to the indices of the openings for which the environment had no room. */
  private async playTogether(model: ModelHandle, openings: readonly Opening[], options: PlayOptions) {
    const { tokenizer, contextLength } = model;
    const settings = this.spec.environment;
    const likeTrl = [this.environment, ...this.tools].some((part) => part.likeTrl);
    const refused: number[] = [];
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
      if (!episode) return void refused.push(index);
      open.add(episode);
      if (failure.signal.aborted) await close(episode);
      const added = episode.observation && asText(secretMask()(episode.observation), tokenizer);
      const problem = added ? { ...given, prompt: withOpening(given.prompt, added, likeTrl) } : given;
      const toolbox = this.toolboxOf(episode);
      const protocol = this.protocolFor(tokenizer, toolbox);
      const table: Table = { tokenizer, protocol, settings, toolbox, likeTrl };
      const context = protocol.encode(problem.prompt);
      const request = { context, seed, maxTokens: Math.min(maxTokens, contextLength - context.length) };
      return { index, problem, added, episode, request, play: new Play(table, episode, situation, context) };
    };

    try {
      const tried = await Promise.all(openings.map((opening, index) => inTurn(() => begin(opening, index))));
      const begun = tried.filter((game) => game !== undefined);
      for (const { index, request } of begun) if (request.maxTokens < 1) options.onEnd(index, null);
      const games = begun.filter(({ request }) => request.maxTokens >= 1);
      if (games.length === 0) return refused;
      const { temperature, topK, topP, minP, stops, inOrder, onTokens, traced } = options;
      await model.generate(
        games.map(({ request }) => request),
        {
          ...{ temperature, topK, topP, minP, stops, inOrder, onTokens, traced, signal },
          dialogue: {
            stops: [...this.protocolFor(tokenizer).stops, ...(this.environment.stops ?? [])],
            turnTokens: settings.turn_tokens,
            respond: (at, turn) =>
              inTurn(async () => {
                const given = await games[at]!.play.respond(turn);
                options.onTurn?.(games[at]!.play.turns.at(-1)!);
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
      return refused;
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
