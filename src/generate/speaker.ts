// A named model, ready to answer as it did in its run: with its stop strings, its tools and its precision.
import { loadFrozen } from '../eval/engine.js';
import type { EngineOptions } from '../eval/engine.js';
import { agentSpecOf, fingerprintOf, withSurroundings } from '../eval/episodes.js';
import type { Surroundings } from '../eval/episodes.js';
import { openModel } from '../eval/named-models.js';
import { stopsOf } from '../eval/stops.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { Problem } from '../data/types.js';
import { withResultsFromUser } from '../model/as-content.js';
import { completionText } from '../model/completion-text.js';
import type { Finish, GenerateOptions, Message, Sampling, Tokenizer } from '../model/types.js';
import { episodeSettings } from '../parts/shared/episode/settings.js';
import type { Opening, Played, PlayOptions, Turn } from '../parts/shared/episode/types.js';
import type { LocalModel } from '../policy/local-model.js';
import type { Demand } from '../policy/memory.js';
import type { Recipe } from '../recipe/schema.js';
import { labelOf, resolveModel } from '../store/model-names.js';
import type { NamedModel, RunModel } from '../store/model-names.js';
import { withStore } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { supervise } from '../util/reporter.js';
import { wordingOf } from './prompts.js';
import type { Wording } from './prompts.js';

const MAX_TOKENS = 512;
const TEMPERATURE_FOR_SAMPLING = 0.7;

export interface SpeakingOptions extends EngineOptions, Partial<Sampling> {
  /** A Hugging Face id, a folder, `run`, `run@40`, `run@best` or `run@<stage>`. */
  model: string;
  /** By default 512, or the run's own limit if that is higher. */
  maxTokens?: number;
  /** In place of the run's. */
  stop?: readonly string[];
  /** In place of the run's. An empty one leaves it out. */
  system?: string;
  seed?: number;
}

export interface Completion {
  prompt_ids: number[];
  /** Of an episode: all that the model wrote. */
  text: string;
  /** With the stop id, if one was sampled. An episode's include what the model was shown between its turns. */
  token_ids: number[];
  /** After the temperature, or at temperature 1 where it is 0. Tokens that were shown have 0. */
  logprobs: number[];
  /** `too-long` is for a prompt that fills the model's context. */
  finish: Finish | 'too-long';
  turns?: Turn[];
}

type Listeners = Pick<GenerateOptions, 'onTokens' | 'signal'> & Pick<PlayOptions, 'onTurn'>;

const RANGES: [key: keyof SpeakingOptions | 'samples', what: string, holds: (value: number) => boolean][] = [
  ['samples', 'a whole number, at least 1', (value) => Number.isInteger(value) && value >= 1],
  ['maxTokens', 'a whole number, at least 1', (value) => Number.isInteger(value) && value >= 1],
  ['topK', 'a whole number', (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 30],
  ['seed', 'a whole number', (value) => Number.isSafeInteger(value) && value >= 0],
  ['temperature', '0, or from 0.01 to 100', (value) => value === 0 || (value >= 0.01 && value <= 100)],
  ['topP', 'above 0 and at most 1', (value) => value > 0 && value <= 1],
  ['minP', 'from 0 to 1', (value) => value >= 0 && value <= 1],
];

function settingsOf(options: SpeakingOptions & { samples?: number }, named: NamedModel) {
  for (const [key, what, holds] of RANGES) {
    if (options[key] !== undefined && !holds(options[key] as number))
      throw new UserError(`--${key.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)} must be ${what}.`);
  }
  const stage = named.run && named.stage;
  const limits = [MAX_TOKENS, stage?.eval.max_tokens ?? 0, stage?.type === 'rl' ? stage.rollout.max_tokens : 0];
  const { samples = 1, topK = 0, topP = 1, minP = 0, seed = 0, maxTokens = Math.max(...limits) } = options;
  // These mean nothing to greedy decoding, so to ask for one is to ask for sampling.
  const isSampled = samples > 1 || topK > 0 || topP < 1 || minP > 0 || options.seed !== undefined;
  const { temperature = isSampled ? TEMPERATURE_FOR_SAMPLING : 0, stop: stops = (stage && stopsOf(stage)) ?? [] } =
    options;
  return { samples, seed, maxTokens, temperature, topK, topP, minP, stops };
}

export class Speaker {
  readonly label: string;
  readonly wording: Wording;
  /** Its prompts describe the run's tools. */
  readonly tokenizer: Tokenizer;
  private model?: LocalModel;

  constructor(
    readonly named: NamedModel,
    readonly source: ModelSource,
    readonly settings: ReturnType<typeof settingsOf>,
    readonly surroundings: Surroundings | undefined,
    private readonly options: SpeakingOptions,
  ) {
    this.label = labelOf(named);
    this.wording = wordingOf(named, options.system);
    this.tokenizer = surroundings?.agent.prompting(source.tokenizer) ?? source.tokenizer;
  }

  /** Changes with the weights, the tokenizer and its template, and the tools. */
  async fingerprint(): Promise<string> {
    const { source, surroundings, named } = this;
    const tools = surroundings && (await fingerprintOf({ ...surroundings, unshared: '' }));
    return hashValue([await source.fingerprint(this.options.signal), named.run ? named.stage.model.chat : true, tools]);
  }

  async load(demand: Demand): Promise<void> {
    const { named, source, options } = this;
    this.model = (await loadFrozen(source, [demand], options, named.run && named.stage.train)).model;
  }

  /** Calls `onEnd` for each, roughly in order. */
  async complete(
    asked: readonly Omit<Opening, 'maxTokens'>[],
    onEnd: (completion: Completion, index: number) => void,
    listeners: Listeners = {},
  ): Promise<void> {
    const { tokenizer, surroundings, settings } = this;
    const { maxTokens, temperature, topK, topP, minP, stops } = settings;
    const common = { temperature, topK, topP, minP, stops, inOrder: true, signal: this.options.signal, ...listeners };
    const contexts = new Map<Problem, number[]>();
    const contextOf = (index: number): number[] => {
      const { problem } = asked[index]!;
      return contexts.get(problem) ?? contexts.set(problem, tokenizer.encodePrompt(problem.prompt)).get(problem)!;
    };
    const end = (index: number, played: Omit<Played, 'written' | 'turns'> | null, turns?: Turn[]): void => {
      const { context = contextOf(index), text = '', tokens = [], logProbs = [], finish = 'too-long' } = played ?? {};
      onEnd(
        { prompt_ids: context, text, token_ids: tokens, logprobs: logProbs, finish, ...(turns && { turns }) },
        index,
      );
    };
    if (surroundings) {
      const openings = asked.map((one) => ({ ...one, maxTokens }));
      return surroundings.agent.play(this.model!, openings, {
        ...{ ...common, training: false, model: (name) => surroundings.model(name) },
        onEnd: (index, played) => end(index, played, played?.turns),
      });
    }
    const requests = asked.flatMap(({ seed }, index) => {
      const context = contextOf(index);
      const room = this.model!.contextLength - context.length;
      if (room <= 0) end(index, null);
      return room > 0 ? { index, context, seed, maxTokens: Math.min(maxTokens, room) } : [];
    });
    if (requests.length === 0) return;
    await this.model!.generate(requests, {
      ...common,
      onFinish(generation, at) {
        const { index, context } = requests[at]!;
        end(index, { ...generation, context, text: completionText(tokenizer, context, generation) });
      },
    });
  }

  /** As an `sft` stage reads it: text, or the messages of an episode that went through the chat template. */
  replyOf({ text, token_ids: ids, turns }: Completion): string | Message[] {
    if (!turns || turns.length < 2) return text;
    const { source, surroundings } = this;
    if (surroundings!.agent.protocolFor(source.tokenizer).kind === 'tags') {
      const shown = (at: number): string => source.tokenizer.decode(ids.slice(turns[at]!.end, turns[at + 1]?.start));
      return turns.map((turn, at) => turn.text + shown(at)).join('');
    }
    const messages = turns.flatMap(({ text: content, calls, observation }, at) => {
      const results = calls.map((call) => ({ role: 'tool', content: call.text }));
      const said = observation.slice(results.reduce((length, result) => length + result.content.length + 1, 0));
      const shown = at === turns.length - 1 ? [] : [...results, ...(said ? [{ role: 'user', content: said }] : [])];
      return [{ role: 'assistant', content }, ...shown];
    });
    return source.tokenizer.chat!.takesTools ? messages : withResultsFromUser(messages);
  }

  dispose(): void {
    this.model?.dispose();
  }
}

/** What a person types is no problem of an environment's, so it gets the tools alone. */
function agentRecipeOf({ run, stage }: RunModel, isTyped: boolean): Recipe | undefined {
  const recipe = { ...stage, stages: run.recipe.stages };
  const { environment, tools } = agentSpecOf(stage) ?? {};
  if (!environment || !isTyped || environment.type === 'answer') return recipe;
  // Unless the tools are the environment's own.
  const { framing } = run.inputs[stage.name]!;
  if (!tools?.length) return (framing?.tools ?? framing?.guide) ? recipe : undefined;
  const settings = Object.entries(environment).filter(([key]) => Object.hasOwn(episodeSettings.properties, key));
  return { ...recipe, environment: { ...Object.fromEntries(settings), type: 'answer' } } as Recipe;
}

/** With the run's tools open. `isTyped` where the prompts are a person's, and no rows of data. */
export function withAgent<T>(
  named: NamedModel,
  isTyped: boolean,
  options: EngineOptions,
  use: (surroundings?: Surroundings) => Promise<T>,
): Promise<T> {
  if (!named.run) return use();
  const { name: run, recipe, pinned } = named.run;
  const isStage = (name?: string): boolean => recipe.stages.some((stage) => stage.name === name);
  const start = named.stage.name === recipe.name ? `${run}@0` : named.stage.model.source;
  const meant = (name?: string): string | undefined => (isStage(name) ? `${run}@${name}` : name);
  const naming = { ...options, pinned };
  return withSurroundings(
    agentRecipeOf(named, isTyped),
    (name) => meant(name === 'reference' ? start : name),
    naming,
    use,
  );
}

export async function withSpeaker<T>(
  options: SpeakingOptions & { samples?: number },
  isTyped: boolean,
  use: (speaker: Speaker) => Promise<T>,
): Promise<T> {
  const supervision = supervise(options);
  const { named, source } = await withStore(options, 'read', async (store) => {
    const found = resolveModel(store, options.model);
    return { named: found, source: await openModel(store, found, supervision) };
  });
  if (source.scoring)
    throw new UserError(`"${options.model}" is a scorer, and cannot write completions. To try it: rlr score --help`);
  if (named.run && named.run.status !== 'finished' && options.model === named.run.name)
    supervision.reporter.warn(`${options.model} has not finished (${named.run.status}): this is step ${named.step}.`);
  const settings = settingsOf(options, named);
  return withAgent(named, isTyped, options, (surroundings) => {
    const speaker = new Speaker(named, source, settings, surroundings, options);
    return use(speaker).finally(() => speaker.dispose());
  });
}
