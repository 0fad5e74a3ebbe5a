// `rlr chat`: a conversation with a model, a message at a time.
import { extendContext } from '../families/rope.js';
import { completionText } from '../model/completion-text.js';
import { asMessages } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { asTurn } from '../parts/shared/episode/as-text.js';
import { Interrupted, UserError } from '../util/errors.js';
import { deriveSeed } from '../util/random.js';
import { supervise } from '../util/reporter.js';
import type { Reporter } from '../util/reporter.js';
import { framed, templated } from './prompts.js';
import { withSpeaker } from './speaker.js';
import type { Completion, Speaker, SpeakingOptions } from './speaker.js';
import { TextStream } from './streaming.js';

const PLANNED_PROMPT_TOKENS = 2048;

export interface ChatOptions extends SpeakingOptions {
  /** Puts each message in the run's template. */
  template?: boolean;
}

export interface Listener {
  /** More of the reply. Each of the model's turns ends with a line break. */
  onText(text: string): void;
  onResult(text: string): void;
  /** Stops the reply. What it has said so far stays in the conversation. */
  signal: AbortSignal;
}

export class Conversation {
  /** Each is a user's message with all that answered it. */
  private exchanges: Message[][] = [];
  private asked = 0;

  constructor(
    readonly speaker: Speaker,
    private readonly template: boolean,
    private readonly reporter: Reporter,
  ) {}

  /** Without a chat template, a model cannot tell who said what. */
  get remembers(): boolean {
    return this.speaker.tokenizer.chat !== undefined;
  }

  clear(): void {
    this.exchanges = [];
  }

  /** Leaves out the oldest exchanges until there is room for a reply. */
  private promptFor(message: Message): Message[] {
    const { tokenizer, source, settings, wording } = this.speaker;
    const { contextLength } = source.config;
    const from = (first: number) => [...asMessages(framed([...this.exchanges.slice(first).flat(), message], wording))];
    const lengthFrom = (first: number): number => tokenizer.encodePrompt(from(first)).length;
    const alone = lengthFrom(this.exchanges.length);
    if (alone >= contextLength)
      throw new UserError(`a prompt of ${alone} tokens fills the model's context of ${contextLength} tokens.`);
    const most = contextLength - Math.min(settings.maxTokens, contextLength / 4);
    let first = 0;
    while (first < this.exchanges.length && lengthFrom(first) > most) first++;
    if (first > 0) this.reporter.info("The model's context is full, so it forgets the oldest messages.");
    this.exchanges.splice(0, first);
    return from(0);
  }

  /** Undefined for a reply that was stopped. */
  async say(text: string, listener: Listener): Promise<Completion | undefined> {
    const { speaker } = this;
    const { tokenizer, settings, wording } = speaker;
    const message = { role: 'user', content: this.template ? templated(text, wording) : text };
    const problem = {
      id: String(this.asked + 1),
      prompt: this.promptFor(message),
      answer: null,
      columns: { prompt: text },
    };
    const stream = new TextStream(settings.stops, (more) => listener.onText(more));
    const said: string[] = [];
    let context = tokenizer.encodePrompt(problem.prompt);
    let completion: Completion | undefined;
    try {
      const seed = deriveSeed(settings.seed, 'generate', this.asked++, 0);
      await speaker.complete([{ problem, seed }], (ended) => (completion = ended), {
        signal: listener.signal,
        onTokens: (tokens) => stream.update(completionText(tokenizer, context, { tokens, finish: 'length' })),
        onTurn(turn) {
          stream.end(turn.text);
          said.push(turn.text);
          if (turn.observation) listener.onResult(turn.observation);
          context = [];
        },
      });
    } catch (error) {
      if (!(error instanceof Interrupted && listener.signal.aborted)) throw error;
    }
    const reply = completion ? speaker.replyOf(completion) : [...said, stream.shown].join('\n');
    if (!completion?.turns) stream.end(completion?.text ?? stream.shown);
    if (completion?.finish === 'length') this.reporter.info('The reply was cut off by a limit, such as --max-tokens.');
    const answer = asMessages(reply, 'assistant').map((one) => ({ ...one, content: asTurn(one.content, tokenizer) }));
    if (this.remembers) this.exchanges.push([message, ...answer]);
    return completion;
  }
}

export function withConversation<T>(options: ChatOptions, use: (conversation: Conversation) => Promise<T>): Promise<T> {
  return withSpeaker(options, true, async (speaker) => {
    extendContext(speaker.source.config, speaker.settings.maxTokens + 1);
    const { contextLength } = speaker.source.config;
    const promptTokens = Math.min(PLANNED_PROMPT_TOKENS, Math.floor(contextLength / 2));
    const completionTokens = Math.min(speaker.settings.maxTokens, contextLength - promptTokens);
    if (options.template) templated('', speaker.wording);
    await speaker.load({ prompts: 1, completionsPerPrompt: 1, promptTokens, completionTokens });
    return use(new Conversation(speaker, options.template ?? false, supervise(options).reporter));
  });
}
