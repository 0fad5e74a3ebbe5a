import { setImmediate } from 'node:timers/promises';
import { PAGE_TOKENS } from '../device/types.js';
import type { Dialogue, GenerateOptions, Generation, GenerationRequest, Tokenizer } from '../model/types.js';
import { breathe } from '../util/breathe.js';
import { untilAborted } from '../util/waiting.js';
import { statesFor } from './branch-states.js';
import type { Fitting } from './fitting.js';
import { mostPrefill } from './limits.js';
import type { Limits } from './limits.js';
import type { CacheSize, PrefixCache } from './prefix-cache.js';
import { dictionaryOrder } from './prefix-tree.js';
import { endingsOf, Reply } from './reply.js';
import { Stepper } from './steps.js';
import type { Row, Steps } from './steps.js';
import { readTraces } from './traces.js';

/** What a dialogue answered to a completion's turn. */
type Answer = { reply: Reply; given: number[] | null } | { error: unknown };

/**
 * Generates completions on one token forest. A context is computed when its first request is admitted, as far as the cache
 * lacks it; a completion that ends leaves the batch, and a waiting request takes its place. A completion that waits between two
 * turns sits out the batches, and keeps its pages.
 */
export class Generator {
  private readonly replies: Reply[];
  /** The last is admitted first. */
  private readonly waiting: Reply[];
  private running: (Reply & Row)[] = [];
  /** Completions between two turns. Those in `answers` can go on. */
  private readonly paused = new Set<Reply>();
  private readonly answers: Answer[] = [];
  private onAnswer?: () => void;
  private latestPrefill = 0;
  private size!: CacheSize;
  /** Whether the cache takes memory for the sake of other calls. */
  private lasting = false;
  /** Present while the cache is open. */
  private stepper?: Stepper;

  constructor(
    private readonly model: { tokenizer: Tokenizer; contextLength: number },
    private readonly cache: PrefixCache,
    private readonly fitting: Fitting,
    requests: readonly GenerationRequest[],
    private readonly options: GenerateOptions,
  ) {
    const endings = endingsOf(model.tokenizer, options);
    this.replies = requests.map((request, index) => new Reply(index, request, endings, options));
    const order = options.inOrder ? [...requests.keys()] : dictionaryOrder(this.replies.map(({ prefix }) => prefix));
    this.waiting = order.map((index) => this.replies[index]!).reverse();
  }

  async run(): Promise<Generation[]> {
    try {
      while (this.waiting.length + this.running.length + this.paused.size > 0) {
        await breathe(this.options.signal);
        const steps = await this.sample().catch((error: unknown) => this.startOver(error));
        if (steps) await this.advance(steps);
        if (this.paused.size > 0) await this.letAnswersIn();
        this.resume();
      }
    } catch (error) {
      this.abandonCache();
      throw error;
    }
    this.stepper?.release();
    this.cache.close();
    return this.replies.map(({ generation }) => generation);
  }

  /** The tokens that are pending besides one for each running completion. */
  private get prefill(): number {
    return this.cache.forest.pending - this.running.length;
  }

  private get prefillIsFull(): boolean {
    return this.prefill >= mostPrefill(this.fitting.limits);
  }

  private get mostReplies(): number {
    return Math.min(this.fitting.limits.replies, this.replies.length);
  }

  private open(): Stepper {
    const { cache } = this;
    const claims = [...this.waiting.toReversed(), ...this.paused];
    this.size = cache.sizeFor(claims, this.fitting.limits);
    this.lasting =
      cache.caches !== undefined ||
      this.size.wanted > this.size.live ||
      this.size.states.wanted > this.size.states.live;
    cache.open(this.size, this.fitting.limits);
    const longest = claims.reduce((most, { prefix, maxTokens }) => Math.max(most, prefix.length + maxTokens), 0);
    // A completion may well stop before the model's positions end. One that does not goes on a step at a time.
    const positions = Math.min(Math.ceil(longest), this.model.contextLength);
    return new Stepper(cache, this.options, this.model.tokenizer.size, { replies: this.mostReplies, positions });
  }

  private async sample(): Promise<Steps | undefined> {
    this.stepper ??= this.open();
    this.admit();
    if (this.running.length === 0) return undefined;
    this.latestPrefill = this.prefill;
    return this.stepper.run(this.running, this.latestPrefill > 0);
  }

  private admit(): void {
    const { cache, waiting } = this;
    while (waiting.length > 0 && this.running.length + this.paused.size < this.mostReplies) {
      const completion = waiting.at(-1)!;
      const match = cache.match(completion.prefix);
      if (completion.prefix.length - cache.reusable(match) + completion.drawn > 0 && this.prefillIsFull) return;
      const branch = cache.admit(completion, match, completion.ownTokens(), this.options.dialogue !== undefined);
      if (!branch) return;
      this.running.push(Object.assign(completion, { branch }));
      waiting.pop();
    }
  }

  private async advance(steps: Steps): Promise<void> {
    const ended: [completion: Reply, step: number][] = [];
    this.running = this.running.filter((completion, row) => {
      const step = completion.accept(steps, row, this.cache.forest);
      completion.branch.overran = step > 0 && step < steps.counts[row]!;
      if (step > 0) ended.push([completion, step]);
      else this.options.onTokens?.(completion.generation.tokens.slice(completion.turnStart), completion.index);
      return step === 0;
    });
    const { dialogue, traced } = this.options;
    // After every turn, since a completion that waits can lose its pages.
    const branches = traced ? ended.map(([{ branch }]) => branch!) : [];
    (await readTraces(this.cache.caches!, branches)).forEach((trace, at) => (ended[at]![0].generation.trace = trace));
    for (const [completion] of ended.sort((a, b) => a[1] - b[1])) {
      if (dialogue) this.pause(completion, dialogue);
      else this.end(completion);
    }
  }

  private end({ branch, generation, index }: Reply): void {
    if (branch) this.cache.retire(branch);
    this.options.onFinish?.(generation, index);
  }

  private pause(reply: Reply, dialogue: Dialogue): void {
    const { index, generation, turnStart, maxTokens } = reply;
    const { tokens, finish, surplus } = generation;
    const room = maxTokens - tokens.length - 1;
    const answer = (what: Answer): void => {
      this.answers.push(what);
      this.onAnswer?.();
    };
    this.paused.add(reply);
    dialogue.respond(index, { tokens: tokens.slice(turnStart), finish, room, ...(surplus && { surplus }) }).then(
      (given) =>
        answer(given && given.length > room ? { error: new Error('no room for these ids') } : { reply, given }),
      (error: unknown) => answer({ error }),
    );
  }

  /** Waits only when there is nothing to generate. */
  private async letAnswersIn(): Promise<void> {
    if (this.stepper && this.running.length === 0 && this.answers.length === 0)
      await untilAborted(new Promise<void>((resolve) => (this.onAnswer = resolve)), this.options.signal);
    await setImmediate();
  }

  /** Ends or continues the completions that have their answers. */
  private resume(): void {
    while (this.answers.length > 0 && !this.prefillIsFull) {
      const answer = this.answers.shift()!;
      if ('error' in answer) throw answer.error;
      const { reply, given } = answer;
      this.paused.delete(reply);
      if (given === null) {
        this.end(reply);
        continue;
      }
      const { branch } = reply;
      if (branch?.overran && branch.fallback) this.cache.forest.rewind(branch, branch.fallback.computed);
      reply.give(given, this.cache.forest);
      if (reply.branch) this.running.push(reply as Reply & Row);
      else this.waiting.push(reply);
    }
  }

  /** Its forest counts tokens as computed that a failed step never stored. */
  private abandonCache(): void {
    this.stepper?.release();
    this.stepper = undefined;
    this.cache.clear();
  }

  /** If memory ran out, the completions keep their tokens and wait to be admitted again, within smaller limits. */
  private startOver(error: unknown): undefined {
    const smaller = this.smallerLimits();
    this.abandonCache();
    this.fitting.shrink(error, { smaller, lasting: this.lasting, least: 'generating one completion at a time' });
    for (const completion of this.running.reverse()) this.waiting.push(completion);
    for (const completion of this.replies) completion.branch = undefined;
    this.running = [];
  }

  private smallerLimits(): Partial<Limits> {
    const half = (count: number): number => Math.ceil(count / 2);
    const { least, live, states } = this.size;
    const shrinks = live > least || states.live > statesFor(1);
    const cache = shrinks && { cacheTokens: half(live + states.live * this.cache.pagesPerState) * PAGE_TOKENS };
    // Without a stepper, the cache itself did not fit.
    if (!this.stepper || this.mostReplies === 1) return { ...cache };
    const tokens = Math.min(this.latestPrefill, mostPrefill(this.fitting.limits));
    const prefill = tokens > 0 && { prefill: half(tokens) };
    return { ...cache, ...prefill, replies: half(this.mostReplies) };
  }
}
